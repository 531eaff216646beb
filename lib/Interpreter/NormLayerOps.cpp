//===- NormLayerOps.cpp - The reference for norm layers -------------------===//

#include "Slices.h"
#include "Statistics.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static int64_t findChannels(const Array &x, StringRef format) {
  return format.starts_with("NC") ? 1 : std::ssize(x.spec.shape) - 1;
}

/// Normalises each slice, with a scale and a bias that are placed at `axis`.
template <typename Op>
static Results normalizeSlices(const Evaluator &e, Op op, Slices slices,
                               const std::optional<Array> &scale,
                               const std::optional<Array> &bias, int64_t axis) {
  constexpr bool kIsCentered = !std::is_same_v<Op, RmsNormOp>;
  return slices.widen().map([&](const Slice &slice) {
    Standardized x = standardize(slice.gather(e[op.getX()]),
                                 slice.one.like(op.getEpsilon()), kIsCentered);
    SmallVector<Reals> results = {
        slice.scaleAndShift(x.out, scale, bias, axis)};
    if constexpr (kIsCentered)
      results.append(
          {Reals{x.mean}, Reals{op.getInverseStd() ? x.rstd : x.variance}});
    return results;
  });
}

template <typename Op>
static Results layerNorm(const Evaluator &e, Op op, Value bias) {
  ArrayRef<int64_t> shape = e[op.getX()].spec.shape;
  int64_t rank = std::ssize(shape),
          begin = wrapAxis(op.getBeginNormAxis(), rank);
  ArrayRef<int64_t> normalized = shape.drop_front(begin);
  auto unflatten = [&](Value operand) {
    std::optional<Array> array = e.find(operand);
    if (array && array->spec.shape.size() == 1 && normalized.size() > 1)
      array->spec.shape.assign(normalized.begin(), normalized.end());
    return array;
  };
  return normalizeSlices(
      e, op, Slices(e, shape, llvm::to_vector(llvm::seq(begin, rank))),
      unflatten(op.getScale()), unflatten(bias), -1);
}

template <typename Op>
static Results groupNorm(const Evaluator &e, Op op, int64_t channels,
                         int64_t groups) {
  ArrayRef<int64_t> shape = e[op.getX()].spec.shape;
  Slices slices(e, shape, shape[0] * groups, [&](Index index) {
    return index[0] * groups + index[channels] / (shape[channels] / groups);
  });
  return normalizeSlices(e, op, std::move(slices), e.find(op.getScale()),
                         e.find(op.getBias()), channels);
}

static Results batchNorm(const Evaluator &e, BatchNormOp op) {
  const Array &x = e[op.getX()];
  int64_t channels = findChannels(x, op.getDataFormat());
  bool isInference = op.getUseGlobalStats() ||
                     (op.getIsTest() && !op.getTrainableStatistics());
  return Slices::across(e, x.spec.shape, channels)
      .widen()
      .map([&](const Slice &slice) {
        Real mean = slice.getOwn(e[op.getMean()]),
             variance = slice.getOwn(e[op.getVariance()]);
        Real epsilon = slice.one.like(op.getEpsilon());
        Standardized used = {slice.gather(x), mean, variance, epsilon};
        if (isInference) {
          used.rstd = apply([](double a) { return 1 / std::sqrt(a); },
                            variance + epsilon, 3);
          for (Real &value : used.out)
            value = standardizeBy(value, mean, used.rstd);
        } else {
          used = standardize(used.out, epsilon);
          auto count = static_cast<double>(used.out.size());
          auto update = [&](Real running, Real latest) {
            return inAnyOrder(running * op.getMomentum() +
                              latest * (1 - op.getMomentum()));
          };
          mean = update(mean, used.mean);
          variance = update(variance, used.variance * count /
                                          (count - op.getCorrection()));
        }
        return SmallVector<Reals>{
            slice.scaleAndShift(used.out, e.find(op.getScale()),
                                e.find(op.getBias()), channels),
            {mean},
            {variance},
            {used.mean},
            {used.rstd}};
      });
}

Results evaluateNormLayer(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](LayerNormOp op) { return layerNorm(e, op, op.getBias()); })
      .Case([&](RmsNormOp op) { return layerNorm(e, op, Value()); })
      .Case([&](GroupNormOp op) {
        return groupNorm(e, op, findChannels(e[op.getX()], op.getDataFormat()),
                         op.getGroups());
      })
      .Case([&](InstanceNormOp op) {
        return groupNorm(e, op, 1, e[op.getX()].spec.shape[1]);
      })
      .Case([&](BatchNormOp op) { return batchNorm(e, op); })
      .Default(Results());
}

} // namespace mlir::scull::reference
