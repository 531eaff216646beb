//===- LayerSteps.cpp - Steps that are layers and losses ------------------===//

#include "Steps.h"

#include <numeric>

namespace mlir::scull::fuzz {

Node Generator::framework(Node x) {
  int64_t kind = below(element.isInteger() ? 4 : 11), result = below(2);
  if ((x.getRank() != 2 && (kind == 3 || kind == 4)) ||
      (x.getRank() == 0 && kind >= 8))
    return binary(x);
  double p = choose<double>({1, 2, 2, 2, 3, 4, 1.5, 0.5, INFINITY});
  double limit = choose({0.5, 1.0, 2.5, 10.0});
  int64_t axis = chooseAxis(std::max<int64_t>(x.getRank(), 1));
  Node y = pickPartner(x, /*sameShape=*/kind > 2);
  return apply({x, y}, [&](Operands v) -> Expr {
    ExprBuilder &b = v[0].getBuilder();
    switch (kind) {
    case 0:
      return b(AddGradOp::create(b, v[0], v[1], v[0]).getResult(result));
    case 1:
      return v[0].apply<AddDoubleGradOp>(result ? Value(v[0]) : Value(), v[1]);
    case 2:
      return v[0].apply<FillOp>(b.getOneAttr(element)) + v[1];
    case 3:
      return result ? v[0].apply<ColwiseSumOp>() : v[0].apply<RowwiseSumOp>();
    case 4:
      return v[0].apply<RowwiseMeanOp>();
    case 5:
      return v[1].apply<L1NormGradOp>(v[0].apply<L1NormOp>());
    case 6:
      return b(HuberLossOp::create(b, v[0], v[1], b.getF64FloatAttr(limit))
                   .getResult(result));
    case 7:
      return b(HuberLossGradOp::create(b, v[0], v[1], b.getF64FloatAttr(limit))
                   .getResult(result));
    case 8:
      return v[0].apply<RenormGradOp>(v[1], b.getF64FloatAttr(p),
                                      b.getI64IntegerAttr(axis),
                                      b.getF64FloatAttr(limit));
    default:
      return v[0].apply<RenormOp>(b.getF64FloatAttr(p),
                                  b.getI64IntegerAttr(axis),
                                  b.getF64FloatAttr(limit));
    }
  });
}

Node Generator::norm(Node x) {
  if (element.isInteger() || x.getType().getNumElements() == 0)
    return reduce(x);
  Shape axes = chooseAxes(x.getRank());
  int64_t kind = below(axes.empty() ? 6 : 8), result = oneIn(2) ? 0 : below(4);
  bool keep = oneIn(2), centered = !oneIn(3);
  double p = choose<double>({0, 1, 2, 2, 3, 1.5, 0.5, -1, INFINITY});
  double correction = choose({0.0, 0.5}), epsilon = choose({0.01, 1.0});
  Node y = pickPartner(x, /*sameShape=*/true),
       weight = kind == 3 || kind == 7 || (kind == 4 && keep)
                    ? pickPartner(x, /*sameShape=*/false)
                    : y;
  return apply({x, y, weight}, [&](Operands v) -> Expr {
    ExprBuilder &b = v[0].getBuilder();
    auto measure = [&]<typename Op>(double number) {
      Expr statistic =
          v[0].apply<Op>(b.getDenseI64ArrayAttr(axes),
                         b.getF64FloatAttr(number), b.getBoolAttr(keep));
      return keep ? v[0] - statistic : statistic;
    };
    auto standardize = [&] {
      return StandardizeOp::create(
          b, v[0], v[0].number(epsilon), keep ? Value(v[2]) : Value(),
          result % 2 ? Value() : Value(v[2]), axes, centered);
    };
    switch (kind) {
    case 0:
      return measure.operator()<VectorNormOp>(p);
    case 1:
      return measure.operator()<VarianceOp>(correction);
    case 2:
      return measure.operator()<StdOp>(correction);
    case 3: {
      StandardizeOp saved = standardize();
      return b(StandardizeGradOp::create(b, v[0], v[2], saved.getMean(),
                                         saved.getRstd(), v[1], axes)
                   .getResult(result % 3));
    }
    case 6:
      return v[0].apply<NormalizeOp>(p > 0 ? p : 2, axes, epsilon);
    case 7:
      return v[0].apply<CosineSimilarityOp>(v[2], axes.front(), epsilon);
    default:
      return b(standardize().getResult(result)) + v[1];
    }
  });
}

Node Generator::activation(Node x) {
  int64_t kind = below(16);
  double number = choose({0.25, 1.0, 1.7});
  bool flag = oneIn(2);
  // An argument that nothing reads would only add a gradient of zeros.
  Node y = kind > 12 || (kind == 12 && flag) || kind == 0
               ? pickPartner(x, /*sameShape=*/kind > 12)
               : x;
  return apply({x, y}, [&](Operands v) {
    Expr x = v[0];
    switch (kind) {
    case 0:
      return x.apply<ReluOp>() + v[1];
    case 1:
      return x.apply<LeakyReluOp>(number, flag);
    case 2:
      return x.apply<HardtanhOp>(-number, 1.0);
    case 3:
      return x.apply<HardsigmoidOp>(number, 0.5);
    case 4:
      return x.apply<HardswishOp>();
    case 5:
      return x.apply<EluOp>(number, flag ? 1.05 : 1.0, 1 / number);
    case 6:
      return x.apply<GeluOp>(flag);
    case 7:
      return x.apply<SiluOp>();
    case 8:
      return x.apply<LogSigmoidOp>();
    case 9:
      return x.apply<SoftplusOp>(number, flag ? 1.0 : 20.0);
    case 10:
      return x.apply<MishOp>(flag ? 1.0 : 20.0);
    case 11:
      return x.apply<SoftsignOp>();
    case 12:
      return x.apply<ClipOp>(flag ? Value(v[1]) : Value(), x.number(number));
    case 13:
      return x.apply<SigmoidGradOp>(v[1]);
    case 14:
      return x.apply<TanhGradOp>(v[1]);
    default:
      return x.apply<EluGradOp>(v[1], number, 1.05, 0.5);
    }
  });
}

Node Generator::softmax(Node x) {
  int64_t kind = below(5);
  bool flag = oneIn(2);
  Shape axes = chooseAxes(x.getRank());
  Node y = kind > 2 ? pickPartner(x, /*sameShape=*/true) : x;
  return apply({x, y}, [&](Operands v) {
    switch (kind) {
    case 0:
      return v[0].apply<SoftmaxOp>(axes, flag);
    case 1:
      return v[0].apply<LogSoftmaxOp>(axes);
    case 2:
      return v[0].apply<LogSumExpOp>(axes, flag);
    case 3:
      return v[0].apply<SoftmaxGradOp>(v[1], axes);
    default:
      return (-abs(v[0])).apply<LogSoftmaxGradOp>(v[1], axes);
    }
  });
}

/// A label for each slice of `x`: its position, as far as there are classes.
static Expr makeLabels(Expr x, int64_t axis, int64_t classes, Type type) {
  ExprBuilder &b = x.getBuilder();
  Expr slices = sum(x, axis, false), last = b.number(double(classes - 1), type);
  if (slices.getRank() == 0)
    return last;
  return b
      .make<IotaOp>(slices.getType().clone(type), b.getDynamicSizes(slices), -1)
      .apply<MinimumOp>(last);
}

Node Generator::loss(Node x) {
  if (x.getRank() == 0 || x.getType().getNumElements() == 0)
    return activation(x);
  int64_t kind = below(8), axis = chooseAxis(x.getRank());
  int64_t classes = x.getShape()[wrapAxis(axis, x.getRank())];
  auto reduction = choose<StringRef>({"none", "none", "sum", "mean"});
  bool flag = oneIn(2), isWeighted = oneIn(2);
  double delta = choose({0.0, 0.3, 1.0});
  Type integer = known.getIntegerType(choose({32, 64}));
  IntegerAttr ignored = oneIn(2) ? known.getI64IntegerAttr(1) : IntegerAttr();
  Node y = kind >= 4    ? pickPartner(x, /*sameShape=*/kind < 6)
           : isWeighted ? addArgument(classes)
                        : x;
  return apply({x, y}, [&](Operands v) -> Expr {
    ExprBuilder &b = v[0].getBuilder();
    Value weight = isWeighted ? Value(abs(v[1]) + 0.5) : Value();
    if (kind < 4) {
      Expr labels = makeLabels(v[0], axis, classes, integer);
      if (kind < 2)
        return v[0].apply<CrossEntropyOp>(labels, weight, ignored, reduction,
                                          axis);
      auto loss =
          NllLossOp::create(b, v[0], labels, weight, ignored, reduction, axis);
      return kind == 2 ? b(loss.getOut())
                       : v[0].apply<NllLossGradOp>(
                             labels, weight, loss.getTotalWeight(),
                             loss.getOut(), ignored, reduction, axis);
    }
    Expr chances = v[1].apply<SigmoidOp>();
    switch (kind) {
    case 4:
      return v[0].apply<SoftCrossEntropyOp>(chances, reduction, axis);
    case 5:
      return v[0].apply<SigmoidCrossEntropyOp>(
          chances, weight, flag ? weight : Value(), /*normalize=*/delta == 0,
          ignored, reduction, /*positives_only=*/flag);
    case 6:
      return v[0].apply<MseLossOp>(v[1], reduction);
    default:
      return v[0].apply<SmoothL1LossOp>(v[1], reduction, delta, flag);
    }
  });
}

Node Generator::normLayer(Node x) {
  if (x.getRank() < 2 || x.getType().getNumElements() == 0)
    return norm(x);
  Shape shape = x.getShape();
  int64_t kind = below(5), result = oneIn(3) ? below(5) : 0;
  int64_t first = chooseAxis(x.getRank());
  bool flag = oneIn(2), hasScale = !oneIn(3), hasBias = kind != 1 && oneIn(2);
  bool isLast = kind != 3 && oneIn(2);
  StringRef format = isLast ? "NHWC" : "NCHW";
  double epsilon = choose({0.01, 1.0}), correction = choose({0.0, 0.5});
  int64_t channels = isLast ? shape.back() : shape[1];
  int64_t groups = std::gcd(channels, choose<int64_t>({1, 2, 3, 4, 12}));
  Shape weights = {channels};
  if (kind < 2) {
    weights.assign(shape.begin() + wrapAxis(first, x.getRank()), shape.end());
    if (oneIn(2))
      weights = {llvm::product_of(weights)};
  }
  return apply(
      {x, hasScale || kind == 4 ? addArgument(weights) : x,
       hasBias ? addArgument(weights) : x},
      [&](Operands v) -> Expr {
        ExprBuilder &b = v[0].getBuilder();
        Value scale = hasScale ? Value(v[1]) : Value(),
              bias = hasBias ? Value(v[2]) : Value();
        auto take = [&](Operation *op) {
          return b(op->getResult(result % op->getNumResults()));
        };
        switch (kind) {
        case 0:
          return take(
              LayerNormOp::create(b, v[0], scale, bias, epsilon, first, flag));
        case 1:
          return v[0].apply<RmsNormOp>(scale, epsilon, first);
        case 2:
          return take(GroupNormOp::create(b, v[0], scale, bias, epsilon, groups,
                                          format, flag));
        case 3:
          return take(
              InstanceNormOp::create(b, v[0], scale, bias, epsilon, flag));
        default: {
          // The running statistics have no derivative, so they follow no
          // argument.
          Expr running = broadcastLike(v[1].number(0.75), v[1]);
          return take(BatchNormOp::create(
              b, v[0], running, running, scale, bias, /*is_test=*/flag,
              /*momentum=*/0.9, epsilon, format, /*use_global_stats=*/false,
              /*trainable_statistics=*/false, correction));
        }
        }
      });
}

} // namespace mlir::scull::fuzz
