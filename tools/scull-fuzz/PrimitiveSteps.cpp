//===- PrimitiveSteps.cpp - Steps that are primitives ---------------------===//

#include "Steps.h"

namespace mlir::scull::fuzz {

Node Generator::unary(Node x) {
  int64_t kind = below(element.isInteger() ? 3 : 18);
  // Most operands are moved into the function's domain, to keep results finite.
  bool isRaw = oneIn(25);
  double power = choose({2.0, 3.0, 0.5, -1.0, 1.7, -0.5});
  sample.hasExactDerivatives &= kind != 17;
  return apply(x, [&](Operands v) {
    Expr x = v[0];
    auto positive = [&] { return isRaw ? x : abs(x) + 0.5; };
    auto small = [&] { return isRaw ? x : x.apply<MinimumOp>(x.number(3)); };
    switch (kind) {
    case 0:
      return -x;
    case 1:
      return abs(x);
    case 2:
      return sign(x) + x;
    case 3:
      return x.apply<FloorOp>() * 0.5 + x;
    case 4:
      return sqrt(positive());
    case 5:
      return positive().apply<RsqrtOp>();
    case 6:
      return exp(small());
    case 7:
      return small().apply<Expm1Op>();
    case 8:
      return positive().apply<LogOp>();
    case 9:
      return positive().apply<Log1pOp>();
    case 10:
      return x.apply<TanhOp>();
    case 11:
      return x.apply<SigmoidOp>();
    case 12:
      return x.apply<ErfOp>();
    case 13:
      return x.apply<SinOp>();
    case 14:
      return x.apply<CosOp>();
    case 15:
      return pow(positive(), power);
    case 16:
      return x * power;
    default:
      return x.apply<StopGradientOp>() * x;
    }
  });
}

Node Generator::binary(Node x) {
  int64_t kind = below(element.isInteger() ? 7 : 9), axis = -1;
  Node y = pickPartner(x, /*sameShape=*/false);
  if (x.getRank() > 1 && oneIn(6)) {
    axis = below(x.getRank() - 1);
    y = addArgument(
        ArrayRef(x.getShape()).slice(axis, 1 + below(x.getRank() - 1 - axis)));
  }
  if (oneIn(2))
    std::swap(x, y);
  return apply({x, y}, [&](Operands v) {
    switch (kind) {
    case 0:
    case 1:
      return v[0].apply<AddOp>(v[1], axis);
    case 2:
      return v[0].apply<SubOp>(v[1], axis);
    case 3:
    case 4:
      return v[0].apply<MulOp>(v[1], axis);
    case 5:
      return v[0].apply<MaximumOp>(v[1], axis);
    case 6:
      return v[0].apply<MinimumOp>(v[1], axis);
    case 7:
      return v[0].apply<DivOp>(abs(v[1]) + 0.5, axis);
    default:
      return (abs(v[0]) + 0.5).apply<PowOp>(v[1].apply<TanhOp>(), axis);
    }
  });
}

Node Generator::masked(Node x) {
  auto predicate = static_cast<Predicate>(below(6));
  int64_t kind = below(4);
  Node y = pickPartner(x, /*sameShape=*/false);
  return apply({x, y}, [&](Operands v) {
    Expr mask = v[0].getBuilder().make<CompareOp>(predicate, v[0], v[1]);
    switch (kind) {
    case 0:
      return select(mask, v[0], v[1] * 2.0);
    case 1:
      return select(mask & (v[0] > -1.0), v[0], 0.0);
    case 2:
      return select(mask.apply<NotOp>() | (v[1] > 1.0), v[1], v[0]);
    default:
      return castTo(mask, element) + v[0];
    }
  });
}

/// Often uses the result on its own operand, as a normalisation does.
Node Generator::reduce(Node x) {
  Shape axes = chooseAxes(x.getRank());
  bool isUsed = !oneIn(3) || recipe.isLarge, keep = isUsed || oneIn(2);
  int64_t kind = x.getType().getNumElements() == 0
                     ? 0
                     : below(element.isInteger() ? 3 : 5);
  return apply(x, [&](Operands v) {
    Expr reduced = kind == 0   ? sum(v[0], axes, keep)
                   : kind == 1 ? v[0].apply<ReduceMaxOp>(axes, keep)
                   : kind == 2 ? v[0].apply<ReduceMinOp>(axes, keep)
                               : v[0].apply<ReduceMeanOp>(axes, keep);
    return isUsed ? v[0] - reduced : reduced;
  });
}

/// Joins two neighbouring dimensions, splits one, or cuts two anew.
Node Generator::reshape(Node x) {
  Shape shape = x.getShape();
  if (shape.empty() || x.getRank() >= kMaxRank)
    return unary(x);
  int64_t dim = below(x.getRank());
  int64_t joined = dim + 1 < x.getRank() ? 1 + below(2) : 1;
  int64_t size = llvm::product_of(ArrayRef(shape).slice(dim, joined)),
          factor = choose<int64_t>({2, 3, 4, 8});
  bool splits = joined == 1 || oneIn(2);
  if (size % factor != 0)
    factor = 1;
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    SmallVector<Size> sizes = b.getSizes(v[0]);
    sizes[dim] = product(ArrayRef(sizes).slice(dim, joined));
    sizes.erase(sizes.begin() + dim + 1, sizes.begin() + dim + joined);
    if (splits) {
      sizes[dim] = sizes[dim] / factor;
      sizes.insert(sizes.begin() + dim + 1, factor);
    }
    return b.makeSized<ReshapeOp>(sizes, element, v[0]);
  });
}

Node Generator::rearrange(Node x) {
  Shape perm = shuffled(llvm::to_vector(llvm::seq(x.getRank())));
  bool canGrow =
      x.getRank() < kMaxRank && x.getType().getNumElements() < kMaxElements / 4;
  int64_t kind = canGrow && !recipe.isLarge ? below(6) : 0;
  int64_t axis = chooseAxis(x.getRank() + 1), count = 1 + below(4);
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    SmallVector<Size> sizes = b.getSizes(v[0]);
    if (kind == 3)
      return v[0].apply<ExpandDimsOp>(ArrayRef(axis));
    if (kind == 4) {
      sizes.insert(sizes.begin(), count);
      return b.makeSized<BroadcastToOp>(sizes, element, v[0]);
    }
    if (kind == 5 && !perm.empty())
      return v[0] +
             b.make<IotaOp>(v[0].getType(), b.getDynamicSizes(v[0]), perm[0]);
    return v[0].apply<TransposeOp>(perm);
  });
}

Node Generator::slice(Node x) {
  int64_t kind = x.getType().getNumElements() < kMaxElements / 4 ? below(4) : 0;
  if (x.getRank() == 0)
    return unary(x);
  int64_t dim = below(x.getRank()), size = x.getShape()[dim];
  Shape starts(x.getRank(), 0), stops(x.getRank(), INT64_MAX),
      steps(x.getRank(), 1);
  if (kind == 2) {
    Shape low = starts, high = starts;
    low[dim] = below(4);
    high[below(x.getRank())] = below(3);
    TypedAttr value = oneIn(2) ? known.getOneAttr(element) : TypedAttr();
    return apply(
        x, [&](Operands v) { return v[0].apply<PadOp>(low, high, value); });
  }
  if (kind == 3) {
    Shape shape = x.getShape();
    shape[dim] = below(6);
    Node y = oneIn(2) ? addArgument(shape) : pickPartner(x, /*sameShape=*/true);
    return apply({y, x}, [&](Operands v) {
      return v[0].getBuilder().make<ConcatOp>(ValueRange{v[0], v[1]}, dim);
    });
  }
  for (int64_t cut : {dim, below(x.getRank())}) {
    size = x.getShape()[cut];
    steps[cut] = choose<int64_t>({1, 1, 1, 2, 3, -1, -2});
    starts[cut] = below(size / 3 + 1);
    stops[cut] = oneIn(2) || size < 4 ? INT64_MAX : -1 - below(size / 3 + 1);
    if (steps[cut] < 0)
      std::tie(starts[cut], stops[cut]) =
          std::pair(stops[cut], starts[cut] ? starts[cut] - 1 : INT64_MIN);
  }
  return apply(
      x, [&](Operands v) { return v[0].apply<SliceOp>(starts, stops, steps); });
}

Node Generator::cast(Node x) {
  Type via =
      choose<Type>({known.getF16Type(), known.getBF16Type(), known.getF32Type(),
                    known.getF64Type(), chooseInteger(), chooseInteger()});
  if (!recipe.hasF64() && via.isF64())
    via = known.getF32Type();
  sample.hasExactDerivatives = false;
  return apply(
      x, [&](Operands v) { return castTo(castTo(v[0] * 3.0, via), element); });
}

} // namespace mlir::scull::fuzz
