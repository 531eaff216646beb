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

namespace {
/// A product whose bound allows for any order of multiplication.
class Product {
public:
  void multiply(Element factor) {
    long double size = std::abs(factor.real), most = size + factor.bound;
    value *= factor.real;
    highest *= most;
    roundings += size != 1 || factor.bound != 0;
    isExact &= factor.bound == 0;
    if (std::isfinite(most) && most > 1)
      large *= most;
    if (size != 0 && size < 1)
      small *= size;
  }

  Element get(const Precision &precision) const {
    auto real = static_cast<double>(value);
    long double growth = std::pow(1.0L + precision.unit, roundings - 1);
    // Some order may leave the range of normal numbers on its way.
    if (large * growth > precision.largest ||
        (roundings > 1 && small * precision.unit < precision.smallest))
      return {{.real = real}, INFINITY};
    if (!std::isfinite(real))
      return {{.real = real}, isExact ? 0 : INFINITY};
    long double reach = roundings > 1 ? highest * growth : highest;
    return {{.real = real}, static_cast<double>(reach - std::abs(value))};
  }

private:
  long double value = 1, highest = 1, large = 1, small = 1;
  int64_t roundings = 0;
  bool isExact = true;
};
} // namespace

static Array multiplyAlong(const Evaluator &e, const Array &x,
                           ArrayRef<int64_t> axes) {
  TensorSpec spec = e.getResultSpec();
  ElementType type = spec.element;
  std::vector<Element> found(spec.getNumElements(), {{.integer = 1}, 0});
  std::vector<Product> reals(isFloat(type) ? found.size() : 0);
  int64_t next = 0;
  forEachIndex(x.spec.shape, [&](Index index) {
    int64_t position = findReduced(x.spec.shape, axes, index);
    Element &total = found[position], factor = x[next++];
    if (isFloat(type))
      reals[position].multiply(factor);
    else
      total = makeInteger(uint64_t(total.integer) * factor.integer, type,
                          total.bound + factor.bound);
  });
  for (auto [element, product] : llvm::zip(found, reals))
    element = product.get(Precision::of(type));
  return {spec, std::move(found)};
}

static Array findExtremum(const Evaluator &e, const Array &x,
                          ArrayRef<int64_t> axes, bool largest) {
  TensorSpec spec = e.getResultSpec();
  ElementType type = spec.element;
  Element start = {{.real = largest ? -INFINITY : INFINITY}, 0};
  if (!isFloat(type))
    start.integer = largest ? getLowest(type) : getHighest(type);
  std::vector<Element> found(spec.getNumElements(), start);
  // Only the elements that might be the extremum have a say in its bound.
  std::vector<double> bounds(found.size(), 0);
  for (bool isSecondPass : {false, true}) {
    int64_t next = 0;
    forEachIndex(x.spec.shape, [&](Index index) {
      int64_t position = findReduced(x.spec.shape, axes, index);
      Element &best = found[position], element = x[next++];
      if (!isFloat(type)) {
        best.integer = pickInteger(largest, best, element, type).integer;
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
      .Case([&](ReduceProdOp op) {
        return Results{multiplyAlong(e, e[op.getX()], op.getAxes())};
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
