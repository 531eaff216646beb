//===- CostModel.cpp - What work costs, and what is worth doing -----------===//

#include "scull/Planner/CostModel.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

// In simple vector instructions, for each element.

/// A division or a square root, whose unit is not pipelined, or a read at a
/// computed index, which goes lane by lane.
constexpr int kSlowOpCost = 8;
/// A function such as `exp`: a range reduction, a polynomial and its special
/// cases.
constexpr int kMathFunctionCost = 24;
/// A load or a store that finds its line in the cache.
constexpr int kAccessCost = 2;
/// A broadcast repeats a value's work for a whole row, which is free only if
/// that is no more than loading it.
constexpr int kTrivialCost = 1;
/// A few pipelined instructions hide behind the loads that a phase waits for
/// anyway. A slow op does not.
constexpr int kCheapCost = kSlowOpCost - 1;

/// The elements that get one instruction while a byte comes from memory. A core
/// does up to 32 in a cycle and receives about 4 bytes, and a GPU's ratio is
/// much the same.
constexpr double kInstructionsPerByte = 8;
/// A sweep over at most this share of a slice's budget ends about as soon as
/// other cores could be given a part of it.
constexpr int64_t kSerialShare = 8;
/// A slice may overflow into so small a part of the shared cache, if its phases
/// would otherwise meet in memory.
constexpr int64_t kCacheSharers = 4;
/// The least that memory delivers at once.
constexpr int64_t kCacheLineBytes = 64;

/// A multiply-add is one instruction, and its loads hide behind it.
constexpr double kFlopsPerInstruction = 2;
/// Moving so many bytes takes about as long as handing a task to another core.
constexpr double kTaskBytes = 1 << 15;
/// A slice with contractions may take this many budgets. It has few of its
/// buffers in use at once, and arithmetic hides what misses the cache.
constexpr int64_t kProductBudgets = 2;
/// It may take more, up to this share of the tensor that it keeps from being
/// stored, since that would leave the cache as well.
constexpr int64_t kStoredShare = 4;
/// Up to this share, the sweeps that could take over from a slice of unknown
/// length would gain too little to be worth their code.
constexpr int64_t kUnguardedShare = 2;
/// The scores of attention are at least so many times its queries, from the
/// length at which they outgrow a cache.
constexpr int64_t kWideRatio = 4;
/// Summing so many products takes a few times as long as storing and loading
/// the result, which is a fair price for memory that grows only linearly.
constexpr int64_t kShortSumTerms = 256;

int plan::estimateInstructions(Operation &op) {
  if (isa<arith::ConstantOp, arith::BitcastOp, linalg::YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp, ReadOp>(op))
    return kSlowOpCost;
  // No vector unit divides integers.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemFOp>(op) &&
      !op.getResult(0).getType().isIndex())
    return kMathFunctionCost;
  return isMathFunction(op) ? kMathFunctionCost : 1;
}

int64_t plan::estimateArithmetic(linalg::GenericOp phase) {
  return llvm::sum_of(llvm::map_range(*phase.getBody(), estimateInstructions));
}

int64_t plan::estimateWork(linalg::GenericOp phase) {
  // An operand that lacks a loop serves many elements with one access.
  auto isAccessed = [&](OpOperand &operand) {
    AffineMap map = phase.getMatchingIndexingMap(&operand);
    return map.getNumResults() == map.getNumDims() &&
           (phase.isDpsInit(&operand) ||
            phase.payloadUsesValueFromOperand(&operand));
  };
  return estimateArithmetic(phase) +
         kAccessCost * llvm::count_if(phase->getOpOperands(), isAccessed);
}

int64_t plan::multiplySizes(int64_t a, int64_t b) {
  // Sums of these cannot overflow either.
  constexpr int64_t kHuge = int64_t(1) << 52;
  return llvm::MulOverflow(a, b, a) ? kHuge : std::min(a, kHuge);
}

int64_t plan::estimateBytes(Value tensor) {
  int64_t bytes = getElementBytes(tensor.getType());
  for (int64_t size : cast<ShapedType>(tensor.getType()).getShape())
    bytes =
        multiplySizes(bytes, ShapedType::isDynamic(size) ? kGuessedSize : size);
  return bytes;
}

CostModel CostModel::withoutBoldness() const {
  CostModel modest = *this;
  modest.isBold = false;
  return modest;
}

CostModel CostModel::withoutGuesses() const {
  CostModel strict = *this;
  strict.acceptsGuesses = false;
  return strict;
}

bool CostModel::isTrivial(int64_t instructions) {
  return instructions <= kTrivialCost;
}

bool CostModel::isCheap(int64_t instructions, size_t streams) {
  return instructions <= kCheapCost && streams <= kMostCheapStreams;
}

/// What is small stays in the cache, where arithmetic costs more than bytes.
bool CostModel::isCostlyToStore(Value tensor) const {
  return estimateBytes(tensor) > budget.sliceBytes;
}

bool CostModel::isCached(Value tensor) const {
  return !budget.cachedBytes || estimateBytes(tensor) <= budget.cachedBytes;
}

bool CostModel::isFarLarger(int64_t resultElements, int64_t operandElements) {
  return resultElements / kWideRatio >= operandElements;
}

bool CostModel::isShortSum(int64_t terms) { return terms <= kShortSumTerms; }

int64_t CostModel::countWorthwhileTasks(const Cost &cost) {
  return static_cast<int64_t>(estimateTime(cost) / kTaskBytes);
}

int64_t CostModel::getLeastSlices(int64_t apart) const {
  return std::min(apart, budget.minSlices);
}

/// Arithmetic and memory overlap, so the slower of the two decides.
double CostModel::estimateTime(const Cost &cost) {
  double instructions = cost.instructions + cost.flops / kFlopsPerInstruction;
  return std::max(cost.bytes, instructions / kInstructionsPerByte);
}

/// Short pieces waste cache lines and defeat the prefetcher. A tensor that is
/// transposed against the rest needs only whole lines, unless the core has to
/// wait for each.
int64_t CostModel::getLeastRunBytes(Value tensor, bool isTransposed,
                                    bool isRead) const {
  return isTransposed && (isCached(tensor) || !isRead) ? kCacheLineBytes
                                                       : budget.minRunBytes;
}

int64_t CostModel::getSerialBytes() const {
  return budget.sliceBytes / kSerialShare;
}

Size CostModel::getProductSliceBytes(Size count, Size largestBytes) const {
  return max(largestBytes * count / kStoredShare,
             kProductBudgets * budget.sliceBytes);
}

bool CostModel::fitsAtAnyLength(const Slices &slices, int64_t count) {
  return slices.heldBytes <=
         multiplySizes(slices.largestBytes, count) / kUnguardedShare;
}

static llvm::Error refuseBytes(int64_t needed, int64_t allowed) {
  return makeError("a slice would need {0}, which is over the budget of {1}",
                   formatBytes(needed), formatBytes(allowed));
}

static llvm::Error refuseCount(int64_t count, int64_t needed) {
  return makeError("the sweep would have only {0}, and needs {1} to run in "
                   "parallel",
                   countOf(count, "slice"), needed);
}

llvm::Error CostModel::checkProductSlices(const Slices &slices) const {
  if (slices.count < getLeastSlices(slices.apart))
    return refuseCount(slices.count, getLeastSlices(slices.apart));
  int64_t allowed =
      getProductSliceBytes(1, multiplySizes(slices.largestBytes, slices.count))
          .getStatic();
  return slices.heldBytes > allowed ? refuseBytes(slices.heldBytes, allowed)
                                    : llvm::Error::success();
}

llvm::Error CostModel::checkSlices(const Slices &slices) const {
  if (slices.isGuessed && !acceptsGuesses)
    return makeError("the slices are too long or too few at these sizes");
  if (slices.hasProducts)
    return checkProductSlices(slices);
  if (budget.maxWholeElements && slices.wholeElements > budget.maxWholeElements)
    return makeError("a slice would be {0} elements long, and the limit is {1}",
                     slices.wholeElements, budget.maxWholeElements);
  bool isParallel = slices.count >= budget.minSlices;
  // A guess is no reason to leave one core with everything.
  if (!isParallel && slices.isGuessed)
    return makeError("the sweep would have only {0} of unknown size",
                     countOf(slices.count, "slice"));
  bool mayOverflow =
      !slices.isGuessed && !slices.hasHalos &&
      multiplySizes(slices.heldBytes, slices.count) > budget.cachedBytes;
  int64_t allowed = std::max(
      budget.sliceBytes, mayOverflow ? budget.cachedBytes / kCacheSharers : 0);
  if (slices.heldBytes > allowed)
    return refuseBytes(slices.heldBytes, allowed);
  if (!isParallel &&
      multiplySizes(slices.largestBytes, slices.count) > getSerialBytes())
    return refuseCount(slices.count, budget.minSlices);
  return llvm::Error::success();
}

static Value isAtMost(ImplicitLocOpBuilder &b, Size x, Size y) {
  Value left = x.toValue(b);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::sle, left,
                               y.toValue(b));
}

Value CostModel::buildSliceTest(ImplicitLocOpBuilder &b, Size count,
                                Size heldBytes, Size largestBytes) const {
  Value isParallel = isAtMost(b, budget.minSlices, count);
  Value isWorthwhile = arith::OrIOp::create(
      b, isParallel, isAtMost(b, largestBytes * count, getSerialBytes()));
  return arith::AndIOp::create(b, isWorthwhile,
                               isAtMost(b, heldBytes, budget.sliceBytes));
}

Value CostModel::buildProductSliceTest(ImplicitLocOpBuilder &b, Size count,
                                       Size heldBytes, Size largestBytes,
                                       int64_t apart) const {
  Value isParallel = isAtMost(b, getLeastSlices(apart), count);
  return arith::AndIOp::create(
      b, isParallel,
      isAtMost(b, heldBytes, getProductSliceBytes(count, largestBytes)));
}
