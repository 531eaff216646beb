//===- NormOps.cpp - The reference for norms and variances ----------------===//

#include "Slices.h"
#include "Statistics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array l1Norm(const Evaluator &e, const Array &x) {
  Sum total(Precision::of(x.spec.element));
  for (int64_t index : llvm::seq(x.spec.getNumElements()))
    total.add(abs(toReal(x[index], x.spec.element)));
  return e.generate([&](Index) { return total.get().toElement(); });
}

template <typename Op>
static Reals variance(Op op, ArrayRef<Real> x, Real one) {
  Deviations slice(x, one);
  Real freedom = slice.count - one.like(op.getCorrection());
  Real scaled = slice.squares / maximum(freedom, one.like(0));
  return {std::is_same_v<Op, StdOp> ? squareRoot(scaled) * slice.unit
                                    : scaled * slice.unit * slice.unit};
}

static Reals normalize(ArrayRef<Real> x, Real one, double p, Real epsilon) {
  Scaled scaled(x);
  Real norm = vectorNorm(scaled.values, one, p);
  Truth isShort = scaled.restore(norm) < epsilon;
  Reals out;
  for (auto [value, part] : llvm::zip_equal(x, scaled.values))
    out.push_back(inAnyOrder(select(isShort, value / epsilon, part / norm)));
  return out;
}

static Results cosineSimilarity(const Evaluator &e, CosineSimilarityOp op) {
  Slices slices(e, e.getCommonShape(op.getX(), op.getY()), op.getAxis());
  return {slices.widen().mapTo(0, [&](const Slice &slice) {
    Scaled x(slice.gather(e[op.getX()])), y(slice.gather(e[op.getY()]));
    Real one = slice.one, eps = one.like(op.getEps());
    if (op.getEpsForEach()) {
      auto direct = [&](Value side) {
        return normalize(slice.gather(e[side]), one, 2, eps);
      };
      return Reals{sum(multiply(direct(op.getX()), direct(op.getY())), one)};
    }
    Real dot = sum(multiply(x.values, y.values), one);
    Real norms = vectorNorm(x.values, one, 2) * vectorNorm(y.values, one, 2);
    auto restore = [&](Real value) { return x.restore(y.restore(value)); };
    return Reals{select(restore(norms) < eps, restore(dot) / eps, dot / norms)};
  })};
}

Results evaluateNorm(const Evaluator &e) {
  auto along = [&](auto op, ArrayRef<int64_t> axes, auto formula) -> Results {
    const Array &x = e[op.getX()];
    return {
        Slices(e, x.spec.shape, axes).widen().mapTo(0, [&](const Slice &slice) {
          return formula(op, slice.gather(x), slice.one);
        })};
  };
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](L1NormOp op) { return Results{l1Norm(e, e[op.getX()])}; })
      .Case([&](L1NormGradOp op) -> Results {
        const Array &dout = e[op.getDout()];
        return {e.generateReals([&](Index index) {
          return toReal(dout[0], dout.spec.element) *
                 sign(e.getReal(op.getX(), index));
        })};
      })
      .Case([&](VectorNormOp op) {
        return along(op, op.getAxes(),
                     [](VectorNormOp op, ArrayRef<Real> x, Real one) {
                       return Reals{vectorNorm(x, one, op.getP())};
                     });
      })
      .Case([&](VarianceOp op) {
        return along(op, op.getAxes(), variance<VarianceOp>);
      })
      .Case([&](StdOp op) { return along(op, op.getAxes(), variance<StdOp>); })
      .Case([&](NormalizeOp op) {
        return along(
            op, op.getAxis(), [](NormalizeOp op, ArrayRef<Real> x, Real one) {
              return normalize(x, one, op.getP(), one.like(op.getEpsilon()));
            });
      })
      .Case([&](CosineSimilarityOp op) { return cosineSimilarity(e, op); })
      .Default(Results());
}

} // namespace mlir::scull::reference
