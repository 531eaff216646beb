//===- ArithmeticSteps.cpp - Steps on bits, quotients and angles ----------===//

#include "Steps.h"

namespace mlir::scull::fuzz {

Node Generator::arithmetic(Node x) {
  int64_t kind = below(8);
  return kind < 2              ? division(x)
         : kind < 3            ? random(x)
         : kind < 4            ? multiplyAlong(x)
         : element.isInteger() ? bits(x)
                               : mathFunction(x);
}

Node Generator::division(Node x) {
  int64_t kind = below(element.isInteger() ? 5 : 4);
  bool isByNumber = oneIn(3);
  double number = choose({1.0, -1.0, 2.0, 7.0, -3.0});
  return apply({x, pickPartner(x, /*sameShape=*/false)}, [&](Operands v) {
    Expr y = isByNumber ? v[0].number(number)
                        : select(equal(v[1], 0.0), number, v[1]);
    switch (kind) {
    case 0:
      return v[0].apply<FloorDivideOp>(y) + v[0];
    case 1:
      return v[0].apply<TruncDivideOp>(y) + v[0];
    case 2:
      return v[0].apply<RemainderOp>(y);
    case 3:
      return v[0].apply<FmodOp>(y);
    default:
      return v[0].apply<QuotientOp>(v[1]);
    }
  });
}

Node Generator::bits(Node x) {
  int64_t kind = below(6);
  bool isRaw = oneIn(4);
  return apply({x, pickPartner(x, /*sameShape=*/false)}, [&](Operands v) {
    auto count = [&] { return isRaw ? v[1] : v[1] & v[1].number(7); };
    switch (kind) {
    case 0:
      return v[0] & v[1];
    case 1:
      return v[0] | v[1];
    case 2:
      return ~v[0];
    case 3:
      return v[0].apply<XorOp>(v[1]);
    case 4:
      return v[0].apply<ShiftLeftOp>(count());
    default:
      return v[0].apply<ShiftRightOp>(count());
    }
  });
}

Node Generator::mathFunction(Node x) {
  int64_t kind = below(14);
  // Most operands are moved into the function's domain, to keep results finite,
  // and so far in that their error bounds are too.
  bool isRaw = oneIn(25);
  Node y = kind == 12 ? pickPartner(x, /*sameShape=*/false) : x;
  return apply({x, y}, [&](Operands v) {
    Expr x = v[0];
    auto within = [&](double end) { return isRaw ? x : tanh(x) * end; };
    switch (kind) {
    case 0:
      return x.apply<CeilOp>() + x;
    case 1:
      return x.apply<TruncOp>() + x;
    case 2:
      return x.apply<RoundOp>() + x;
    case 3:
      return within(0.5).apply<TanOp>();
    case 4:
      return within(0.3).apply<AsinOp>();
    case 5:
      return within(0.3).apply<AcosOp>();
    case 6:
      return x.apply<AtanOp>();
    case 7:
      return within(3).apply<SinhOp>();
    case 8:
      return within(3).apply<CoshOp>();
    case 9:
      return x.apply<AsinhOp>();
    case 10:
      return (within(1) + 4.5).apply<AcoshOp>();
    case 11:
      return within(0.3).apply<AtanhOp>();
    case 12:
      return x.apply<Atan2Op>(v[1]);
    default:
      return select(x.apply<IsNaNOp>() | x.apply<IsInfOp>(), 1.0, x);
    }
  });
}

Node Generator::multiplyAlong(Node x) {
  Shape axes = chooseAxes(x.getRank());
  int64_t length = 1;
  for (int64_t axis : axes)
    length *= x.getShape()[wrapAxis(axis, x.getRank())];
  // Each derivative after the first multiplies the work by the length.
  if (!element.isInteger() &&
      (length > 64 || x.getType().getNumElements() * length > kMaxElements))
    return reduce(x);
  return apply(x, [&](Operands v) {
    Expr factors =
        element.isInteger() ? v[0] | v[0].number(1) : tanh(v[0]) * 0.5 + 1.0;
    return v[0] - factors.apply<ReduceProdOp>(axes, true);
  });
}

Node Generator::random(Node x) {
  auto seed = static_cast<double>(below(1000));
  Type seedType = chooseInteger();
  FloatAttr p = known.getF64FloatAttr(choose({0.0, 0.1, 0.1, 0.5, 0.5, 1.0}));
  BoolAttr isTest = known.getBoolAttr(oneIn(8));
  StringAttr mode =
      known.getStringAttr(oneIn(3) ? "downgrade_in_infer" : "upscale_in_train");
  DenseI64ArrayAttr axes =
      oneIn(3) ? known.getDenseI64ArrayAttr(chooseAxes(x.getRank())) : nullptr;
  return apply(x, [&](Operands v) {
    ExprBuilder &b = v[0].getBuilder();
    Expr key = b.number(seed, seedType);
    if (element.isInteger())
      return v[0] + b.makeSized<RandomBitsOp>(b.getSizes(v[0]), element, key);
    return v[0].apply<DropoutOp>(key, p, isTest, mode, axes);
  });
}

} // namespace mlir::scull::fuzz
