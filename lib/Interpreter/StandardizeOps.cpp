//===- StandardizeOps.cpp - The reference for standardize -----------------===//

#include "Slices.h"
#include "Statistics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Results evaluate(const Evaluator &e, StandardizeOp op) {
  const Array &x = e[op.getX()];
  return Slices(e, x.spec.shape, op.getAxes())
      .widen()
      .map([&](const Slice &slice) {
        Reals epsilon = slice.gather(e[op.getEpsilon()]);
        auto [out, mean, variance, rstd] = standardize(
            slice.gather(x), epsilon.empty() ? slice.one : epsilon[0],
            op.getCentered());
        return SmallVector<Reals>{slice.scaleAndShift(out,
                                                      e.find(op.getScale()),
                                                      e.find(op.getBias())),
                                  {mean},
                                  {variance},
                                  {rstd}};
      });
}

static Results evaluate(const Evaluator &e, StandardizeGradOp op) {
  const Array &x = e[op.getX()], &scale = e[op.getScale()];
  std::vector<Sum> dscale(scale.spec.getNumElements(),
                          Sum(Precision::of(x.spec.element))),
      dbias = dscale;
  Results results = {
      Slices(e, x.spec.shape, op.getAxes())
          .widen()
          .mapTo(0, [&](const Slice &slice) {
            Reals n = slice.gather(x), means = slice.gather(e[op.getMean()]);
            Reals rstd = slice.gather(e[op.getRstd()]),
                  dout = slice.gather(e[op.getDout()]);
            for (auto [value, center, factor] : llvm::zip_equal(n, means, rstd))
              value = standardizeBy(value, center, factor);
            Real drift = mean(n, slice.one);

            Scaled scaled(dout);
            Reals d = multiply(scaled.values, slice.gather(scale)), products,
                  dx;
            for (auto [value, weight] : llvm::zip_equal(n, d)) {
              products.push_back(weight * value - weight * drift);
              value = value - drift;
            }
            Real shift = mean(d, slice.one),
                 stretch = mean(products, slice.one);
            for (auto [value, weight, factor] : llvm::zip_equal(n, d, rstd))
              dx.push_back(
                  scaled.restore((weight - shift - value * stretch) * factor));

            SmallVector<int64_t> targets = slice.locate(scale.spec.shape);
            for (auto [target, value, weight] :
                 llvm::zip_equal(targets, n, dout)) {
              dscale[target].add(weight * value);
              dbias[target].add(weight);
            }
            return dx;
          })};
  for (const std::vector<Sum> *sums : {&dscale, &dbias})
    results.push_back(
        e.collect(llvm::map_to_vector(
                      *sums, [](const Sum &total) { return total.get(); }),
                  results.size()));
  return results;
}

Results evaluateStandardize(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case<StandardizeOp, StandardizeGradOp>(
          [&](auto op) { return evaluate(e, op); })
      .Default(Results());
}

} // namespace mlir::scull::reference
