//===- Evaluator.cpp - What the interpreter's ops share -------------------===//

#include "Evaluator.h"

namespace mlir::scull::reference {

void forEachIndex(ArrayRef<int64_t> shape, function_ref<void(Index)> visit) {
  SmallVector<int64_t> index(shape.size(), 0);
  for (int64_t left = llvm::product_of(shape); left > 0; --left) {
    visit(index);
    for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
      if (++index[dim] < shape[dim])
        break;
      index[dim] = 0;
    }
  }
}

int64_t findPlaced(ArrayRef<int64_t> shape, Index index, int64_t axis) {
  int64_t spare = std::ssize(index) - std::ssize(shape);
  int64_t dim = spare == 0 ? 0 : axis >= 0 ? axis : spare + axis + 1;
  int64_t position = 0;
  for (int64_t size : shape) {
    position = position * size + (size == 1 ? 0 : index[dim]);
    ++dim;
  }
  return position;
}

int64_t findReduced(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes,
                    Index index) {
  int64_t position = 0, rank = std::ssize(shape);
  for (int64_t dim : llvm::seq(rank))
    if (!llvm::is_contained(axes, dim) && !llvm::is_contained(axes, dim - rank))
      position = position * shape[dim] + index[dim];
  return position;
}

Element makeInteger(uint64_t value, ElementType type, double bound) {
  return {{.integer = wrapTo(type, value)}, bound};
}

Element fromAttribute(Attribute number, ElementType type) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return {{.real = real.getValueAsDouble()}, 0};
  return makeInteger(cast<IntegerAttr>(number).getValue().getSExtValue(), type);
}

Array Evaluator::generate(function_ref<Element(Index)> element,
                          unsigned result) const {
  TensorSpec spec = getResultSpec(result);
  std::vector<Element> elements;
  elements.reserve(spec.getNumElements());
  forEachIndex(spec.shape,
               [&](Index index) { elements.push_back(element(index)); });
  return {spec, std::move(elements)};
}

Array Evaluator::collect(ArrayRef<Real> values, unsigned result) const {
  const Precision &precision = Precision::of(getResultSpec(result).element);
  const Real *next = values.begin();
  return generateReals([&](Index) { return (next++)->in(precision); }, result);
}

Array Evaluator::sum(const Array &x, function_ref<int64_t(Index)> target,
                     unsigned result) const {
  TensorSpec spec = getResultSpec(result);
  ElementType type = spec.element;
  int64_t next = 0;
  if (isFloat(type)) {
    std::vector<Sum> sums(spec.getNumElements(), Sum(Precision::of(type)));
    forEachIndex(x.spec.shape, [&](Index index) {
      sums[target(index)].add(toReal(x[next++], type));
    });
    next = 0;
    return generate([&](Index) { return sums[next++].get().toElement(); },
                    result);
  }
  std::vector<Element> sums(spec.getNumElements(), makeInteger(0, type));
  forEachIndex(x.spec.shape, [&](Index index) {
    Element &sum = sums[target(index)], term = x[next++];
    sum = makeInteger(uint64_t(sum.integer) + term.integer, type,
                      sum.bound + term.bound);
  });
  return {spec, std::move(sums)};
}

Array Evaluator::sumTo(const Array &x, int64_t axis, unsigned result) const {
  ArrayRef<int64_t> shape = getTensorType(op->getResult(result)).getShape();
  if (shape == ArrayRef(x.spec.shape))
    return x;
  return sum(
      x, [&](Index index) { return findPlaced(shape, index, axis); }, result);
}

} // namespace mlir::scull::reference
