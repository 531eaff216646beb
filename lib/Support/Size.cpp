//===- Size.cpp - Index arithmetic that folds as it goes ------------------===//

#include "scull/Support/Size.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

namespace mlir::scull {

Size::Size(ImplicitLocOpBuilder &builder, OpFoldResult size)
    : builder(&builder) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    constant = *known;
  else
    value = cast<Value>(size);
}

Value Size::toValue(ImplicitLocOpBuilder &builder) const {
  return value ? value : arith::ConstantIndexOp::create(builder, constant);
}

OpFoldResult Size::toFoldResult(Builder &builder) const {
  return value ? OpFoldResult(value) : builder.getIndexAttr(constant);
}

template <typename Op>
Size Size::build(Size a, Size b) {
  ImplicitLocOpBuilder &builder = a.value ? *a.builder : *b.builder;
  Value left = a.toValue(builder), right = b.toValue(builder);
  return {builder, builder.createOrFold<Op>(left, right)};
}

// Static arithmetic wraps as the generated code does.
Size operator+(Size a, Size b) {
  if (a.value || b.value)
    return a.is(0) ? b : b.is(0) ? a : Size::build<arith::AddIOp>(a, b);
  return static_cast<int64_t>(static_cast<uint64_t>(a.constant) + b.constant);
}

Size operator-(Size a, Size b) {
  if (a.value || b.value)
    return b.is(0) ? a : Size::build<arith::SubIOp>(a, b);
  return static_cast<int64_t>(static_cast<uint64_t>(a.constant) - b.constant);
}

Size operator*(Size a, Size b) {
  if (a.value || b.value)
    return a.is(1) ? b : b.is(1) ? a : Size::build<arith::MulIOp>(a, b);
  return static_cast<int64_t>(static_cast<uint64_t>(a.constant) * b.constant);
}

Size operator/(Size a, Size b) {
  if (a.value || b.value)
    return b.is(1) || a.is(0) ? a : Size::build<arith::DivUIOp>(a, b);
  return a.constant / b.constant;
}

Size operator%(Size a, Size b) {
  if (a.value || b.value)
    return Size::build<arith::RemUIOp>(a, b);
  return a.constant % b.constant;
}

Size min(Size a, Size b) {
  if (a.value || b.value)
    return Size::build<arith::MinSIOp>(a, b);
  return std::min(a.constant, b.constant);
}

Size max(Size a, Size b) {
  if (a.value || b.value)
    return Size::build<arith::MaxSIOp>(a, b);
  return std::max(a.constant, b.constant);
}

Size product(ArrayRef<Size> sizes) {
  Size result = 1;
  for (Size size : sizes)
    result = result * size;
  return result;
}

SmallVector<Size> getDenseStrides(ArrayRef<Size> sizes) {
  SmallVector<Size> strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim > 1; --dim)
    strides[dim - 2] = strides[dim - 1] * sizes[dim - 1];
  return strides;
}

SmallVector<Size> toSizes(ImplicitLocOpBuilder &builder,
                          ArrayRef<OpFoldResult> sizes) {
  return llvm::map_to_vector(
      sizes, [&](OpFoldResult size) { return Size(builder, size); });
}

SmallVector<OpFoldResult> toFoldResults(Builder &builder,
                                        ArrayRef<Size> sizes) {
  return llvm::map_to_vector(
      sizes, [&](Size size) { return size.toFoldResult(builder); });
}

SmallVector<Size> getSizes(ImplicitLocOpBuilder &builder, Value shaped) {
  auto type = cast<ShapedType>(shaped.getType());
  if (type.hasStaticShape())
    return llvm::to_vector_of<Size>(type.getShape());
  while (auto producer = shaped.getDefiningOp<DestinationStyleOpInterface>())
    shaped = producer.getTiedOpOperand(cast<OpResult>(shaped))->get();
  if (auto view = shaped.getDefiningOp<memref::ReinterpretCastOp>())
    return toSizes(builder, view.getMixedSizes());
  if (isa<MemRefType>(type))
    return toSizes(builder,
                   memref::getMixedSizes(builder, builder.getLoc(), shaped));
  ReifiedRankedShapedTypeDims shapes;
  if (auto result = dyn_cast<OpResult>(shaped);
      result &&
      succeeded(reifyResultShapes(builder, result.getOwner(), shapes)))
    return toSizes(builder, shapes[result.getResultNumber()]);
  return toSizes(builder,
                 tensor::getMixedSizes(builder, builder.getLoc(), shaped));
}

/// `depth` bounds the search, since size arithmetic shares subexpressions.
static int64_t getKnownDivisor(OpFoldResult size, int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return std::abs(*constant);
  if (depth == 0)
    return 1;
  auto divisorOf = [&](Value value) {
    return getKnownDivisor(value, depth - 1);
  };
  auto value = cast<Value>(size);
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return std::gcd(divisorOf(loop.getLowerBound()), divisorOf(loop.getStep()));
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::MulIOp>(op))
    return divisorOf(op->getOperand(0)) * divisorOf(op->getOperand(1));
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                      arith::MaxSIOp>(op))
    return std::gcd(divisorOf(op->getOperand(0)), divisorOf(op->getOperand(1)));
  return 1;
}

int64_t getKnownDivisor(OpFoldResult size) { return getKnownDivisor(size, 10); }

std::optional<int64_t> getKnownBound(OpFoldResult size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return constant;
  auto minimum = cast<Value>(size).getDefiningOp<arith::MinSIOp>();
  if (!minimum)
    return std::nullopt;
  std::optional<int64_t> a = getKnownBound(minimum.getLhs());
  std::optional<int64_t> b = getKnownBound(minimum.getRhs());
  return a && b ? std::min(a, b) : a ? a : b;
}

int64_t getElementBytes(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIndex()
             ? sizeof(int64_t)
             : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

} // namespace mlir::scull
