//===- ReductionOps.cpp - The reference for reductions --------------------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array sumAlong(const Evaluator &e, const Array &x,
                      ArrayRef<int64_t> axes) {
  if (axes.empty())
    return x;
  return e.sum(
      x, [&](Index index) { return findReduced(x.spec.shape, axes, index); });
}

static Array meanAlong(const Evaluator &e, const Array &x,
                       ArrayRef<int64_t> axes) {
  Array sums = sumAlong(e, x, axes);
  double count = 1;
  for (int64_t axis : axes)
    count *= static_cast<double>(
        x.spec.shape[wrapAxis(axis, std::ssize(x.spec.shape))]);
  int64_t next = 0;
  return e.generateReals(
      [&](Index) { return toReal(sums[next++], x.spec.element) / count; });
}

static Array findExtremum(const Evaluator &e, const Array &x,
                          ArrayRef<int64_t> axes, bool largest) {
  TensorSpec spec = e.getResultSpec();
  ElementType type = spec.element;
  Element start = {{.real = largest ? -INFINITY : INFINITY}, 0};
  if (!isFloat(type)) {
    int64_t highest = type == ElementType::I32 ? INT32_MAX : INT64_MAX;
    start.integer = largest ? -highest - 1 : highest;
  }
  std::vector<Element> found(spec.getNumElements(), start);
  // Only the elements that might be the extremum have a say in its bound.
  std::vector<double> bounds(found.size(), 0);
  for (bool isSecondPass : {false, true}) {
    int64_t next = 0;
    forEachIndex(x.spec.shape, [&](Index index) {
      int64_t position = findReduced(x.spec.shape, axes, index);
      Element &best = found[position], element = x[next++];
      if (!isFloat(type)) {
        best.integer = largest ? std::max(best.integer, element.integer)
                               : std::min(best.integer, element.integer);
        bounds[position] += element.bound;
        return;
      }
      Real a = toReal(best, type), b = toReal(element, type);
      if (!isSecondPass)
        a.bound = b.bound = 0;
      Real winner = largest ? maximum(a, b) : minimum(a, b);
      best.real = winner.value;
      bounds[position] = std::max(bounds[position], winner.bound);
      if (isSecondPass && b.value == best.real)
        bounds[position] = std::max(bounds[position], b.bound);
    });
  }
  for (auto [element, bound] : llvm::zip_equal(found, bounds))
    element.bound = bound;
  return {spec, std::move(found)};
}

Results evaluateReduction(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](ReduceSumOp op) {
        return Results{sumAlong(e, e[op.getX()], op.getAxes())};
      })
      .Case([&](ReduceMeanOp op) {
        return Results{meanAlong(e, e[op.getX()], op.getAxes())};
      })
      .Case<ReduceMaxOp, ReduceMinOp>([&](auto op) {
        return Results{
            findExtremum(e, e[op.getX()], op.getAxes(), isa<ReduceMaxOp>(op))};
      })
      .Case([&](ColwiseSumOp op) {
        return Results{sumAlong(e, e[op.getX()], 0)};
      })
      .Case([&](RowwiseSumOp op) {
        return Results{sumAlong(e, e[op.getX()], 1)};
      })
      .Case([&](RowwiseMeanOp op) {
        return Results{meanAlong(e, e[op.getX()], 1)};
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
