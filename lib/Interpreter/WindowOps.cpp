//===- WindowOps.cpp - The reference for slices, pads and joins -----------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array slice(const Evaluator &e, SliceOp op) {
  SmallVector<int64_t> source(op.getStarts());
  return e.generate([&](Index index) {
    for (auto [position, i, size, start, step] :
         llvm::zip_equal(source, index, e[op.getX()].spec.shape, op.getStarts(),
                         op.getSteps()))
      position =
          std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1) +
          i * step;
    return e.get(op.getX(), source);
  });
}

/// The element of `x` that is at `index` of a tensor that `x` is a window of.
static std::optional<Element> findInWindow(const Evaluator &e, Value x,
                                           Index index,
                                           ArrayRef<int64_t> offsets,
                                           ArrayRef<int64_t> steps = {}) {
  SmallVector<int64_t> source;
  for (auto [dim, i, offset, size] :
       llvm::enumerate(index, offsets, e[x].spec.shape)) {
    int64_t step = steps.empty() ? 1 : steps[dim];
    source.push_back((i - offset) / step);
    if ((i - offset) % step != 0 || source.back() < 0 || source.back() >= size)
      return std::nullopt;
  }
  return e.get(x, source);
}

static Array concatenate(const Evaluator &e, ConcatOp op) {
  int64_t axis = wrapAxis(op.getAxis(), op.getType().getRank());
  return e.generate([&](Index index) {
    SmallVector<int64_t> source(index);
    OperandRange parts = op.getParts();
    for (; source[axis] >= e[parts.front()].spec.shape[axis];
         parts = parts.drop_front())
      source[axis] -= e[parts.front()].spec.shape[axis];
    return e.get(parts.front(), source);
  });
}

Results evaluateWindow(const Evaluator &e) {
  TensorSpec spec = e.getResultSpec();
  auto getIndices = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return e.getIndex(value); });
  };
  using Result = std::optional<Array>;
  Result result =
      TypeSwitch<Operation *, Result>(e.op)
          .Case([&](SliceOp op) { return slice(e, op); })
          .Case([&](ConcatOp op) { return concatenate(e, op); })
          .Case([&](PadOp op) {
            Element value = op.getValue()
                                ? fromAttribute(*op.getValue(), spec.element)
                                : makeInteger(0, spec.element);
            return e.generate([&](Index index) {
              return findInWindow(e, op.getX(), index, op.getLow())
                  .value_or(value);
            });
          })
          .Case([&](PlaceOp op) {
            SmallVector<int64_t> offsets = getIndices(op.getOffsets());
            return e.generate([&](Index index) {
              return findInWindow(e, op.getX(), index, offsets, op.getSteps())
                  .value_or(e.get(op.getBase(), index));
            });
          })
          .Case([&](WindowOp op) {
            return e.generate([&](Index index) {
              SmallVector<int64_t> source = getIndices(op.getOffsets());
              for (auto [position, i, step] :
                   llvm::zip_equal(source, index, op.getSteps()))
                position += i * step;
              return e.get(op.getX(), source);
            });
          })
          .Default(std::nullopt);
  return result ? Results{*result} : Results();
}

} // namespace mlir::scull::reference
