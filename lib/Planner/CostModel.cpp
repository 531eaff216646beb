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
/// The least that memory delivers at once.
constexpr int64_t kCacheLineBytes = 64;

int plan::estimateInstructions(Operation &op) {
  if (isa<arith::ConstantOp, arith::BitcastOp, linalg::YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp, ReadOp>(op))
    return kSlowOpCost;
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

CostModel CostModel::withoutGuesses() const {
  CostModel strict = *this;
  strict.acceptsGuesses = false;
  return strict;
}

bool CostModel::isTrivial(int64_t instructions) {
  return instructions <= kTrivialCost;
}

bool CostModel::isCheap(int64_t instructions) {
  return instructions <= kCheapCost;
}

/// What is small stays in the cache, where arithmetic costs more than bytes.
bool CostModel::isCostlyToStore(Value tensor) const {
  return estimateBytes(tensor) > budget.sliceBytes;
}

/// Arithmetic and memory overlap, so the slower of the two decides.
double CostModel::estimateTime(const Cost &cost) {
  return std::max(cost.bytes, cost.instructions / kInstructionsPerByte);
}

/// Short pieces waste cache lines and defeat the prefetcher. A tensor that is
/// transposed against the rest needs only whole lines.
int64_t CostModel::getLeastRunBytes(bool isTransposed) const {
  return isTransposed ? kCacheLineBytes : budget.minRunBytes;
}

int64_t CostModel::getSerialBytes() const {
  return budget.sliceBytes / kSerialShare;
}

llvm::Error CostModel::checkSlices(const Slices &slices) const {
  if (slices.isGuessed && !acceptsGuesses)
    return makeError("the slices are too long or too few at these sizes");
  if (budget.maxWholeElements && slices.wholeElements > budget.maxWholeElements)
    return makeError("a slice would be {0} elements long, and the limit is {1}",
                     slices.wholeElements, budget.maxWholeElements);
  bool isParallel = slices.count >= budget.minSlices;
  // A guess is no reason to leave one core with everything.
  if (!isParallel && slices.isGuessed)
    return makeError("the sweep would have only {0} of unknown size",
                     countOf(slices.count, "slice"));
  if (slices.heldBytes > budget.sliceBytes)
    return makeError("a slice would need {0}, which is over the budget of {1}",
                     formatBytes(slices.heldBytes),
                     formatBytes(budget.sliceBytes));
  if (!isParallel &&
      multiplySizes(slices.largestBytes, slices.count) > getSerialBytes())
    return makeError("the sweep would have only {0}, and needs {1} to run in "
                     "parallel",
                     countOf(slices.count, "slice"), budget.minSlices);
  return llvm::Error::success();
}

Value CostModel::buildSliceTest(ImplicitLocOpBuilder &b, Size count,
                                Size heldBytes, Size largestBytes) const {
  auto isAtMost = [&](Size x, Size y) -> Value {
    Value left = x.toValue(b);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::sle, left,
                                 y.toValue(b));
  };
  Value isParallel = isAtMost(budget.minSlices, count);
  Value isWorthwhile = arith::OrIOp::create(
      b, isParallel, isAtMost(largestBytes * count, getSerialBytes()));
  return arith::AndIOp::create(b, isWorthwhile,
                               isAtMost(heldBytes, budget.sliceBytes));
}
