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

static Value number(ImplicitLocOpBuilder &b, double value) {
  return arith::ConstantOp::create(b, b.getF64FloatAttr(value));
}

/// So many last places of `type`, for a number whose magnitude is `size`.
static Value getPlaces(ImplicitLocOpBuilder &b, double count, Value size,
                       Type type) {
  int digits = static_cast<int>(cast<FloatType>(type).getFPMantissaWidth());
  return arith::MulFOp::create(b, size,
                               number(b, std::ldexp(count, 1 - digits)));
}

/// Targets compute 16-bit floats in f32, and round once.
static Type getComputed(Type type) {
  return type.isF64() ? type : Float32Type::get(type.getContext());
}

/// Moves `value` by up to `scale`. Both are f64. What is not finite stays as it
/// is.
static Value perturb(ImplicitLocOpBuilder &b, Value value, Value scale,
                     Type type) {
  Value noise = Host::call(b, "noise", {}, b.getF64Type());
  noise = arith::MulFOp::create(b, noise, scale);
  Value moved = arith::AddFOp::create(b, value, noise);
  Value moves = arith::AndIOp::create(
      b, math::IsFiniteOp::create(b, noise),
      arith::CmpFOp::create(b, arith::CmpFPredicate::ONE, noise, number(b, 0)));
  return convert(b, arith::SelectOp::create(b, moves, moved, value), type);
}

static Operation *computeWide(Operation *op) {
  Type type = op->getResult(0).getType(), wide = getComputed(type);
  if (type == wide)
    return op;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return operand.getType() == type ? convert(b, operand, wide) : operand;
  });
  Operation *computed = clone(b, op, wide, operands);
  op->getResult(0).replaceAllUsesWith(convert(b, computed->getResult(0), type));
  op->erase();
  return computed;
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
  Value moved =
      perturb(b, wide, getPlaces(b, kFunctionNoise, scale, result.getType()),
              result.getType());
  for (OpOperand *use : uses)
    use->set(moved);
}

/// Sums in f64 beside the output, and sums the magnitudes. A third sum has what
/// an f64 loses, or for 16 bits what the products lose, which a target may
/// keep.
static void widenSum(linalg::GenericOp op, unsigned output, Value term) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value target = op.getOutputs()[output];
  Type type = term.getType(), f64 = b.getF64Type();
  Operation *product = term.getDefiningOp<arith::MulFOp>();
  bool isNarrow = type != getComputed(type);
  SmallVector<Value> parts(type == f64 || isNarrow ? 3 : 2);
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
  if (isNarrow) {
    Value exact = product ? real.mul(convert(b, product->getOperand(0), f64),
                                     convert(b, product->getOperand(1), f64))
                          : term;
    next.push_back(real.add(old[2], real.sub(exact, term)));
  }
  yield->insertOperands(yield->getNumOperands(), next);

  b.setInsertionPointAfter(op);
  map(parts, target, [&](ImplicitLocOpBuilder &body, ValueRange elements) {
    Value total = elements[0];
    if (type == f64)
      total = arith::SelectOp::create(
          body, math::IsFiniteOp::create(body, total),
          arith::AddFOp::create(body, total, elements[2]), total);
    Value scale = getPlaces(body, kSumNoise, elements[1], getComputed(type));
    if (isNarrow) {
      // A target may also round the sum before it adds what the output held.
      ArithBuilder real(body, body.getLoc());
      Value start = convert(body, elements.back(), f64);
      Value rounding = arith::SelectOp::create(
          body,
          arith::CmpFOp::create(body, arith::CmpFPredicate::OEQ, start,
                                number(body, 0)),
          number(body, 0),
          getPlaces(body, 0.5,
                    math::AbsFOp::create(body, real.sub(total, start)), type));
      scale = real.add(scale, rounding);
      Value keepsProducts = arith::CmpFOp::create(
          body, arith::CmpFPredicate::OGT, Host::call(body, "noise", {}, f64),
          number(body, 0));
      total = real.select(
          real._and(keepsProducts, math::IsFiniteOp::create(body, elements[2])),
          real.add(total, elements[2]), total);
    }
    return perturb(body, total, scale, type);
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

void plain::addNoise(ModuleOp module) {
  module.walk([](Operation *op) {
    if (isInexact(op) && isa<FloatType>(op->getResult(0).getType()))
      perturbResult(computeWide(op));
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
}
