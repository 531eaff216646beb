//===- Math.cpp - The math ops that targets lack --------------------------===//

#include "../ExpandMath/Lanes.h"
#include "../ExpandMath/Polynomials.h"
#include "../ScullToLinalg/Scalars.h"
#include "Steps.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using lanes::Lanes;

/// Adds to `elements` the element of each value of `ops`, which have rank 0.
static void buildElements(ImplicitLocOpBuilder &b, Block &ops,
                          IRMapping &elements) {
  for (Operation &op : ops) {
    Value result = op.getResult(0);
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return elements.lookup(operand);
    });
    if (auto composite = dyn_cast<DecomposableOpInterface>(op)) {
      Block parts;
      ExprBuilder builder(b.getLoc(), b.getContext());
      builder.setInsertionPointToEnd(&parts);
      Value last = composite.decompose(builder).front();
      buildElements(b, parts, elements);
      elements.map(result, elements.lookup(last));
    } else if (std::optional<double> number = matchUniformNumber(result)) {
      elements.map(result, arith::ConstantOp::create(
                               b, b.getFloatAttr(getElementTypeOrSelf(result),
                                                 *number)));
    } else {
      elements.map(result, buildScalarOp(b, &op, operands));
    }
  }
}

/// The function that `Op` of the scull dialect is, by its own definition.
template <typename Op>
static Lanes computeAs(Lanes x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Block ops;
  Value tensor = ops.addArgument(RankedTensorType::get({}, x.getElementType()),
                                 b.getLoc());
  ImplicitLocOpBuilder builder(b.getLoc(), b.getContext());
  builder.setInsertionPointToEnd(&ops);
  Value result = Op::create(builder, tensor);
  IRMapping elements;
  elements.map(tensor, x.value);
  buildElements(b, ops, elements);
  return {&b, elements.lookup(result)};
}

static Lanes power(Lanes x, auto y) { return x.apply<math::PowFOp>(y); }
static Lanes floor(Lanes x) { return x.build<math::FloorOp>(x.value); }

/// Exact at the powers of the base.
static Lanes logarithm(Lanes x, double base) {
  Lanes near = x.build<math::LogOp>(x.value) * (1 / std::log(base));
  Lanes whole = floor(near + 0.5);
  // A subnormal power may be far from the true one.
  Lanes isNear = abs(near - whole) < x.pick(0x1p-15, 0x1p-41);
  return select(isNear & power(x.like(base), whole).equals(x), whole, near);
}

static Lanes cubeRoot(Lanes x) {
  Lanes size = abs(x), near = power(size, 1.0 / 3);
  // A step of Newton's makes up for the rounding of the exponent.
  Lanes better = fma(size / near / near - near, 1.0 / 3, near);
  return copySign(select(better.equals(better), better, near), x);
}

static Lanes erfc(Lanes x) {
  using namespace polynomials;
  Lanes a = atMost(abs(x), x.pick(10.5, 28.0)), square = a * a;
  Lanes scaled = evaluate((a - 3) / (a + 3), kErfc32, kErfc64) / fma(a, 2, 1);
  Lanes lost = fma(a, a, -square);
  Lanes tail =
      fma(-lost, scaled, scaled) * x.build<math::ExpOp>((-square).value);
  return select(x < 0, x.like(2) - tail, tail);
}

static Lanes roundHalfAway(Lanes x) {
  Lanes whole = floor(abs(x));
  return copySign(select(abs(x) - whole < 0.5, whole, whole + 1), x);
}

static Lanes computeReal(Operation *op, Lanes x) {
  return TypeSwitch<Operation *, Lanes>(op)
      .Case([&](math::AcosOp) { return computeAs<AcosOp>(x); })
      .Case([&](math::AcoshOp) { return computeAs<AcoshOp>(x); })
      .Case([&](math::AsinOp) { return computeAs<AsinOp>(x); })
      .Case([&](math::AsinhOp) { return computeAs<AsinhOp>(x); })
      .Case([&](math::AtanOp) { return computeAs<AtanOp>(x); })
      .Case([&](math::AtanhOp) { return computeAs<AtanhOp>(x); })
      .Case([&](math::CeilOp) { return computeAs<CeilOp>(x); })
      .Case([&](math::CoshOp) { return computeAs<CoshOp>(x); })
      .Case([&](math::RoundEvenOp) { return computeAs<RoundOp>(x); })
      .Case([&](math::RsqrtOp) { return computeAs<RsqrtOp>(x); })
      .Case([&](math::SinhOp) { return computeAs<SinhOp>(x); })
      .Case([&](math::TanOp) { return computeAs<TanOp>(x); })
      .Case([&](math::TruncOp) { return computeAs<TruncOp>(x); })
      .Case([&](math::CbrtOp) { return cubeRoot(x); })
      .Case([&](math::ErfcOp) { return erfc(x); })
      .Case([&](math::Exp2Op) { return power(x.like(2), x); })
      .Case([&](math::Log2Op) { return logarithm(x, 2); })
      .Case([&](math::Log10Op) { return logarithm(x, 10); })
      .Case([&](math::RoundOp) { return roundHalfAway(x); });
}

/// A negative power is 1 over the positive one, rounded toward 0.
static Lanes raise(Lanes x, Lanes exponent, unsigned width) {
  Lanes result = x.like(1), factor = x;
  for (unsigned bit = 0; bit + 1 < width; ++bit, factor = factor * factor)
    result = select(((exponent >> bit) & 1).equals(1), result * factor, result);
  Lanes isNegative = exponent.compare(Lanes::F::OLT, Lanes::I::slt, 0);
  Lanes inverse = select(x.equals(1) | x.equals(-1), result, 0);
  return select(isNegative, inverse, result);
}

/// `x` has 64 bits.
static Lanes countOnes(Lanes x) {
  constexpr int64_t kBytes = 0x0101010101010101;
  x = x - ((x >> 1) & (0x55 * kBytes));
  x = (x & (0x33 * kBytes)) + ((x >> 2) & (0x33 * kBytes));
  return ((x + (x >> 4)) & (0x0f * kBytes)) * kBytes >> 56;
}

static Lanes computeInteger(Operation *op, Lanes x) {
  ImplicitLocOpBuilder &b = *x.builder;
  Type type = x.getElementType(), wide = b.getI64Type();
  unsigned width = type.isIndex() ? 64 : x.getWidth();
  if (auto integerPower = dyn_cast<math::IPowIOp>(op))
    return raise(x, {&b, integerPower.getRhs()}, width);
  if (isa<math::CountTrailingZerosOp>(op))
    x = (x ^ -1) & (x - 1);
  if (isa<math::CountLeadingZerosOp>(op)) {
    for (unsigned shift = 1; shift < width; shift *= 2)
      x = x | (x >> shift);
    x = x ^ -1;
  }
  if (type.isIndex())
    return countOnes(x.convert<arith::IndexCastOp>(wide))
        .convert<arith::IndexCastOp>(type);
  return type == wide ? countOnes(x)
                      : countOnes(x.convert<arith::ExtUIOp>(wide))
                            .convert<arith::TruncIOp>(type);
}

bool legalize::isRareMath(Operation *op) {
  // Upstream folds only a rounding that is exact, and the XPU has no f64.
  if (auto rounding = dyn_cast<arith::TruncFOp>(op))
    return isa<FloatType>(rounding.getType()) && !rounding.getRoundingmode() &&
           matchPattern(rounding.getIn(), m_Constant());
  return isa<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp,
             math::AtanOp, math::AtanhOp, math::CbrtOp, math::CeilOp,
             math::ClampFOp, math::CoshOp, math::CountLeadingZerosOp,
             math::CountTrailingZerosOp, math::CtPopOp, math::ErfcOp,
             math::Exp2Op, math::IPowIOp, math::Log10Op, math::Log2Op,
             math::RoundEvenOp, math::RoundOp, math::RsqrtOp, math::SinhOp,
             math::TanOp, math::TruncOp>(op) &&
         op->getResult(0).getType().isIntOrIndexOrFloat();
}

void legalize::expandRareMath(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Lanes x = {&b, op->getOperand(0)}, result = x;
  Type type = op->getResult(0).getType();
  if (FloatAttr number;
      isa<arith::TruncFOp>(op) && matchPattern(x.value, m_Constant(&number)))
    result.value = arith::ConstantOp::create(
        b, b.getFloatAttr(type, number.getValueAsDouble()));
  else if (auto clamp = dyn_cast<math::ClampFOp>(op))
    result = x.apply<arith::MinimumFOp>(Lanes{&b, clamp.getMax()})
                 .apply<arith::MaximumFOp>(Lanes{&b, clamp.getMin()});
  else if (!x.isFloat())
    result = computeInteger(op, x);
  else if (x.getWidth() >= 32)
    result = computeReal(op, x);
  else
    result = computeReal(op, x.convert<arith::ExtFOp>(b.getF32Type()))
                 .convert<arith::TruncFOp>(type);
  op->getResult(0).replaceAllUsesWith(result.value);
  op->erase();
}
