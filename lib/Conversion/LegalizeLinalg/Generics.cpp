//===- Generics.cpp - Taking a linalg.generic apart -----------------------===//

#include "Generics.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

SetVector<Value> legalize::getSources(linalg::GenericOp op, Value root) {
  SetVector<Value> sources;
  sources.insert(root);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *source = sources[next].getDefiningOp();
        source && source->getBlock() == op.getBody())
      sources.insert_range(source->getOperands());
  return sources;
}

Value legalize::tabulate(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                         Value value, ArrayRef<Size> box) {
  SetVector<Value> sources = getSources(op, value);
  auto isSource = [&](Value each) { return sources.contains(each); };
  auto arguments =
      llvm::filter_to_vector(op.getBody()->getArguments(), isSource);
  auto inputs = llvm::map_to_vector(arguments, [&](BlockArgument argument) {
    OpOperand *operand = op.getMatchingOpOperand(argument);
    return Indexed{operand->get(), op.getMatchingIndexingMap(operand)};
  });
  Type type = value.getType().isIndex() ? b.getI64Type() : value.getType();
  return buildTensor(
      b, inputs, b.getMultiDimIdentityMap(box.size()), box, type,
      Combiner::assign, [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        IRMapping values;
        values.map(arguments, elements);
        for (Operation &inner : *op.getBody())
          if (llvm::any_of(inner.getResults(), isSource))
            body.clone(inner, values);
        Value element = values.lookupOrDefault(value);
        return element.getType() == type
                   ? element
                   : arith::IndexCastOp::create(body, type, element);
      });
}

void legalize::requireSizes(ImplicitLocOpBuilder &b, OpOperand &input,
                            ArrayRef<Size> loops) {
  AffineMap map =
      cast<linalg::GenericOp>(input.getOwner()).getMatchingIndexingMap(&input);
  for (auto [dim, index] : llvm::enumerate(map.getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      requireEqual(b, loops[loop.getPosition()], getSizes(b, input.get())[dim],
                   "sizes {} and {} meet, so they must be equal");
}

void legalize::readByExtract(ImplicitLocOpBuilder &body, OpOperand &input,
                             ValueRange position, ArrayRef<Size> box) {
  auto op = cast<linalg::GenericOp>(input.getOwner());
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[input.getOperandNumber()];
  if (Value element = op.getMatchingBlockArgument(&input); !element.use_empty())
    element.replaceAllUsesWith(tensor::ExtractOp::create(
        body, input.get(),
        *affine::expandAffineMap(body, body.getLoc(), map, position)));
  auto loops =
      llvm::filter_to_vector(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return map.isFunctionOfDim(loop);
      });
  map =
      AffineMap::getMultiDimMapWithTargets(box.size(), loops, op.getContext());
  ImplicitLocOpBuilder b(op.getLoc(), op);
  input.set(tensor::EmptyOp::create(
      b, toFoldResults(b, applyPermutationMap(map, box)),
      getElementTypeOrSelf(input.get())));
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
}
