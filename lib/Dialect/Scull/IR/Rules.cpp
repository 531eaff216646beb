//===- Rules.cpp - What the op families share -----------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

std::optional<double> scull::matchUniformNumber(Value tensor) {
  while (isa_and_nonnull<BroadcastToOp, ExpandDimsOp, ReshapeOp>(
      tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  if (auto scalar = tensor.getDefiningOp<ScalarOp>())
    return getComputeType(getElementTypeOrSelf(tensor)).isF32()
               ? static_cast<float>(scalar.getValue())
               : scalar.getValue();
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)))
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(splat.getSplatValue<Attribute>()))
    return real.getValueAsDouble();
  APInt integer = splat.getSplatValue<APInt>();
  if (integer.getBitWidth() == 1 || splat.getElementType().isUnsignedInteger())
    integer = integer.zext(integer.getBitWidth() + 1);
  if (integer.isSignedIntN(std::numeric_limits<double>::digits))
    return static_cast<double>(integer.getSExtValue());
  return std::nullopt;
}

OpFoldResult scull::dropOperand(Operation *op, Value kept, Value dropped) {
  RankedTensorType type = getTensorType(dropped);
  bool inert =
      kept == dropped ||
      (type.hasStaticShape() &&
       (type.getNumElements() == 1 || getTensorType(kept).hasStaticShape()));
  return inert ? ifSameType(op, kept) : OpFoldResult();
}

Expr scull::findPeak(Expr x, ArrayRef<int64_t> axes) {
  return stopGradient(x).apply<ReduceMaxOp>(axes, /*keepdims=*/true,
                                            /*allow_empty=*/true);
}

Expr scull::alongAxis(Expr vector, Expr x, int64_t axis) {
  if (vector.isNull())
    return vector;
  ExprBuilder &b = x.getBuilder();
  SmallVector<Size> sizes(x.getRank() - axis, 1);
  sizes.front() = b.getSizes(x)[axis];
  return reshape(vector, sizes);
}

/// A composite op that takes integers beside floats takes them as indices.
bool scull::mayCheckValues(Operation *op) {
  auto has = [&](auto isWanted) {
    return llvm::any_of(op->getOperandTypes(), [&](Type type) {
      return isWanted(getElementTypeOrSelf(type));
    });
  };
  return isa<CheckOp, CheckIndexOp, TakeAlongAxisOp, IntegerPowOp>(op) ||
         (isa<FloorDivideOp, TruncDivideOp, RemainderOp, FmodOp>(op) &&
          has(llvm::IsaPred<IntegerType>)) ||
         (isa<DecomposableOpInterface>(op) && has(llvm::IsaPred<FloatType>) &&
          has(llvm::IsaPred<IntegerType>));
}
