//===- Tensors.cpp - Ops on whole tensors become slices and generics ------===//

#include "Steps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Generate.h"
#include "scull/Support/Resources.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::legalize;
using namespace mlir::scull::plan;

/// `formula` takes the indices of an element, and yields it.
static Value buildFromFormula(ImplicitLocOpBuilder &b, Block &formula,
                              ArrayRef<Size> sizes) {
  Value yielded = formula.getTerminator()->getOperand(0);
  return buildTensor(
      b, {}, b.getMultiDimIdentityMap(sizes.size()), sizes, yielded.getType(),
      Combiner::assign, [&](ImplicitLocOpBuilder &body, ValueRange) {
        IRMapping values;
        for (BlockArgument index : formula.getArguments())
          if (!index.use_empty())
            values.map(index,
                       linalg::IndexOp::create(body, index.getArgNumber()));
        for (Operation &inner : formula.without_terminator())
          body.clone(inner, values);
        return values.lookupOrDefault(yielded);
      });
}

static Value rewrite(ImplicitLocOpBuilder &b, tensor::GenerateOp op) {
  return buildFromFormula(
      b, op.getBody().front(),
      toSizes(b, getMixedValues(op.getType().getShape(), op.getDynamicExtents(),
                                b)));
}

static Value place(ImplicitLocOpBuilder &b, Value part, Value whole,
                   ArrayRef<Size> offsets) {
  if (llvm::is_contained(getTensorType(part).getShape(), 0))
    return whole;
  return tensor::InsertSliceOp::create(
      b, part, whole, toFoldResults(b, offsets),
      tensor::getMixedSizes(b, b.getLoc(), part),
      SmallVector<OpFoldResult>(offsets.size(), b.getIndexAttr(1)));
}

/// A negative padding cuts, as PyTorch's does.
static Value rewrite(ImplicitLocOpBuilder &b, tensor::PadOp op) {
  SmallVector<Size> own = getSizes(b, op.getSource()), sizes, starts, kept,
                    offsets;
  for (auto [size, low, high] :
       llvm::zip_equal(own, toSizes(b, op.getMixedLowPad()),
                       toSizes(b, op.getMixedHighPad()))) {
    sizes.push_back(size + low + high);
    offsets.push_back(max(low, 0));
    starts.push_back(offsets.back() - low);
    kept.push_back(size + min(low, 0) + min(high, 0));
  }
  Value source = op.getSource();
  if (!llvm::equal(own, kept, std::mem_fn(&Size::isSameAs)))
    source = tensor::ExtractSliceOp::create(
        b, source, toFoldResults(b, starts), toFoldResults(b, kept),
        SmallVector<OpFoldResult>(own.size(), b.getIndexAttr(1)));
  return place(b, source, buildFromFormula(b, *op.getBody(), sizes), offsets);
}

static Value rewrite(ImplicitLocOpBuilder &b, tensor::ConcatOp op) {
  SmallVector<Size> sizes = getSizes(b, op.getOperand(0));
  Size &length = sizes[op.getDim()];
  for (Value part : op.getInputs().drop_front())
    for (auto [dim, size] : llvm::enumerate(getSizes(b, part))) {
      if (dim == op.getDim())
        length = length + size;
      else
        requireEqual(b, sizes[dim], size, "sizes {} and {} must be equal");
    }
  Value whole =
      buildSplat(b, sizes, b.getZeroAttr(op.getType().getElementType()));
  SmallVector<Size> offsets(sizes.size(), 0);
  for (Value part : op.getInputs()) {
    whole = place(b, part, whole, offsets);
    offsets[op.getDim()] =
        offsets[op.getDim()] + getSizes(b, part)[op.getDim()];
  }
  return whole;
}

static Value rewrite(ImplicitLocOpBuilder &b, tensor::ReshapeOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || !isa<RankedTensorType>(op.getSource().getType()))
    return {};
  SmallVector<Size> sizes;
  for (auto [dim, stated] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isStatic(stated)) {
      sizes.push_back(stated);
      continue;
    }
    Value size = b.createOrFold<tensor::ExtractOp>(
        op.getShape(), Size(static_cast<int64_t>(dim)).toValue(b));
    if (size.getDefiningOp<tensor::ExtractOp>())
      return {};
    if (!size.getType().isIndex())
      size = b.createOrFold<arith::IndexCastOp>(b.getIndexType(), size);
    sizes.emplace_back(b, size);
  }
  requireShape(b, sizes);
  requireEqual(b, product(getSizes(b, op.getSource())), product(sizes),
               "has {} elements where {} are needed");
  return Layout::reshaped(op.getSource(), sizes).materialize(b);
}

/// For an op of `arith` or `math` on tensors, and for `tensor.bitcast`.
static void rewriteElementwise(ImplicitLocOpBuilder &b, Operation *op) {
  SmallVector<Size> sizes = getSizes(b, op->getOperands().back());
  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return Indexed{operand, isa<TensorType>(operand.getType())
                                ? identity
                                : identity.getSubMap({})};
  });
  auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) {
    return getElementTypeOrSelf(type);
  });
  for (OpResult result : op->getResults()) {
    unsigned number = result.getResultNumber();
    Value map = buildTensor(
        b, inputs, identity, sizes, types[number], Combiner::assign,
        [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
          if (isa<tensor::BitcastOp>(op))
            return arith::BitcastOp::create(body, types[0], elements[0]);
          Operation *scalar = mlir::clone(body, op, types, elements);
          scalar->setDiscardableAttrs(body.getDictionaryAttr({}));
          return scalar->getResult(number);
        });
    result.replaceAllUsesWith(
        b.createOrFold<tensor::CastOp>(result.getType(), map));
  }
  op->erase();
}

static FailureOr<Value> rewrite(ImplicitLocOpBuilder &b, arith::ConstantOp op) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource)
    return Value();
  FailureOr<ArrayRef<char>> bytes = getResourceBytes(resource, op.getLoc());
  if (failed(bytes))
    return failure();
  ShapedType type = resource.getType();
  return Value(arith::ConstantOp::create(
      b, type.getElementType().isInteger(1)
             ? DenseElementsAttr::get(
                   type, SmallVector<bool>(bytes->begin(), bytes->end()))
             : DenseElementsAttr::getFromRawBuffer(type, *bytes)));
}

LogicalResult legalize::rewriteTensorOp(Operation *op) {
  if (isa<tensor::SplatOp, tensor::FromElementsOp, tensor::InsertOp>(op))
    op = replaceByGenerate(op);
  ImplicitLocOpBuilder b(getNamedLocation(op), op);
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    requireThat(b, assertion.getArg(), escapeMessage(assertion.getMsg()));
    op->erase();
    return success();
  }
  if ((isa<tensor::BitcastOp>(op) ||
       OpTrait::hasElementwiseMappableTraits(op)) &&
      isa<RankedTensorType>(op->getResult(0).getType())) {
    rewriteElementwise(b, op);
    return success();
  }
  FailureOr<Value> result =
      TypeSwitch<Operation *, FailureOr<Value>>(op)
          .Case<tensor::GenerateOp, tensor::PadOp, tensor::ConcatOp,
                tensor::ReshapeOp, arith::ConstantOp>(
              [&](auto op) { return rewrite(b, op); })
          .Default([](Operation *) { return Value(); });
  if (succeeded(result) && *result) {
    op->getResult(0).replaceAllUsesWith(
        b.createOrFold<tensor::CastOp>(op->getResult(0).getType(), *result));
    op->erase();
  }
  return result;
}
