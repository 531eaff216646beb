//===- PoolOps.cpp - The reference for window reductions ------------------===//

#include "Evaluator.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Scull/IR/Sliding.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

namespace {
class Windows {
public:
  template <typename Op>
  Windows(const Evaluator &e, Op op)
      : e(e), sliding(Sliding::of(op)), x(e[op.getX()]),
        strides(computeSuffixProduct(x.spec.shape)),
        axes(sliding.getAxes(llvm::to_vector_of<Size>(x.spec.shape),
                             llvm::to_vector_of<Size>(sliding.kernel))),
        zero(toReal({}, x.spec.element)) {}

  Array sum(Value taps) const;
  Array findMaxima() const;
  Array find(Value wanted) const;
  Array spread(Value dout, Value taps) const;

private:
  /// Calls `visit` with the number of each tap of `window` that is inside x,
  /// and with where in x that is.
  void forEachTap(Index window,
                  function_ref<void(int64_t, int64_t)> visit) const;
  Real read(int64_t position) const {
    return toReal(x[position], x.spec.element);
  }
  /// `term`, unless `taps` names another tap of `window`.
  Real ifChosen(Value taps, Index window, int64_t tap, Real term) const {
    if (!taps)
      return term;
    Element chosen = e.get(taps, window);
    return select({chosen.integer == tap, chosen.bound == 0}, term, zero);
  }

  const Evaluator &e;
  Sliding sliding;
  const Array &x;
  SmallVector<int64_t> strides;
  SmallVector<SlidingAxis, 3> axes;
  Real zero;
};
} // namespace

void Windows::forEachTap(Index window,
                         function_ref<void(int64_t, int64_t)> visit) const {
  SmallVector<int64_t> place(window);
  int64_t number = -1;
  forEachIndex(sliding.kernel, [&](Index tap) {
    ++number;
    for (auto [index, axis] : llvm::enumerate(axes)) {
      int64_t dim = sliding.getDim(static_cast<int64_t>(index));
      place[dim] = window[dim] * axis.stride + tap[index] * axis.dilation -
                   axis.low.getStatic();
      if (place[dim] < 0 || place[dim] >= axis.size.getStatic())
        return;
    }
    visit(number, linearize(place, strides));
  });
}

Array Windows::sum(Value taps) const {
  return e.generateReals([&](Index window) {
    Sum total(*zero.precision);
    forEachTap(window, [&](int64_t tap, int64_t position) {
      total.add(ifChosen(taps, window, tap, read(position)));
    });
    return total.get();
  });
}

Array Windows::findMaxima() const {
  return e.generateReals([&](Index window) {
    Real peak = zero.like(-INFINITY);
    forEachTap(window, [&](int64_t, int64_t position) {
      peak = maximum(peak, read(position));
    });
    return peak;
  });
}

Array Windows::find(Value wanted) const {
  return e.generate([&](Index window) {
    Real value = e.getReal(wanted, window);
    std::optional<int64_t> first;
    // An equal tap that comes later may have been computed a little larger.
    bool isDecided = true;
    forEachTap(window, [&](int64_t tap, int64_t position) {
      Truth isEqual = equal(read(position), value);
      isDecided &= isEqual.isDecided;
      if (!first && (isEqual.value || std::isnan(read(position).value)))
        first = tap;
    });
    return makeInteger(first.value_or(llvm::product_of(sliding.kernel)),
                       ElementType::I32, isDecided ? 0 : INFINITY);
  });
}

Array Windows::spread(Value dout, Value taps) const {
  std::vector<Sum> totals(x.spec.getNumElements(), Sum(*zero.precision));
  forEachIndex(e[dout].spec.shape, [&](Index window) {
    forEachTap(window, [&](int64_t tap, int64_t position) {
      totals[position].add(
          ifChosen(taps, window, tap, e.getReal(dout, window)));
    });
  });
  const Sum *next = totals.data();
  return e.generateReals([&](Index) { return (next++)->get(); });
}

Results evaluatePool(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](ReduceWindowSumOp op) {
        return Results{Windows(e, op).sum(op.getTaps())};
      })
      .Case([&](ReduceWindowMaxOp op) {
        return Results{Windows(e, op).findMaxima()};
      })
      .Case([&](FindInWindowOp op) {
        return Results{Windows(e, op).find(op.getWanted())};
      })
      .Case([&](SpreadWindowOp op) {
        return Results{Windows(e, op).spread(op.getDout(), op.getTaps())};
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
