//===- LineOps.cpp - Scans, scatters and sorts as plain loops -------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

namespace {
/// Builds the work on one line of an op.
struct Line {
  void build(plan::ScanOp op);
  void build(plan::ScatterOp op);
  void build(plan::SortOp op);

  /// Where element `step` of this line is, if lines have `count` elements.
  Size at(Size step, Size count) const {
    return (outer * count + step) * lanes + lane;
  }
  void store(Value value, Size flat) {
    memref::StoreOp::create(b, value, output, unflatten(b, output, flat));
  }
  Value constant(int64_t value) {
    return arith::ConstantIntOp::create(b, value, 64);
  }
  /// An i64 whose order is that of `x`.
  Value buildKey(Value x, bool isUnsigned);

  ImplicitLocOpBuilder &b;
  Value output;
  Size outer, length, lane, lanes;
};
} // namespace

void Line::build(plan::ScanOp op) {
  Type type = getElementTypeOrSelf(output),
       wide = type.isInteger() ? type : b.getF64Type();
  Value total = memref::AllocOp::create(b, MemRefType::get({}, wide));
  memref::StoreOp::create(b, arith::ConstantOp::create(b, b.getZeroAttr(wide)),
                          total);
  buildLoop(b, length, [&](Size step) {
    Size flat = at(op.getReverse() ? length - 1 - step : step, length);
    Value before = memref::LoadOp::create(b, total);
    Value term = convertScalarToDtype(
        b, b.getLoc(), loadFlat(b, op.getX(), flat), wide, false);
    Value after = ArithBuilder(b, b.getLoc()).add(before, term);
    memref::StoreOp::create(b, after, total);
    store(convertScalarToDtype(b, b.getLoc(),
                               op.getExclusive() ? before : after, type, false),
          flat);
  });
  memref::DeallocOp::create(b, total);
}

void Line::build(plan::ScatterOp op) {
  buildLoop(b, length, [&](Size step) {
    store(loadFlat(b, op.getX(), at(step, length)), at(step, length));
  });
  Size count(b, op.getCount());
  buildLoop(b, count, [&](Size step) {
    Size place = (op.getSharedOuter() ? 0 : outer) * count + step;
    Value index = arith::IndexCastOp::create(
        b, b.getIndexType(),
        loadFlat(b, op.getIndex(),
                 op.getSharedInner() ? place : place * lanes + lane));
    auto inside =
        scf::IfOp::create(b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                                   index, length.toValue(b)));
    b.setInsertionPointToStart(inside.thenBlock());
    Size flat = at(Size(b, index), length);
    Value update = loadFlat(b, op.getUpdates(), at(step, count));
    if (op.getCombiner() != plan::Combiner::assign)
      update = arith::getReductionOp(op.getCombiner(), b, b.getLoc(),
                                     loadFlat(b, output, flat), update);
    store(update, flat);
  });
}

Value Line::buildKey(Value x, bool isUnsigned) {
  if (x.getType().isInteger()) {
    x = convertScalarToDtype(b, b.getLoc(), x, b.getI64Type(), isUnsigned);
    return arith::XOrIOp::create(b, x, constant(isUnsigned ? INT64_MIN : 0));
  }
  x = convertScalarToDtype(b, b.getLoc(), x, b.getF64Type(), false);
  Value bits = arith::BitcastOp::create(b, b.getI64Type(), x);
  Value size = arith::AndIOp::create(b, bits, constant(INT64_MAX));
  Value key = arith::SelectOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, bits, size), size,
      arith::SubIOp::create(b, constant(0), size));
  return arith::SelectOp::create(
      b, arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x),
      constant(INT64_MAX), key);
}

void Line::build(plan::SortOp op) {
  Value keys =
      memref::AllocOp::create(b, toFoldResults(b, length), b.getI64Type());
  buildLoop(b, length, [&](Size step) {
    Value key =
        buildKey(loadFlat(b, op.getX(), at(step, length)), op.getIsUnsigned());
    key = arith::XOrIOp::create(b, key, constant(op.getDescending() ? -1 : 0));
    memref::StoreOp::create(b, key, keys, step.toValue(b));
  });
  Value base = Host::getBase(b, keys);
  Host::call(b, "sort", {base, length.toValue(b)});
  Size count(b, op.getCount());
  buildLoop(b, count, [&](Size step) {
    store(loadFlat(b, keys, step), at(step, count));
  });
  memref::DeallocOp::create(b, keys);
}

void plain::expandLineOp(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value output = op->getOperands().back();
  if (op->getNumResults())
    output = copyToBuffer(b, output);
  Size length(b, op->getOperand(1)), lanes(b, op->getOperand(2));
  buildLoop(b, Size(b, op->getOperand(0)), [&](Size outer) {
    buildLoop(b, lanes, [&](Size lane) {
      TypeSwitch<Operation *>(op)
          .Case<plan::ScanOp, plan::ScatterOp, plan::SortOp>([&](auto op) {
            Line{b, output, outer, length, lane, lanes}.build(op);
          });
    });
  });
  for (Value result : op->getResults())
    result.replaceAllUsesWith(toTensor(b, output, result.getType()));
  op->erase();
}
