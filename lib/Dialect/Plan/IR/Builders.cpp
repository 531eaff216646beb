//===- Builders.cpp - Building the linalg ops of a plan -------------------===//

#include "scull/Dialect/Plan/IR/Builders.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

SmallVector<utils::IteratorType>
plan::getIteratorTypes(ArrayRef<AffineMap> outputs) {
  return llvm::map_to_vector(
      llvm::seq(outputs.front().getNumDims()), [&](unsigned loop) {
        bool parallel = llvm::all_of(
            outputs, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
        return parallel ? utils::IteratorType::parallel
                        : utils::IteratorType::reduction;
      });
}

linalg::GenericOp plan::buildPhase(ImplicitLocOpBuilder &builder,
                                   ArrayRef<Indexed> inputs, Indexed output,
                                   Combiner combiner, ElementFn element) {
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Indexed &input : inputs) {
    values.push_back(input.value);
    maps.push_back(input.map);
  }
  maps.push_back(output.map);
  SmallVector<Type, 1> results;
  if (isa<TensorType>(output.value.getType()))
    results.push_back(output.value.getType());
  return linalg::GenericOp::create(
      builder, results, values, output.value, maps,
      getIteratorTypes(output.map),
      [&](OpBuilder &nested, Location loc, ValueRange arguments) {
        ImplicitLocOpBuilder body(loc, nested);
        Value value = element(body, arguments.drop_back());
        if (combiner != Combiner::assign)
          value = arith::getReductionOp(combiner, body, loc, arguments.back(),
                                        value);
        linalg::YieldOp::create(body, value);
      });
}

TypedAttr plan::getIdentity(Combiner combiner, Type elementType) {
  OpBuilder builder(elementType.getContext());
  return arith::getIdentityValueAttr(combiner, elementType, builder,
                                     builder.getUnknownLoc());
}

Value plan::fillWithIdentity(ImplicitLocOpBuilder &builder, Value target,
                             Combiner combiner) {
  Value identity = arith::ConstantOp::create(
      builder, getIdentity(combiner, getElementTypeOrSelf(target)));
  auto fill = linalg::FillOp::create(builder, identity, target);
  return fill.getNumResults() ? fill.getResult(0) : Value();
}

Value plan::buildTensor(ImplicitLocOpBuilder &builder, ArrayRef<Indexed> inputs,
                        AffineMap outputMap, ArrayRef<Size> sizes,
                        Type elementType, Combiner combiner,
                        ElementFn element) {
  Value init = tensor::EmptyOp::create(builder, toFoldResults(builder, sizes),
                                       elementType);
  if (combiner != Combiner::assign)
    init = fillWithIdentity(builder, init, combiner);
  return buildPhase(builder, inputs, {init, outputMap}, combiner, element)
      .getResult(0);
}

Value plan::buildMap(ImplicitLocOpBuilder &builder, Value input,
                     Type elementType, ElementFn element) {
  SmallVector<Size> sizes = getSizes(builder, input);
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  return buildTensor(builder, {{input, identity}}, identity, sizes, elementType,
                     Combiner::assign, element);
}

Value plan::buildSplat(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes,
                       TypedAttr value) {
  return buildTensor(builder, {}, builder.getMultiDimIdentityMap(sizes.size()),
                     sizes, value.getType(), Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                       return arith::ConstantOp::create(body, value);
                     });
}

/// The same elements with `sizes`, if those only split dimensions.
static std::optional<Layout> splitLayout(const Layout &whole,
                                         ArrayRef<Size> sizes) {
  Layout split = {whole.base, whole.offset, llvm::to_vector(sizes), {}};
  split.strides.assign(sizes.size(), 0);
  size_t next = sizes.size();
  for (auto [size, stride] :
       llvm::reverse(llvm::zip_equal(whole.sizes, whole.strides))) {
    Size covered = 1;
    while (next > 0 && !covered.isSameAs(size) && sizes[next - 1].isStatic()) {
      split.strides[--next] = stride * covered;
      covered = covered * sizes[next];
    }
    if (!covered.isSameAs(size) || size.is(0))
      return std::nullopt;
  }
  return split;
}

SmallVector<size_t> plan::findDimsBesidesOnes(ArrayRef<Size> sizes) {
  return llvm::filter_to_vector(llvm::seq(sizes.size()),
                                [&](size_t dim) { return !sizes[dim].is(1); });
}

Value plan::buildReshape(ImplicitLocOpBuilder &builder, Value source,
                         ArrayRef<Size> sizes) {
  SmallVector<Size> sourceSizes = getSizes(builder, source);
  Type elementType = getElementTypeOrSelf(source);
  auto from = findDimsBesidesOnes(sourceSizes), to = findDimsBesidesOnes(sizes);
  // Of two shapes with as many elements, the last sizes that differ are equal.
  size_t unknown = 0;
  bool onlyOnes = llvm::equal(from, to, [&](size_t a, size_t b) {
    return sourceSizes[a].isSameAs(sizes[b]) ||
           (!(sourceSizes[a].isStatic() && sizes[b].isStatic()) && !unknown++);
  });
  if (onlyOnes) {
    SmallVector<AffineExpr> indices(sourceSizes.size(),
                                    builder.getAffineConstantExpr(0));
    for (auto [dim, loop] : llvm::zip_equal(from, to))
      indices[dim] = builder.getAffineDimExpr(loop);
    auto map = AffineMap::get(sizes.size(), 0, indices, builder.getContext());
    return buildTensor(builder, {{source, map}},
                       builder.getMultiDimIdentityMap(sizes.size()), sizes,
                       elementType, Combiner::assign, firstElement);
  }
  auto view = source.getDefiningOp<ViewOp>();
  if (view && !view.getReshape())
    if (std::optional<Layout> split =
            splitLayout(Layout::of(builder, source), sizes))
      return split->materialize(builder);
  if (view)
    source = view.getReshape()
                 ? view.getSource()
                 : buildMap(builder, source, elementType, firstElement);
  return Layout::reshaped(source, sizes).materialize(builder);
}

Value plan::appendInput(linalg::GenericOp phase, Indexed input) {
  int64_t position = phase.getNumDpsInputs();
  SmallVector<AffineMap> maps = phase.getIndexingMapsArray();
  maps.insert(maps.begin() + position, input.map);
  phase.setIndexingMapsAttr(Builder(phase).getAffineMapArrayAttr(maps));
  phase.getInputsMutable().append(input.value);
  return phase.getBody()->insertArgument(
      position, getElementTypeOrSelf(input.value), phase.getLoc());
}

linalg::GenericOp plan::clonePart(ImplicitLocOpBuilder &builder,
                                  linalg::GenericOp phase,
                                  ArrayRef<Size> offsets,
                                  ArrayRef<Size> extents, IRMapping &values) {
  SmallVector<Value> parts;
  for (OpOperand &operand : phase->getOpOperands())
    parts.push_back(sliceBuffer(
        builder, {operand.get(), phase.getMatchingIndexingMap(&operand)},
        offsets, extents));
  auto part = cast<linalg::GenericOp>(builder.clone(*phase, values));
  part->setOperands(parts);
  for (auto index : llvm::to_vector(part.getOps<linalg::IndexOp>())) {
    Size offset = offsets[index.getDim()];
    if (offset.is(0))
      continue;
    ImplicitLocOpBuilder body(index.getLoc(), index->getNextNode());
    auto shifted = arith::AddIOp::create(body, index, offset.toValue(body));
    index.getResult().replaceAllUsesExcept(shifted, shifted);
  }
  return part;
}

Value plan::sliceBuffer(ImplicitLocOpBuilder &builder, Indexed buffer,
                        ArrayRef<Size> offsets, ArrayRef<Size> sizes) {
  SmallVector<Size> ownOffsets, ownSizes;
  for (AffineExpr index : buffer.map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    ownOffsets.push_back(loop ? offsets[loop.getPosition()] : 0);
    ownSizes.push_back(loop ? sizes[loop.getPosition()] : 1);
  }
  if (ownSizes.empty())
    return buffer.value;
  SmallVector<OpFoldResult> steps(ownSizes.size(), builder.getIndexAttr(1));
  return builder.createOrFold<memref::SubViewOp>(
      buffer.value, toFoldResults(builder, ownOffsets),
      toFoldResults(builder, ownSizes), steps);
}

void plan::coverLoops(ImplicitLocOpBuilder &builder,
                      SmallVectorImpl<Indexed> &inputs, AffineMap covered,
                      ArrayRef<Size> loops) {
  for (auto [loop, size] : llvm::enumerate(loops)) {
    if (covered.isFunctionOfDim(loop) ||
        llvm::any_of(inputs, [&](const Indexed &input) {
          return input.map.isFunctionOfDim(loop);
        }))
      continue;
    inputs.push_back(
        {tensor::EmptyOp::create(builder, {size.toFoldResult(builder)},
                                 builder.getI1Type()),
         AffineMap::get(loops.size(), 0, builder.getAffineDimExpr(loop))});
  }
}
