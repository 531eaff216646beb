//===- CostModel.h - What work costs, and what is worth doing ---*- C++ -*-===//
//
// The planner finds out what is possible, and asks here what is worthwhile.
// Every number that it judges by is in this file or its source, or is part of
// the target's budget. docs/planner.md gives the reasoning.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_PLANNER_COSTMODEL_H
#define SCULL_PLANNER_COSTMODEL_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Planner/Budget.h"
#include "scull/Support/Size.h"
#include "llvm/Support/Error.h"

namespace mlir::scull::plan {

//===----------------------------------------------------------------------===//
// Estimates, which the targets share. Time is counted in simple vector
// instructions, such as an addition.
//===----------------------------------------------------------------------===//

/// Of one op of a phase's body.
int estimateInstructions(Operation &op);
/// Of all of the body.
int64_t estimateArithmetic(linalg::GenericOp phase);
/// Of the body, with its loads and stores.
int64_t estimateWork(linalg::GenericOp phase);

/// What a `?` is taken to be: as long as a row of a model's activations. A
/// wrong guess costs speed, and never a result.
constexpr int64_t kGuessedSize = 1024;
/// The size of `tensor`, with that guess for each `?`.
int64_t estimateBytes(Value tensor);
/// A product of sizes, which stops growing far above any budget.
int64_t multiplySizes(int64_t a, int64_t b);

//===----------------------------------------------------------------------===//
// Bounds, which keep the time to compile linear in the size of the graph. They
// say nothing of speed: reaching one costs a pass over memory.
//===----------------------------------------------------------------------===//

/// The ops that are inlined into one anchor, and so the planner's recursion.
constexpr int kMaxInlinedOps = 96;
/// The ops that are redone for a window or a reshape, since each has a copy of
/// its own.
constexpr int kMaxRedoneOps = 64;
/// Rounds of splitting dimensions. At worst a cut crosses one reshape a round,
/// and a reshape that it has not reached stays a view.
constexpr int kMaxSplitRounds = 8;
/// The anchors of one sweep, since each merge lines all of them up again.
constexpr size_t kMaxMembers = 128;
/// The ops and the inputs of one sweep, since LLVM's time grows faster than the
/// length of a loop.
constexpr int kMaxKernelOps = 768;
constexpr size_t kMaxKernelInputs = 64;
/// The contractions of one sweep. Each is several loop nests, and the shorter a
/// sweep is, the likelier a model's next layer has an equal one.
constexpr int kMaxKernelProducts = 8;
/// The steps of a stencil in one sweep.
constexpr size_t kMaxSteps = 16;
/// The groups that are searched for a path between two that might merge.
constexpr size_t kMaxSearch = 512;
/// The earlier readers of a tensor that each reader is tried with, so that a
/// tensor with many does not give all their pairs.
constexpr size_t kMaxSiblings = 4;
/// The further plans that are tried with more values recomputed. Each plans the
/// whole function.
constexpr int kMaxReplans = 3;

//===----------------------------------------------------------------------===//
// Decisions
//===----------------------------------------------------------------------===//

/// A smaller constant is a coefficient, which is no reason to prepare it.
constexpr int64_t kLeastWeightElements = 1024;
/// A map of weights that gives more than so many times the elements that it
/// depends on is faster to compute again than to read.
constexpr int64_t kMostGrowth = 2;

/// Reading more tensors again moves more than storing their sum and reading
/// that, as along a chain of residual connections.
constexpr size_t kMostCheapStreams = 2;
/// A value is computed again for each of its overlapping windows if that takes
/// so many reads for an element. More take as long as a pass over memory.
constexpr size_t kMostNeighbours = 32;
/// The same where the value could be kept in scratch memory, with a halo.
constexpr size_t kMostNeighboursBesideHalos = 12;
/// A slice is so many times as long as its halo, which it computes twice. The
/// first that fits the budget is taken.
constexpr std::array<int64_t, 2> kSlicesOverHalos = {8, 4};
/// The prefetcher follows so many rows at once.
constexpr int64_t kMostStrips = 16;
/// A gather takes its rows straight from so many tensors.
constexpr size_t kMostGatheredStreams = 3;

/// What running one sweep takes.
struct Cost {
  /// Read from memory or written to it.
  double bytes = 0;
  /// Those for one element, times the elements.
  double instructions = 0;
  /// Of contractions: a multiplication and an addition for each term.
  double flops = 0;
};

/// The slices of a sweep that has a whole dimension.
struct Slices {
  int64_t count = 1;
  /// The length of one, along the whole dimensions whose sizes are known.
  int64_t wholeElements = 1;
  /// What one keeps in fast memory: its inputs, and what one phase leaves for
  /// another. Results only stream out.
  int64_t heldBytes = 0;
  /// Its part of the largest tensor, which stands for its work.
  int64_t largestBytes = 0;
  /// Whether the verdict depends on a `?`.
  bool isGuessed = false;
  /// Whether the sweep has contractions, and if so, how many slices its members
  /// would have apart.
  bool hasProducts = false;
  int64_t apart = 1;
  /// Whether they could be smaller at the price of more work.
  bool hasHalos = false;
};

class CostModel {
public:
  explicit CostModel(const Budget &budget) : budget(budget) {}

  const Budget &getBudget() const { return budget; }
  /// Whether a slice may compute a margin around itself. That takes a cache,
  /// which holds a slice of any shape.
  bool keepsHalos() const { return budget.cachedBytes > 0; }
  /// Whether a phase may read what an earlier one left in another shape, which
  /// takes a cache too.
  bool reshapesSlices() const { return isBold && keepsHalos(); }
  /// Whether a slice may hold the operands of a contraction, likewise.
  bool fusesAroundProducts() const { return keepsHalos(); }
  /// Whether a sweep may count on rows of unknown length to be short.
  bool triesShortRows() const { return isBold && budget.guardsSizes; }
  /// For the plan that takes over from a sweep that did either.
  CostModel withoutBoldness() const;
  /// For the plan that takes over when a guess was wrong. It refuses every
  /// slice of unknown size.
  CostModel withoutGuesses() const;

  /// Whether a value of so many instructions is recomputed for each element
  /// that it is broadcast to.
  static bool isTrivial(int64_t instructions);
  /// Whether it is recomputed for each op that uses it, if it reads so many
  /// tensors of its own size.
  static bool isCheap(int64_t instructions, size_t streams);
  /// Whether storing `tensor` could cost more than recomputing it.
  bool isCostlyToStore(Value tensor) const;
  /// Whether `tensor` is fast to read in any order.
  bool isCached(Value tensor) const;
  /// Whether a contraction's result so far exceeds an operand, and whether its
  /// sum is so short, that it is computed again instead of stored.
  static bool isFarLarger(int64_t resultElements, int64_t operandElements);
  static bool isShortSum(int64_t terms);
  /// Into how many tasks such work is worth cutting.
  static int64_t countWorthwhileTasks(const Cost &cost);
  /// The slices that merged products must keep, of those they have `apart`.
  int64_t getLeastSlices(int64_t apart) const;
  /// The time of a sweep, in that of moving one byte.
  static double estimateTime(const Cost &cost);

  /// How long each contiguous piece of a tensor's slice should be.
  int64_t getLeastRunBytes(Value tensor, bool isTransposed, bool isRead) const;

  /// Fails, with a reason that a user can read, if a sweep is not worth having
  /// with such slices. A guess gets the benefit of the doubt.
  llvm::Error checkSlices(const Slices &slices) const;
  /// Whether slices with contractions, of which there are at least `count`, are
  /// a small enough share of the whole however long they grow.
  static bool fitsAtAnyLength(const Slices &slices, int64_t count);
  /// Builds the test of `checkSlices` for sizes that are known only at run
  /// time.
  Value buildSliceTest(ImplicitLocOpBuilder &builder, Size count,
                       Size heldBytes, Size largestBytes) const;
  Value buildProductSliceTest(ImplicitLocOpBuilder &builder, Size count,
                              Size heldBytes, Size largestBytes,
                              int64_t apart) const;

private:
  int64_t getSerialBytes() const;
  Size getProductSliceBytes(Size count, Size largestBytes) const;
  llvm::Error checkProductSlices(const Slices &slices) const;

  Budget budget;
  bool acceptsGuesses = true, isBold = true;
};

} // namespace mlir::scull::plan

#endif // SCULL_PLANNER_COSTMODEL_H
