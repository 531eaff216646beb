//===- Generate.cpp - Tensor ops as a formula for each element ------------===//

#include "scull/Dialect/Scull/Transforms/Generate.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Size.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using Predicates = arith::CmpIPredicate;

namespace {
/// Builds the element of an op's result at `position`.
struct Element {
  Value of(tensor::FromElementsOp op);
  Value of(tensor::InsertOp op);
  Value of(tensor::ExtractSliceOp op);
  Value of(tensor::InsertSliceOp op);

  Value read(Value tensor, ArrayRef<Size> indices) {
    return tensor::ExtractOp::create(
        b, tensor, llvm::map_to_vector(indices, [&](Size index) {
          return index.toValue(b);
        }));
  }
  /// Narrows `holds` to where the comparison holds too.
  void require(Predicates predicate, Size x, Size y) {
    Value left = x.toValue(b), right = y.toValue(b);
    holds = b.createOrFold<arith::AndIOp>(
        holds, b.createOrFold<arith::CmpIOp>(predicate, left, right));
  }

  ImplicitLocOpBuilder &b;
  SmallVector<Size> position;
  Value holds = arith::ConstantIntOp::create(b, 1, 1);
};
} // namespace

Value Element::of(tensor::FromElementsOp op) {
  Size flat = 0;
  for (auto [index, size] : llvm::zip_equal(position, op.getType().getShape()))
    flat = flat * size + index;
  Value chosen = arith::ConstantOp::create(
      b, b.getZeroAttr(op.getType().getElementType()));
  for (auto [place, element] : llvm::enumerate(op.getElements())) {
    Value wanted = Size(static_cast<int64_t>(place)).toValue(b);
    chosen = b.createOrFold<arith::SelectOp>(
        b.createOrFold<arith::CmpIOp>(Predicates::eq, flat.toValue(b), wanted),
        element, chosen);
  }
  return chosen;
}

Value Element::of(tensor::InsertOp op) {
  for (auto [index, wanted] : llvm::zip_equal(position, op.getIndices()))
    require(Predicates::eq, index, Size(b, wanted));
  return arith::SelectOp::create(b, holds, op.getScalar(),
                                 read(op.getDest(), position));
}

Value Element::of(tensor::ExtractSliceOp op) {
  SmallVector<Size> indices = toSizes(b, op.getMixedOffsets());
  ArrayRef<Size> rest = position;
  for (auto [dim, step] : llvm::enumerate(toSizes(b, op.getMixedStrides())))
    if (!op.getDroppedDims().test(dim))
      indices[dim] = indices[dim] + rest.consume_front() * step;
  return read(op.getSource(), indices);
}

Value Element::of(tensor::InsertSliceOp op) {
  SmallVector<Size> indices;
  for (auto [dim, index, start, size, step] : llvm::enumerate(
           position, toSizes(b, op.getMixedOffsets()),
           toSizes(b, op.getMixedSizes()), toSizes(b, op.getMixedStrides()))) {
    Value distance = (index - start).toValue(b);
    Size own(b, b.createOrFold<arith::DivSIOp>(distance, step.toValue(b)));
    require(Predicates::ult, own, size);
    require(Predicates::eq, own * step, Size(b, distance));
    if (!op.getDroppedDims().test(dim))
      indices.push_back(own);
  }
  Value inserted = read(op.getSource(), indices);
  return arith::SelectOp::create(b, holds, inserted,
                                 read(op.getDest(), position));
}

/// Fails the call if the place that `op` writes to lies outside its tensor.
static void requirePlace(ImplicitLocOpBuilder &b, Operation *op) {
  SmallVector<SmallVector<Size>, 2> corners;
  if (auto insert = dyn_cast<tensor::InsertOp>(op))
    corners = {toSizes(b, getAsOpFoldResult(insert.getIndices()))};
  Size count = 1;
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    corners.assign(2, toSizes(b, insert.getMixedOffsets()));
    SmallVector<Size> sizes = toSizes(b, insert.getMixedSizes());
    for (auto [last, size, step] : llvm::zip_equal(
             corners.back(), sizes, toSizes(b, insert.getMixedStrides())))
      last = last + (size - 1) * step;
    count = product(sizes);
  }
  if (corners.empty())
    return;
  Element inside = {b}, empty = {b};
  for (ArrayRef<Size> corner : corners)
    for (auto [index, size] :
         llvm::zip_equal(corner, getSizes(b, op->getResult(0))))
      inside.require(Predicates::ult, index, size);
  empty.require(Predicates::eq, count, 0);
  b.getContext()->loadDialect<cf::ControlFlowDialect>();
  cf::AssertOp::create(b,
                       b.createOrFold<arith::OrIOp>(inside.holds, empty.holds),
                       "writes outside its tensor");
}

tensor::GenerateOp scull::replaceByGenerate(Operation *op) {
  if (!isa<linalg::FillOp, tensor::SplatOp, tensor::FromElementsOp,
           tensor::InsertOp, tensor::ExtractSliceOp, tensor::InsertSliceOp>(
          op) ||
      op->getNumResults() == 0)
    return {};
  ImplicitLocOpBuilder b(getNamedLocation(op), op);
  requirePlace(b, op);
  Value result = op->getResult(0);
  SmallVector<Size> sizes = getSizes(b, result);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    sizes.clear();
    for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!slice.getDroppedDims().test(dim))
        sizes.emplace_back(b, size);
  }
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    sizes = toSizes(b, getMixedValues(splat.getType().getShape(),
                                      splat.getDynamicSizes(), b));
  SmallVector<Value> open;
  for (auto [size, stated] :
       llvm::zip_equal(sizes, getTensorType(result).getShape()))
    if (ShapedType::isDynamic(stated))
      open.push_back(size.toValue(b));
  auto generate = tensor::GenerateOp::create(
      b, result.getType(), open,
      [&](OpBuilder &nested, Location loc, ValueRange indices) {
        ImplicitLocOpBuilder body(loc, nested);
        Element element = {body, toSizes(body, getAsOpFoldResult(indices))};
        tensor::YieldOp::create(
            body,
            TypeSwitch<Operation *, Value>(op)
                .Case<tensor::FromElementsOp, tensor::InsertOp,
                      tensor::ExtractSliceOp, tensor::InsertSliceOp>(
                    [&](auto op) { return element.of(op); })
                .Default([](Operation *op) { return op->getOperand(0); }));
      });
  result.replaceAllUsesWith(generate);
  op->erase();
  return generate;
}
