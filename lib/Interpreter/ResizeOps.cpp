//===- ResizeOps.cpp - The reference for resizing -------------------------===//

#include "Evaluator.h"

#include "scull/Dialect/Scull/IR/Resizing.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

namespace {
/// An index along one dimension of x, and its share of an element.
struct Source {
  int64_t index;
  double weight = 1;
};

class Resizer {
public:
  template <typename Op>
  Resizer(const Evaluator &e, Op op)
      : e(e), resizing(Resizing::of(op)), x(e[op.getX()]),
        axes(resizing.getAxes(llvm::to_vector_of<Size>(x.spec.shape))) {}

  Array resize() const;
  Array spread(Value dout) const;

private:
  SmallVector<Source, 2> findSources(const ResizedAxis &axis, int64_t at) const;
  /// Calls `visit` with the position in x and the weight of each element that
  /// goes into the one at `at`.
  void forEachSource(Index at, function_ref<void(int64_t, double)> visit) const;
  /// `value * weight`, allowing for a weight, a product and a sum in each
  /// dimension.
  Real weigh(Real value, double weight) const {
    if (!resizing.isLinear())
      return value;
    return apply([&](double each) { return each * weight; }, value,
                 4 * static_cast<double>(axes.size()));
  }

  const Evaluator &e;
  Resizing resizing;
  const Array &x;
  SmallVector<ResizedAxis, 3> axes;
};
} // namespace

SmallVector<Source, 2> Resizer::findSources(const ResizedAxis &axis,
                                            int64_t at) const {
  int64_t from = axis.from.getStatic(), to = axis.to.getStatic();
  if (from == to)
    return {{at}};
  int64_t top = axis.numerator.getStatic();
  int64_t bottom = axis.denominator.getStatic();
  if (!resizing.isLinear()) {
    double ratio = static_cast<double>(top) / static_cast<double>(bottom);
    float position = static_cast<float>(ratio) * static_cast<float>(at);
    int64_t index =
        std::max(from, to) >= kMaxRoundedSize
            ? (at * top + (resizing.alignsCorners ? bottom / 2 : 0)) / bottom
            : static_cast<int64_t>(resizing.alignsCorners ? std::round(position)
                                                          : position);
    return {{std::min(index, from - 1)}};
  }
  int64_t unit = 2 * bottom;
  int64_t position = std::clamp<int64_t>(
      2 * at * top + (resizing.placesCentres() ? top - bottom : 0), 0,
      (from - 1) * unit);
  auto [low, rest] = std::div(position, unit);
  if (rest == 0)
    return {{low}};
  return {{low, static_cast<double>(unit - rest) / static_cast<double>(unit)},
          {low + 1, static_cast<double>(rest) / static_cast<double>(unit)}};
}

void Resizer::forEachSource(Index at,
                            function_ref<void(int64_t, double)> visit) const {
  SmallVector<SmallVector<Source, 2>, 3> sources;
  SmallVector<int64_t> counts, place(at);
  for (const ResizedAxis &axis : axes)
    counts.push_back(
        std::ssize(sources.emplace_back(findSources(axis, at[axis.dim]))));
  forEachIndex(counts, [&](Index corner) {
    double weight = 1;
    for (auto [axis, own, side] : llvm::zip_equal(axes, sources, corner)) {
      place[axis.dim] = own[side].index;
      weight *= own[side].weight;
    }
    visit(findPlaced(x.spec.shape, place), weight);
  });
}

Array Resizer::resize() const {
  return e.generate([&](Index at) {
    Element nearest = {};
    Sum total(Precision::of(x.spec.element));
    forEachSource(at, [&](int64_t position, double weight) {
      nearest = x[position];
      if (resizing.isLinear())
        total.add(weigh(toReal(nearest, x.spec.element), weight));
    });
    return resizing.isLinear() ? total.get().toElement() : nearest;
  });
}

Array Resizer::spread(Value dout) const {
  std::vector<Sum> totals(x.spec.getNumElements(),
                          Sum(Precision::of(x.spec.element)));
  forEachIndex(e[dout].spec.shape, [&](Index at) {
    forEachSource(at, [&](int64_t position, double weight) {
      totals[position].add(weigh(e.getReal(dout, at), weight));
    });
  });
  const Sum *next = totals.data();
  return e.generateReals([&](Index) { return (next++)->get(); });
}

Results evaluateResize(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](InterpolateOp op) { return Results{Resizer(e, op).resize()}; })
      .Case([&](InterpolateGradOp op) {
        return Results{Resizer(e, op).spread(op.getDout())};
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
