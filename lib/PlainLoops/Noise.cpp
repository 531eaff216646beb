//===- Noise.cpp - How far a correct target may be off --------------------===//
//
// Targets differ only in the order of their sums and in their functions. Each
// is computed here as well as it can be, and then moved by a few roundings. How
// far the results move shows how far those of a target may.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Phase.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plain;

/// In units of the last place of 1. That of a sum is relative to the sum of its
/// terms' magnitudes.
constexpr double kFunctionNoise = 4, kSumNoise = 8;
/// Targets sum 16-bit floats in f32, so only the terms' own roundings count.
constexpr double kNarrowSumNoise = 0.25;

static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  return convertScalarToDtype(b, b.getLoc(), value, type, false);
}

static Value number(ImplicitLocOpBuilder &b, double value) {
  return arith::ConstantOp::create(b, b.getF64FloatAttr(value));
}

/// `value` and `scale` are f64. What is not finite stays as it is.
static Value perturb(ImplicitLocOpBuilder &b, Value value, Value scale,
                     double units, Type type) {
  int digits = static_cast<int>(cast<FloatType>(type).getFPMantissaWidth());
  Value noise = Host::call(b, "noise", {}, b.getF64Type());
  noise =
      arith::MulFOp::create(b, noise, number(b, std::ldexp(units, 1 - digits)));
  noise = arith::MulFOp::create(b, noise, scale);
  Value moved = arith::AddFOp::create(b, value, noise);
  Value moves = arith::AndIOp::create(
      b, math::IsFiniteOp::create(b, noise),
      arith::CmpFOp::create(b, arith::CmpFPredicate::ONE, noise, number(b, 0)));
  return convert(b, arith::SelectOp::create(b, moves, moved, value), type);
}

static void perturbResult(Operation *op) {
  Value result = op->getResult(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  ImplicitLocOpBuilder b(op->getLoc(), op->getNextNode());
  Value wide = convert(b, result, b.getF64Type());
  // The last place of a subnormal is that of the least normal number.
  APFloat least = APFloat::getSmallestNormalized(
      cast<FloatType>(result.getType()).getFloatSemantics());
  Value scale = arith::MaximumFOp::create(b, math::AbsFOp::create(b, wide),
                                          number(b, least.convertToDouble()));
  Value moved = perturb(b, wide, scale, kFunctionNoise, result.getType());
  for (OpOperand *use : uses)
    use->set(moved);
}

/// Sums in f64 beside the output, with the magnitudes and what an f64 loses.
static void widenSum(linalg::GenericOp op, unsigned output, Value term) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value target = op.getOutputs()[output];
  Type type = term.getType(), f64 = b.getF64Type();
  SmallVector<Value> parts(type == f64 ? 3 : 2);
  for (Value &part : parts)
    part = memref::AllocOp::create(
        b, memref::getMixedSizes(b, b.getLoc(), target), f64);
  auto map = [&](ValueRange inputs, ValueRange outputs, auto compute) {
    size_t rank = cast<MemRefType>(target.getType()).getRank();
    linalg::GenericOp::create(
        b, inputs, outputs,
        SmallVector<AffineMap>(parts.size() + 1,
                               b.getMultiDimIdentityMap(rank)),
        SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
        [&](OpBuilder &nested, Location loc, ValueRange elements) {
          ImplicitLocOpBuilder body(loc, nested);
          linalg::YieldOp::create(body, compute(body, elements));
        });
  };
  map(target, parts, [&](ImplicitLocOpBuilder &body, ValueRange elements) {
    Value start = convert(body, elements[0], f64);
    SmallVector<Value> first = {start, math::AbsFOp::create(body, start)};
    first.resize(parts.size(), number(body, 0));
    return first;
  });

  Operation *yield = op.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  // The old output is now only passed on.
  yield->setOperand(output, op.getRegionOutputArgs()[output]);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.append(parts.size(), AffineMap(maps[op.getNumDpsInputs() + output]));
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  op.getOutputsMutable().append(parts);
  auto old = llvm::map_to_vector(parts, [&](Value) -> Value {
    return op.getBody()->addArgument(f64, b.getLoc());
  });
  ArithBuilder real(b, b.getLoc());
  term = convert(b, term, f64);
  Value sum = real.add(old[0], term);
  SmallVector<Value> next = {sum,
                             real.add(old[1], math::AbsFOp::create(b, term))};
  if (type == f64) {
    Value added = real.sub(sum, old[0]);
    Value lost = real.sub(old[0], real.sub(sum, added));
    next.push_back(real.add(old[2], real.add(lost, real.sub(term, added))));
  }
  yield->insertOperands(yield->getNumOperands(), next);

  b.setInsertionPointAfter(op);
  map(parts, target, [&](ImplicitLocOpBuilder &body, ValueRange elements) {
    Value total = elements[0];
    if (type == f64)
      total = arith::SelectOp::create(
          body, math::IsFiniteOp::create(body, total),
          arith::AddFOp::create(body, total, elements[2]), total);
    return perturb(
        body, total, elements[1],
        type.getIntOrFloatBitWidth() < 32 ? kNarrowSumNoise : kSumNoise, type);
  });
  for (Value part : parts)
    memref::DeallocOp::create(b, part);
}

bool plain::isInexact(Operation *op) {
  return plan::isMathFunction(*op) &&
         isa<FloatType>(getElementTypeOrSelf(op->getResult(0))) &&
         !isa<math::CeilOp, math::ClampFOp, math::RoundEvenOp, math::RoundOp,
              math::SincosOp, math::TruncOp>(op);
}

/// LLVM takes a rounding mode for a promise about the thread, and the C library
/// lacks the conversions from f64 to 16 bits.
static void roundOnHost(arith::TruncFOp op) {
  std::optional<arith::RoundingMode> mode = op.getRoundingmode();
  auto type = dyn_cast<FloatType>(op.getType());
  if (!type || (!mode && (type.isF32() || op.getIn().getType().isF32())))
    return;
  constexpr std::array kModes = {
      APFloat::rmNearestTiesToEven, APFloat::rmTowardNegative,
      APFloat::rmTowardPositive, APFloat::rmTowardZero,
      APFloat::rmNearestTiesToAway};
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> arguments = {
      convert(b, op.getIn(), b.getF64Type()),
      Size(APFloat::SemanticsToEnum(type.getFloatSemantics())).toValue(b),
      Size(static_cast<int64_t>(kModes[mode ? static_cast<size_t>(*mode) : 0]))
          .toValue(b)};
  Value rounded = Host::call(b, "round", arguments, b.getF64Type());
  op.replaceAllUsesWith(convert(b, convert(b, rounded, b.getF32Type()), type));
  op.erase();
}

/// Upstream multiplies, and so loses more the larger the exponent is.
static void raiseInF64(math::FPowIOp op) {
  if (!isa<FloatType>(op.getType()))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value x = convert(b, op.getLhs(), b.getF64Type());
  Value n = convert(b, op.getRhs(), b.getI64Type());
  Value power = math::PowFOp::create(b, math::AbsFOp::create(b, x),
                                     convert(b, n, b.getF64Type()));
  Value isOdd = arith::TruncIOp::create(b, b.getI1Type(), n);
  power = arith::SelectOp::create(b, isOdd,
                                  math::CopySignOp::create(b, power, x), power);
  op.replaceAllUsesWith(convert(b, power, op.getType()));
  op.erase();
}

void plain::addNoise(ModuleOp module) {
  module.walk([](Operation *op) {
    if (isInexact(op) && isa<FloatType>(op->getResult(0).getType()))
      perturbResult(op);
  });
  module.walk([](linalg::GenericOp op) {
    for (unsigned output : llvm::seq<unsigned>(op.getNumDpsInits())) {
      FailureOr<plan::Update> update = plan::matchUpdate(op, output);
      if (failed(update) ||
          op.getMatchingIndexingMap(op.getDpsInitOperand(output))
              .isPermutation())
        continue;
      if (update->combiner == plan::Combiner::addf)
        widenSum(op, output, update->element);
      else if (update->combiner == plan::Combiner::mulf)
        perturbResult(
            op.getBody()->getTerminator()->getOperand(output).getDefiningOp());
    }
  });
  module.walk(raiseInF64);
  module.walk(roundOnHost);
}
