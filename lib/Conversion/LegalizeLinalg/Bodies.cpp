//===- Bodies.cpp - Branches, reads and assertions in a body --------------===//

#include "Generics.h"
#include "Steps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AffineExprVisitor.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Scull/IR/Scull.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::legalize;
using namespace mlir::scull::plan;

constexpr int64_t kMostUnrolledSteps = 256;

static Value negate(ImplicitLocOpBuilder &b, Value mask) {
  return b.createOrFold<arith::XOrIOp>(mask,
                                       arith::ConstantIntOp::create(b, 1, 1));
}

/// Nothing that a body may do traps: reads are masked, and divisors guarded.
static void speculate(scf::IfOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value condition = op.getCondition();
  for (auto [region, isSkipped] : llvm::zip_equal(
           op->getRegions(), std::array{negate(b, condition), condition}))
    for (Operation &inner : llvm::make_early_inc_range(region.getOps())) {
      if (auto assertion = dyn_cast<cf::AssertOp>(inner))
        assertion.getArgMutable().assign(arith::SelectOp::create(
            b, isSkipped, isSkipped, assertion.getArg()));
      if (!isa<scf::YieldOp>(inner))
        inner.moveBefore(op);
    }
  for (OpResult result : op.getResults()) {
    unsigned place = result.getResultNumber();
    result.replaceAllUsesWith(
        arith::SelectOp::create(b, condition, op.thenYield().getOperand(place),
                                op.elseYield().getOperand(place)));
  }
  op.erase();
}

static void unroll(scf::ForOp loop) {
  std::optional<APInt> steps = loop.getStaticTripCount();
  if (!steps || steps->ugt(kMostUnrolledSteps))
    return;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value counter = loop.getLowerBound();
  SmallVector<Value> carried(loop.getInitArgs());
  for (uint64_t step = 0; step < steps->getZExtValue(); ++step) {
    IRMapping values;
    values.map(loop.getInductionVar(), counter);
    values.map(loop.getRegionIterArgs(), carried);
    for (Operation &inner : loop.getBody()->without_terminator())
      b.clone(inner, values);
    for (auto [value, next] : llvm::zip_equal(carried, loop.getYieldedValues()))
      value = values.lookupOrDefault(next);
    counter = b.createOrFold<arith::AddIOp>(counter, loop.getStep());
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
}

void legalize::flattenBody(linalg::GenericOp op) {
  op.getBody()->walk([&](Operation *inner) {
    if (auto branch = dyn_cast<scf::IfOp>(inner)) {
      if (llvm::none_of(branch->getRegions(), [](Region &side) {
            return llvm::any_of(side.getOps(),
                                std::mem_fn(&Operation::getNumRegions));
          }))
        speculate(branch);
    } else if (auto loop = dyn_cast<scf::ForOp>(inner)) {
      unroll(loop);
    } else if (auto dim = dyn_cast<tensor::DimOp>(inner)) {
      ImplicitLocOpBuilder b(dim.getLoc(), op);
      if (std::optional<int64_t> axis = dim.getConstantIndex()) {
        dim.replaceAllUsesWith(
            b.createOrFold<tensor::DimOp>(dim.getSource(), *axis));
        dim.erase();
      }
    }
  });
}

/// The factor of each loop, and then the constant term.
static std::optional<SmallVector<int64_t, 8>> getTerms(AffineExpr index,
                                                       unsigned loops) {
  SimpleAffineExprFlattener flattener(loops, 0);
  if (failed(flattener.walkPostOrder(index)) || flattener.numLocals)
    return std::nullopt;
  return flattener.operandExprStack.back();
}

bool legalize::hasLinearIndices(AffineMap map) {
  return llvm::all_of(map.getResults(), [&](AffineExpr index) {
    return isa<AffineDimExpr>(index) || getTerms(index, map.getNumDims());
  });
}

void legalize::extractNonLinearInputs(linalg::GenericOp op) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (hasLinearIndices(op.getMatchingIndexingMap(input)))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    auto body = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
    SmallVector<Value> position;
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      position.push_back(linalg::IndexOp::create(body, loop));
    SmallVector<Size> loops = getLoopSizes(b, op);
    requireSizes(b, *input, loops);
    readByExtract(body, *input, position, loops);
  }
}

std::string legalize::escapeMessage(StringRef text) {
  return llvm::join(llvm::split(text, "{}"), "{ }");
}

namespace {
class ReadLowering {
public:
  explicit ReadLowering(linalg::GenericOp op)
      : op(op), b(op.getLoc(), op), loops(getLoopSizes(b, op)) {}

  void run();

private:
  /// `index` in terms of the loops, if it is linear in them and certainly less
  /// than `size`.
  AffineExpr matchInside(Value index, Size size);
  AffineExpr matchLinear(Value index, int depth = 0);
  /// For each value, a mask of where the body's results depend on it. A value
  /// that they always need has none.
  DenseMap<Value, Value> findGuards();
  Value lower(tensor::ExtractOp extract, Value guard);
  /// Fails the call unless `holds` at each point of the loops.
  void check(Location loc, Value holds, Value shown, const Twine &message,
             ValueRange sizes = {});

  linalg::GenericOp op;
  ImplicitLocOpBuilder b;
  SmallVector<Size> loops;
  /// A check may depend on any read, so they wait until all are lowered.
  SmallVector<std::function<void()>> checks;
};
} // namespace

AffineExpr ReadLowering::matchLinear(Value index, int depth) {
  // The ops may be shared, and then have exponentially many paths.
  constexpr int kMostDepth = 8;
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return llvm::isInt<32>(*constant) ? b.getAffineConstantExpr(*constant)
                                      : nullptr;
  Operation *source = index.getDefiningOp();
  if (auto loop = dyn_cast_if_present<linalg::IndexOp>(source))
    return b.getAffineDimExpr(loop.getDim());
  if (depth == kMostDepth ||
      !isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp>(source))
    return nullptr;
  AffineExpr x = matchLinear(source->getOperand(0), depth + 1),
             y = x ? matchLinear(source->getOperand(1), depth + 1) : nullptr;
  if (!y || !isa<arith::MulIOp>(source))
    return !y ? nullptr : isa<arith::AddIOp>(source) ? x + y : x - y;
  return isa<AffineConstantExpr>(x) || isa<AffineConstantExpr>(y) ? x * y
                                                                  : nullptr;
}

AffineExpr ReadLowering::matchInside(Value index, Size size) {
  AffineExpr linear = matchLinear(index);
  if (auto loop = dyn_cast_if_present<AffineDimExpr>(linear);
      loop && loops[loop.getPosition()].isSameAs(size))
    return linear;
  auto terms = linear ? getTerms(linear, loops.size()) : std::nullopt;
  if (!terms || !size.isStatic())
    return nullptr;
  Size lowest = terms->back(), highest = terms->back();
  for (auto [factor, extent] : llvm::zip(*terms, loops)) {
    if (factor != 0 && !extent.isStatic())
      return nullptr;
    Size &bound = factor < 0 ? lowest : highest;
    bound = bound + Size(extent.getStaticOr(1) - 1) * factor;
  }
  return lowest.getStatic() >= 0 && highest.getStatic() < size.getStatic()
             ? linear
             : nullptr;
}

DenseMap<Value, Value> ReadLowering::findGuards() {
  auto body =
      ImplicitLocOpBuilder::atBlockTerminator(op.getLoc(), op.getBody());
  DenseMap<Value, Value> guards;
  auto ops = llvm::to_vector(llvm::make_pointer_range(*op.getBody()));
  for (Operation *user : llvm::reverse(ops)) {
    if (isOpTriviallyDead(user))
      continue;
    Value needed;
    for (Value result : user->getResults()) {
      if (result.use_empty())
        continue;
      Value own = guards.lookup(result);
      needed = needed && own ? arith::OrIOp::create(body, needed, own) : own;
      if (!needed)
        break;
    }
    for (auto [place, operand] : llvm::enumerate(user->getOperands())) {
      Value guard = needed;
      if (auto choice = dyn_cast<arith::SelectOp>(user); choice && place > 0) {
        Value mask = choice.getCondition();
        guard = place == 1 ? mask : negate(body, mask);
        guard = needed ? arith::AndIOp::create(body, needed, guard) : guard;
      }
      auto [known, isNew] = guards.try_emplace(operand, guard);
      if (!isNew && known->second)
        known->second =
            guard ? arith::OrIOp::create(body, known->second, guard) : Value();
    }
  }
  return guards;
}

void ReadLowering::check(Location loc, Value holds, Value shown,
                         const Twine &message, ValueRange sizes) {
  SetVector<Value> sources = getSources(op, holds);
  SmallVector<Size> box;
  for (auto [loop, size] : llvm::enumerate(loops)) {
    bool matters = llvm::any_of(sources, [&](Value source) {
      if (auto index = source.getDefiningOp<linalg::IndexOp>())
        return index.getDim() == loop;
      auto argument = dyn_cast<BlockArgument>(source);
      return argument && argument.getOwner() == op.getBody() &&
             op.getMatchingIndexingMap(op.getMatchingOpOperand(argument))
                 .isFunctionOfDim(loop);
    });
    box.push_back(matters ? size : min(size, 1));
  }
  // The rest of a location may mark the op's own work, as a schedule does.
  auto place = loc->findInstanceOf<FileLineColLoc>();
  b.setLoc(place ? NameLoc::get(cast<NameLoc>(loc).getName(), place) : loc);
  Value mask = tabulate(b, op, holds, box);
  requireAll(b, shown ? tabulate(b, op, shown, box) : mask, mask, message,
             sizes);
}

Value ReadLowering::lower(tensor::ExtractOp extract, Value guard) {
  SmallVector<Size> sizes = getSizes(b, extract.getTensor());
  SmallVector<AffineExpr> linear;
  for (auto [index, size] : llvm::zip_equal(extract.getIndices(), sizes))
    linear.push_back(matchInside(index, size));
  if (!llvm::is_contained(linear, nullptr))
    return appendInput(
        op, {extract.getTensor(),
             AffineMap::get(loops.size(), 0, linear, b.getContext())});

  ImplicitLocOpBuilder body(getNamedLocation(extract), extract);
  auto last =
      ImplicitLocOpBuilder::atBlockTerminator(body.getLoc(), op.getBody());
  Value mask = arith::ConstantIntOp::create(body, 1, 1);
  Size flat = 0;
  for (auto [index, size, stride, known] : llvm::zip_equal(
           extract.getIndices(), sizes, getDenseStrides(sizes), linear)) {
    flat = flat + Size(body, index) * Size(body, stride.toFoldResult(b));
    if (known)
      continue;
    Value limit = size.toValue(b);
    Value holds =
        arith::CmpIOp::create(body, arith::CmpIPredicate::ult, index, limit);
    mask = body.createOrFold<arith::AndIOp>(holds, mask);
    if (guard)
      holds = arith::OrIOp::create(last, holds, negate(last, guard));
    // The index may itself be a read that is yet to be replaced.
    Value shown = arith::IndexCastOp::create(body, body.getI64Type(), index);
    checks.push_back([=, this, loc = body.getLoc()] {
      check(loc, holds, shown, "index {} is out of bounds for size {}", limit);
    });
  }
  return ReadOp::create(body, extract.getType(), extract.getTensor(),
                        flat.toValue(body), mask);
}

void ReadLowering::run() {
  auto assertions = llvm::to_vector(op.getOps<cf::AssertOp>());
  for (cf::AssertOp assertion : assertions)
    checks.push_back([this, assertion]() mutable {
      check(getNamedLocation(assertion), assertion.getArg(), Value(),
            escapeMessage(assertion.getMsg()));
    });
  DenseMap<Value, Value> guards = findGuards();
  auto extracts = llvm::to_vector(op.getOps<tensor::ExtractOp>());
  auto elements = llvm::map_to_vector(extracts, [&](tensor::ExtractOp extract) {
    return lower(extract, guards.lookup(extract));
  });
  for (auto [extract, element] : llvm::zip_equal(extracts, elements)) {
    extract.replaceAllUsesWith(element);
    extract.erase();
  }
  for (const auto &build : checks)
    build();
  for (Operation &inner :
       llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
    if (isa<cf::AssertOp>(inner) || isOpTriviallyDead(&inner))
      inner.erase();
}

void legalize::lowerReadsAndAssertions(linalg::GenericOp op) {
  if (llvm::any_of(*op.getBody(),
                   llvm::IsaPred<tensor::ExtractOp, cf::AssertOp>))
    ReadLowering(op).run();
}
