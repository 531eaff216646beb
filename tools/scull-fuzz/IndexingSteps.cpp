//===- IndexingSteps.cpp - Steps that gather, scatter, scan and sort ------===//

#include "Steps.h"

namespace mlir::scull::fuzz {

Node Generator::addIndices(ArrayRef<int64_t> shape, int64_t low, int64_t end) {
  IntegerType type = known.getIntegerType(oneIn(2) ? 32 : 64);
  SmallVector<Attribute> values;
  for (int64_t count = llvm::product_of(shape); count > 0; --count)
    values.push_back(known.getIntegerAttr(type, low + below(end - low)));
  auto value =
      DenseElementsAttr::get(RankedTensorType::get(shape, type), values);
  return {known.make<ConstantOp>(value), stated.make<ConstantOp>(value)};
}

/// How many indices to take along `dim`, so that the result stays small.
int64_t Generator::chooseCount(Node x, int64_t dim) {
  Shape shape = x.getShape();
  int64_t count = choose<int64_t>({1, 2, 3, 9, 20, 70, shape[dim]});
  shape[dim] = count;
  return oneIn(40) ? 0 : llvm::product_of(shape) <= kMaxElements ? count : 1;
}

/// The primitives, whose indices may be out of range.
Node Generator::gatherOrScatter(Node x) {
  int64_t axis = chooseAxis(x.getRank()), dim = wrapAxis(axis, x.getRank());
  Shape indexed = x.getShape(), shape = indexed;
  int64_t length = indexed[dim], count = chooseCount(x, dim);
  bool takesSlices = oneIn(2);
  for (int64_t &size : shape)
    size = takesSlices || oneIn(3) ? 1 : size;
  Shape middle = {count};
  if (x.getRank() < kMaxRank && count % 3 == 0 && oneIn(2))
    middle = {3, count / 3};
  else if (count == 1 && oneIn(2))
    middle = {};
  for (Shape *each : {&indexed, &shape})
    each->insert(each->erase(each->begin() + dim), middle.begin(),
                 middle.end());
  Node index = addIndices(shape, oneIn(2) ? 0 : -1, length + 1);
  if (oneIn(2))
    return apply({x, index}, [&](Operands v) {
      return v[0].apply<GatherOrZeroOp>(v[1], axis);
    });
  auto reduce = choose<StringRef>({"assign", "add", "add", "amax", "amin"});
  Node updates = addArgument(indexed);
  if (oneIn(2))
    updates = binary(updates);
  if (updates.getShape() != indexed)
    updates = addArgument(indexed);
  return apply({x, index, updates}, [&](Operands v) {
    return v[0].apply<ScatterOrDropOp>(v[1], v[2], axis, reduce);
  });
}

/// The ops that check their indices.
Node Generator::lookUp(Node x) {
  int64_t axis = chooseAxis(x.getRank()), dim = wrapAxis(axis, x.getRank());
  Shape shape = x.getShape();
  int64_t length = shape[dim], kind = below(4);
  if (x.getType().getNumElements() == 0)
    return gatherOrScatter(x);
  if (x.getRank() == 2 && !element.isInteger() && oneIn(2)) {
    int64_t padding = below(shape[0] + 1) - 1;
    return apply(
        {addIndices({chooseCount(x, 0)}, 0, shape[0]), x},
        [&](Operands v) { return v[0].apply<EmbeddingOp>(v[1], padding); });
  }
  shape[dim] = chooseCount(x, dim);
  if (kind == 0)
    return apply({x, addIndices(shape[dim], -length, length)},
                 [&](Operands v) { return v[0].apply<GatherOp>(v[1], axis); });
  Node index = addIndices(shape, -length, length);
  if (kind == 1)
    return apply({x, index}, [&](Operands v) {
      return v[0].apply<TakeAlongAxisOp>(v[1], axis);
    });
  auto reduce = choose<StringRef>({"assign", "add", "amax", "amin"});
  bool includesSelf = oneIn(2);
  return apply({x, index, addArgument(oneIn(3) ? Shape() : shape)},
               [&](Operands v) {
                 return v[0].apply<PutAlongAxisOp>(v[1], v[2], axis, reduce,
                                                   includesSelf);
               });
}

Node Generator::order(Node x) {
  int64_t axis = chooseAxis(x.getRank());
  int64_t length = x.getShape()[wrapAxis(axis, x.getRank())];
  int64_t kind = below(length == 0 ? 3 : 5), k = below(length / 4 + 2);
  bool isBackwards = oneIn(2), isExclusive = oneIn(3);
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    if (kind < 2)
      return v[0].apply<CumsumOp>(axis, /*flatten=*/false, isExclusive,
                                  isBackwards);
    if (kind == 2)
      return b(ArgsortOp::create(b, v[0], axis, isBackwards).getOut());
    if (kind == 3)
      return b(TopkOp::create(b, v[0], k, axis, isBackwards).getOut());
    Expr best = isBackwards ? v[0].apply<ArgminOp>(axis, /*keepdims=*/true)
                            : v[0].apply<ArgmaxOp>(axis, /*keepdims=*/true);
    return v[0].apply<TakeAlongAxisOp>(best, axis);
  });
}

} // namespace mlir::scull::fuzz
