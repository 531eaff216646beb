//===- Slices.cpp - Tensors, slice by slice -------------------------------===//

#include "Slices.h"

namespace mlir::scull::reference {

SmallVector<int64_t> Slice::locate(ArrayRef<int64_t> placed,
                                   int64_t axis) const {
  SmallVector<int64_t> index(shape);
  return llvm::map_to_vector(positions, [&](int64_t position) {
    for (size_t dim : llvm::reverse(llvm::seq(shape.size())))
      index[dim] = std::exchange(position, position / shape[dim]) % shape[dim];
    return findPlaced(placed, index, axis);
  });
}

Reals Slice::gather(const Array &array, int64_t axis) const {
  return llvm::map_to_vector(
      locate(array.spec.shape, axis),
      [&](int64_t position) { return read(array[position]); });
}

Reals Slice::scaleAndShift(Reals x, const std::optional<Array> &scale,
                           const std::optional<Array> &bias,
                           int64_t axis) const {
  auto combine = [&](const Array &operand, auto function) {
    Reals y = gather(operand, axis);
    std::transform(x.begin(), x.end(), y.begin(), x.begin(), function);
  };
  if (scale)
    combine(*scale, std::multiplies<>());
  if (bias)
    combine(*bias, std::plus<>());
  return x;
}

Slices::Slices(const Evaluator &e, ArrayRef<int64_t> shape, int64_t count,
               function_ref<int64_t(Index)> findSlice)
    : e(e), shape(shape), positions(count),
      precision(&Precision::of(e.getResultSpec().element)) {
  int64_t next = 0;
  forEachIndex(shape, [&](Index index) {
    positions[findSlice(index)].push_back(next++);
  });
}

static int64_t countSlices(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  SmallVector<int64_t> kept(shape);
  for (int64_t axis : axes)
    kept[wrapAxis(axis, std::ssize(shape))] = 1;
  return llvm::product_of(kept);
}

Slices::Slices(const Evaluator &e, ArrayRef<int64_t> shape,
               ArrayRef<int64_t> axes)
    : Slices(e, shape, countSlices(shape, axes),
             [&](Index index) { return findReduced(shape, axes, index); }) {}

Slices Slices::across(const Evaluator &e, ArrayRef<int64_t> shape,
                      int64_t axis) {
  int64_t dim = wrapAxis(axis, std::ssize(shape));
  return {e, shape, shape[dim], [&](Index index) { return index[dim]; }};
}

Slices &Slices::widen() {
  precision = &precision->widened();
  return *this;
}

void Slices::forEach(function_ref<void(const Slice &)> visit) const {
  for (int64_t number : llvm::seq<int64_t>(std::ssize(positions)))
    visit({shape, number, positions[number], {1, 0, precision}});
}

static void store(const Slice &slice, ArrayRef<Real> values, Reals &all) {
  if (values.size() != slice.positions.size()) {
    all[slice.number] = values.front();
    return;
  }
  for (auto [position, value] : llvm::zip_equal(slice.positions, values))
    all[position] = value;
}

Results
Slices::map(function_ref<SmallVector<Reals>(const Slice &)> compute) const {
  SmallVector<Reals> values;
  for (Type type : e.op->getResultTypes())
    values.emplace_back(toSpec(type).getNumElements());
  forEach([&](const Slice &slice) {
    SmallVector<Reals> parts = compute(slice);
    for (auto [part, all] : llvm::zip_equal(parts, values))
      store(slice, part, all);
  });
  Results results;
  for (auto [result, all] : llvm::enumerate(values))
    results.push_back(e.collect(all, result));
  return results;
}

Array Slices::mapTo(unsigned result,
                    function_ref<Reals(const Slice &)> compute) const {
  Reals all(e.getResultSpec(result).getNumElements());
  forEach([&](const Slice &slice) { store(slice, compute(slice), all); });
  return e.collect(all, result);
}

} // namespace mlir::scull::reference
