//===- LineArithmetic.cpp - What scans and sorts compute alike ------------===//

#include "scull/Target/Common/LineArithmetic.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::scull;

Value lines::getZero(ImplicitLocOpBuilder &b, Type type) {
  return arith::ConstantOp::create(b, b.getZeroAttr(type));
}

Value lines::add(ImplicitLocOpBuilder &b, Value x, Value y) {
  if (getElementTypeOrSelf(x).isInteger())
    return arith::AddIOp::create(b, x, y);
  return arith::AddFOp::create(b, x, y);
}

Value lines::getLoss(ImplicitLocOpBuilder &b, Value x, Value y) {
  Value sum = add(b, x, y);
  Value ofY = arith::SubFOp::create(b, sum, x);
  Value ofX = arith::SubFOp::create(b, sum, ofY);
  Value first = arith::SubFOp::create(b, x, ofX);
  return add(b, first, arith::SubFOp::create(b, y, ofY));
}

Value lines::getCorrection(ImplicitLocOpBuilder &b, Value lost) {
  Value zero = getZero(b, lost.getType());
  Value isFinite = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OEQ, arith::SubFOp::create(b, lost, lost), zero);
  return arith::SelectOp::create(b, isFinite, lost, zero);
}

Value lines::getSortKey(ImplicitLocOpBuilder &b, Value element, bool isUnsigned,
                        bool isDescending) {
  unsigned width = element.getType().getIntOrFloatBitWidth();
  IntegerType type = b.getIntegerType(width);
  Value signBit =
      arith::ConstantIntOp::create(b, type, APInt::getSignMask(width));
  Value ones = arith::ConstantIntOp::create(b, type, APInt::getAllOnes(width)),
        key = element;
  if (!element.getType().isInteger()) {
    // Adding 0 makes the two zeros one.
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(element.getType()));
    key = arith::BitcastOp::create(b, type,
                                   arith::AddFOp::create(b, element, zero));
    Value signs = arith::ShRSIOp::create(
        b, key, arith::ConstantIntOp::create(b, type, APInt(width, width - 1)));
    key =
        arith::XOrIOp::create(b, key, arith::OrIOp::create(b, signs, signBit));
    Value isNaN =
        arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, element, element);
    key = arith::SelectOp::create(b, isNaN, ones, key);
  } else if (!isUnsigned) {
    key = arith::XOrIOp::create(b, key, signBit);
  }
  if (isDescending)
    key = arith::XOrIOp::create(b, key, ones);
  return key;
}
