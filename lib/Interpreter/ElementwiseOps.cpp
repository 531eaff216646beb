//===- ElementwiseOps.cpp - The reference for element-wise ops ------------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

/// Computes one element from one of each operand.
using Formula = std::function<Element(ArrayRef<Element>)>;

template <typename Float>
static double binade(double x) {
  if (std::abs(x) < std::numeric_limits<Float>::min())
    return 0;
  return std::isfinite(x) ? std::exp2(std::logb(x)) : INFINITY;
}

static Real residue(Real x, Real y) {
  auto whole = [](double a, double b) { return std::trunc(a / b); };
  Real rest =
      apply([](double a, double b) { return std::fmod(a, b); }, x, y, 0);
  // Between two multiples of y it passes through every value.
  if (apply(whole, x, y, 0).bound > 0 && x.bound + y.bound > 0)
    rest.bound = INFINITY;
  return rest;
}

static Real atan2(Real x, Real y) {
  return apply([](double a, double b) { return std::atan2(a, b); }, x, y,
               kFunctionRoundings);
}

static Real copysign(Real x, Real y) {
  Truth isNegative = {std::signbit(y.value),
                      y.bound == 0 || y.bound < std::abs(y.value)};
  return select(isNegative, -abs(x), abs(x));
}

static Formula getRealFormula(Operation *op, ElementType type) {
  auto unary = [&](Real (*function)(Real)) -> Formula {
    return [=](ArrayRef<Element> x) {
      return function(toReal(x[0], type)).toElement();
    };
  };
  auto binary = [&](Real (*function)(Real, Real)) -> Formula {
    return [=](ArrayRef<Element> x) {
      return function(toReal(x[0], type), toReal(x[1], type)).toElement();
    };
  };
  auto monotonic = [&](double (*function)(double),
                       double roundings = kFunctionRoundings) -> Formula {
    return [=](ArrayRef<Element> x) {
      return apply(function, toReal(x[0], type), roundings).toElement();
    };
  };
  auto wave = [&](double (*function)(double)) -> Formula {
    return [=](ArrayRef<Element> x) {
      return applyWave(function, toReal(x[0], type)).toElement();
    };
  };
  return TypeSwitch<Operation *, Formula>(op)
      .Case([&](AddOp) { return binary(operator+); })
      .Case([&](SubOp) { return binary(operator-); })
      .Case([&](MulOp) { return binary(operator*); })
      .Case([&](DivOp) { return binary(operator/); })
      .Case([&](PowOp) { return binary(pow); })
      .Case([&](MaximumOp) { return binary(maximum); })
      .Case([&](MinimumOp) { return binary(minimum); })
      .Case([&](ResidueOp) { return binary(residue); })
      .Case([&](Atan2Op) { return binary(atan2); })
      .Case([&](NegOp) { return unary(operator-); })
      .Case([&](AbsOp) { return unary(abs); })
      .Case([&](SignOp) { return unary(sign); })
      .Case([&](FloorOp) { return monotonic(std::floor, 0); })
      .Case([&](BinadeOp) {
        return monotonic(
            type == ElementType::F64 ? binade<double> : binade<float>, 0);
      })
      .Case([&](SqrtOp) { return monotonic(std::sqrt, 1); })
      .Case([&](RsqrtOp) {
        return monotonic([](double x) { return 1 / std::sqrt(x); }, 3);
      })
      .Case([&](ExpOp) { return unary(exp); })
      .Case([&](Expm1Op) { return unary(expm1); })
      .Case([&](Log2Op) { return monotonic(std::log2); })
      .Case([&](Log10Op) { return monotonic(std::log10); })
      .Case([&](CopySignOp) { return binary(copysign); })
      .Case([&](LogOp) { return unary(log); })
      .Case([&](Log1pOp) { return monotonic(std::log1p); })
      .Case([&](TanhOp) { return unary(tanh); })
      .Case([&](ErfOp) { return unary(erf); })
      .Case([&](SigmoidOp) { return unary(sigmoid); })
      .Case([&](SinOp) { return wave(std::sin); })
      .Case([&](CosOp) { return wave(std::cos); })
      .Default(Formula());
}

static uint64_t divide(int64_t x, int64_t y, ElementType type) {
  if (y == 0)
    return x;
  if (isUnsigned(type))
    return static_cast<uint64_t>(x) / static_cast<uint64_t>(y);
  return y == -1 ? -static_cast<uint64_t>(x) : x / y;
}

static uint64_t shift(bool toLeft, int64_t x, uint64_t count,
                      ElementType type) {
  bool fillsWithOnes = !toLeft && isLess(x, 0, type);
  if (count >= getInfo(type).dlpack.bits)
    return fillsWithOnes ? UINT64_MAX : 0;
  auto bits = static_cast<uint64_t>(x);
  return toLeft ? bits << count : fillsWithOnes ? x >> count : bits >> count;
}

static Formula getIntegerFormula(Operation *op, ElementType type) {
  auto formula = [&](auto function) -> Formula {
    return [=](ArrayRef<Element> x) {
      return makeInteger(function(x.front().integer, x.back().integer), type,
                         x.front().bound + x.back().bound);
    };
  };
  // An operand that is surely `decisive` settles the result alone.
  auto logical = [](int64_t decisive) -> Formula {
    return [=](ArrayRef<Element> x) {
      for (Element operand : x)
        if (operand.integer == decisive && !operand.isUndecided())
          return operand;
      return Element{{.integer = x[x[0].integer != decisive].integer},
                     x[0].bound + x[1].bound};
    };
  };
  bool isMask = type == ElementType::I1;
  using I = int64_t;
  using U = uint64_t;
  return TypeSwitch<Operation *, Formula>(op)
      .Case([&](AddOp) { return formula([](I x, I y) { return U(x) + y; }); })
      .Case([&](SubOp) { return formula([](I x, I y) { return U(x) - y; }); })
      .Case([&](MulOp) { return formula([](I x, I y) { return U(x) * y; }); })
      .Case([&](NegOp) { return formula([](I x, I) { return -U(x); }); })
      .Case([&](NotOp) { return formula([](I x, I) { return ~U(x); }); })
      .Case([&](XorOp) { return formula(std::bit_xor<U>()); })
      .Case([&](AndOp) {
        return isMask ? logical(0) : formula(std::bit_and<U>());
      })
      .Case(
          [&](OrOp) { return isMask ? logical(1) : formula(std::bit_or<U>()); })
      .Case([&](QuotientOp) {
        return formula([=](I x, I y) { return divide(x, y, type); });
      })
      .Case<ShiftLeftOp, ShiftRightOp>([&](Operation *op) {
        return formula([=, toLeft = isa<ShiftLeftOp>(op)](I x, I y) {
          return shift(toLeft, x, y, type);
        });
      })
      .Case<MaximumOp, MinimumOp>([&](Operation *op) {
        return [=, larger = isa<MaximumOp>(op)](ArrayRef<Element> x) {
          return pickInteger(larger, x[0], x[1], type);
        };
      })
      .Case([&](AbsOp) {
        return formula(
            [=](I x, I) { return isLess(x, 0, type) ? -U(x) : U(x); });
      })
      .Case([&](SignOp) {
        return formula(
            [=](I x, I) { return isLess(x, 0, type) ? -U(1) : U(x != 0); });
      })
      .Default(Formula());
}

static Element compareElements(Predicate predicate, Element x, Element y,
                               ElementType type) {
  if (predicate == Predicate::gt || predicate == Predicate::ge)
    std::swap(x, y);
  bool isDecided = x.bound + y.bound == 0;
  Truth less = {isLess(x.integer, y.integer, type), isDecided};
  Truth same = {x.integer == y.integer, isDecided};
  if (isFloat(type)) {
    less = toReal(x, type) < toReal(y, type);
    same = equal(toReal(x, type), toReal(y, type));
  }
  bool value = predicate == Predicate::eq   ? same.value
               : predicate == Predicate::ne ? !same.value
               : predicate == Predicate::lt || predicate == Predicate::gt
                   ? less.value
                   : less.value || same.value;
  return Truth{value, same.isDecided}.toElement();
}

static Element selectElement(ArrayRef<Element> x, ElementType type) {
  Truth mask = {x[0].integer != 0, !x[0].isUndecided()};
  if (isFloat(type))
    return select(mask, toReal(x[1], type), toReal(x[2], type)).toElement();
  Element taken = x[mask.value ? 1 : 2];
  if (!mask.isDecided)
    taken.bound =
        x[1].integer == x[2].integer ? x[1].bound + x[2].bound : INFINITY;
  return taken;
}

static int64_t saturate(double value, ElementType type) {
  if (std::isnan(value))
    return 0;
  if (value <= toDouble(getLowest(type), type))
    return getLowest(type);
  if (value >= toDouble(getHighest(type), type))
    return getHighest(type);
  return value < 0 ? static_cast<int64_t>(value)
                   : static_cast<int64_t>(static_cast<uint64_t>(value));
}

/// A large integer as a double that rounds to a narrower float as it would.
static double roundToOdd(int64_t x, ElementType type) {
  constexpr uint64_t kLost = 0x7ff;
  auto bits = static_cast<uint64_t>(x);
  return toDouble(
      static_cast<int64_t>((bits | ((bits & kLost) + kLost)) & ~kLost), type);
}

static Element castElement(Element x, ElementType from, ElementType to) {
  if (from == ElementType::F16 || from == ElementType::BF16)
    x = roundToStorage(toReal(x, from), from).toElement();
  if (to == ElementType::I1)
    return compareElements(Predicate::ne, x, makeInteger(0, to), from);
  if (!isFloat(from) && !isFloat(to))
    return makeInteger(x.integer, to, x.bound);
  if (!isFloat(to)) {
    bool isDecided = !x.isUndecided() && saturate(x.real - x.bound, to) ==
                                             saturate(x.real + x.bound, to);
    return makeInteger(saturate(x.real, to), to, isDecided ? 0 : INFINITY);
  }
  Real real = toReal(x, from);
  if (!isFloat(from)) {
    real.value = toDouble(x.integer, from);
    if (from == ElementType::I1 && x.isUndecided())
      real.bound = 1;
    else if (std::abs(real.value) >= 0x1p53 && to != ElementType::F64)
      real.value = roundToOdd(x.integer, from);
    else if (std::abs(real.value) > 0x1p53)
      real.bound += std::abs(real.value) * 0x1p-52;
  }
  return roundToStorage(real, to).toElement();
}

static Results evaluatePointwise(const Evaluator &evaluator) {
  Operation *op = evaluator.op;
  ElementType type = toSpec(op->getOperands().back().getType()).element;
  Formula formula =
      TypeSwitch<Operation *, Formula>(op)
          .Case<RetypeOp, StopGradientOp>([](Operation *) {
            return [](ArrayRef<Element> x) { return x[0]; };
          })
          .Case([&](SelectOp) {
            return [=](ArrayRef<Element> x) { return selectElement(x, type); };
          })
          .Case([&](CompareOp op) {
            return [=, predicate = op.getPredicate()](ArrayRef<Element> x) {
              return compareElements(predicate, x[0], x[1], type);
            };
          })
          .Case([&](CastOp op) {
            return [=, to = toSpec(op.getType()).element](ArrayRef<Element> x) {
              return castElement(x[0], type, to);
            };
          })
          .Default(isFloat(type) ? getRealFormula(op, type)
                                 : getIntegerFormula(op, type));
  if (!formula)
    return {};
  int64_t axis = getPlacementAxis(op);
  return {evaluator.generate([&](Index index) {
    SmallVector<Element, 3> operands;
    for (Value operand : op->getOperands())
      operands.push_back(evaluator.get(operand, index, axis));
    return formula(operands);
  })};
}

static Array addDoubleGrad(const Evaluator &e, AddDoubleGradOp op) {
  ElementType type = toSpec(op.getType()).element;
  return e.generate([&](Index index) {
    SmallVector<Element, 2> terms;
    for (Value operand : {op.getDdx(), op.getDdy()})
      if (operand)
        terms.push_back(e.get(operand, index, op.getAxis()));
    if (terms.size() < 2)
      return terms.empty() ? makeInteger(0, type) : terms[0];
    if (isFloat(type))
      return (toReal(terms[0], type) + toReal(terms[1], type)).toElement();
    return makeInteger(uint64_t(terms[0].integer) + terms[1].integer, type,
                       terms[0].bound + terms[1].bound);
  });
}

static Array clip(const Evaluator &e, ClipOp op) {
  ElementType type = e.getResultSpec().element;
  return e.generate([&](Index index) {
    Element x = e.get(op.getX(), index);
    auto limit = [&](Value bound, bool isLower) {
      if (!bound)
        return;
      Element y = e.get(bound, index);
      if (isFloat(type))
        x = (isLower ? maximum : minimum)(toReal(x, type), toReal(y, type))
                .toElement();
      else
        x = pickInteger(/*larger=*/isLower, x, y, type);
    };
    limit(op.getMin(), /*isLower=*/true);
    limit(op.getMax(), /*isLower=*/false);
    return x;
  });
}

Results evaluateElementwise(const Evaluator &e) {
  if (e.op->hasTrait<Pointwise>())
    return evaluatePointwise(e);
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](AddGradOp op) -> Results {
        const Array &dout = e[op.getDout()];
        return {e.sumTo(dout, op.getAxis(), 0), e.sumTo(dout, op.getAxis(), 1)};
      })
      .Case([&](AddDoubleGradOp op) { return Results{addDoubleGrad(e, op)}; })
      .Case([&](ClipOp op) { return Results{clip(e, op)}; })
      .Default(Results());
}

} // namespace mlir::scull::reference
