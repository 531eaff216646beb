//===- Graph.h - The values that a plan has to place ------------*- C++ -*-===//
//
// Most element-wise ops are cheaper to recompute than to store, so they are not
// placed at all: each is inlined into whatever uses it. The rest are anchors,
// and a plan is a grouping of anchors into sweeps.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_PLANNER_GRAPH_H
#define SCULL_LIB_PLANNER_GRAPH_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// Stands for a loop of extent 1, or an index that is always 0.
constexpr int kNoLoop = -1;
using Loops = SmallVector<int, 4>;

/// A tensor, and the loop that each of its dimensions runs along.
struct Access {
  Value tensor;
  Loops loops;

  bool operator==(const Access &other) const = default;
  /// The same access, with each loop renamed by `names`.
  Access renamed(ArrayRef<int> names) const;
};

/// How `op` accesses `operand`, where `loops` names the loops of `op`.
Access getAccess(linalg::GenericOp op, OpOperand &operand, ArrayRef<int> loops);
/// The loops of the map that computes `access.tensor`, when it is inlined.
Loops getInlinedLoops(const Access &access);

/// A loop that steps through a tensor in memory. Two that take the same steps
/// touch the same parts of it, even through different views.
struct Walk {
  Value base;
  int64_t stride;
  int loop;
};

/// A value that is computed in exactly one place.
struct Anchor {
  linalg::GenericOp op;
  Combiner combiner;
  SmallVector<Size> sizes;
  /// Each loop's own number, or kNoLoop.
  Loops loops;
  Access write;
  /// What it reads once everything else is inlined: arguments, constants,
  /// views and other anchors.
  SmallVector<Access> reads;
  /// What it reads at indices that it computes.
  SmallVector<Value, 0> gathers;
  /// What must be finished first, because it reads what line ops make of it.
  SmallVector<Value, 0> awaited;
  /// Those of its reads and gathers whose strides are known.
  SmallVector<Walk, 0> walks;
  /// The loops whose index is used as a value, other than in `gatherWalks`.
  Loops indexedLoops;
  /// For each gather, the terms of its index that are multiples of a loop.
  SmallVector<SmallVector<Walk, 0>, 0> gatherWalks;
  /// The anchors that read it.
  SmallVector<int> users;
  /// Its own op, and those that are inlined into it.
  SmallVector<linalg::GenericOp> computed;
  int opCount = 0;
  /// Whether it is a contraction. That reads two tensors as they are stored,
  /// keeps its summed loops whole, and is a phase of its own.
  bool isProduct = false;
  /// Whether the function returns it, or a line op reads it.
  bool isExported = false;
  /// Whether an `rt.check` reads it.
  bool isChecked = false;
  /// Whether only checks need it, and it needs nothing of the other work.
  bool isPreliminary = false;
  /// Whether it is an anchor only to save arithmetic.
  bool isOptional = false;

  /// Its op's `scull.schedule`, if that has one.
  DictionaryAttr schedule;

  /// Whether its schedule keeps its readers out of its sweep.
  bool forbidsFusion() const;
  /// The tensors that hold everything that it reads.
  SmallVector<Value> getSources() const;
};

class Graph {
public:
  /// `builder` receives any ops that are needed to name sizes. The values in
  /// `recomputed` are inlined however expensive they are. Without
  /// `keepsProducts`, a contraction is an ordinary sum.
  Graph(ImplicitLocOpBuilder &builder, Block &body,
        const DenseSet<Value> &recomputed, bool keepsProducts);

  /// In the order of the program.
  ArrayRef<Anchor> getAnchors() const { return anchors; }
  const Anchor &operator[](int index) const { return anchors[index]; }
  std::optional<int> findAnchor(Value tensor) const;
  bool isInlined(Value tensor) const {
    return tensor.getDefiningOp<linalg::GenericOp>() && !findAnchor(tensor);
  }

private:
  void addAnchor(ImplicitLocOpBuilder &builder, linalg::GenericOp op);
  void collectReads(Anchor &anchor, linalg::GenericOp op, ArrayRef<int> loops,
                    SmallVectorImpl<Access> &visited);
  void findPreliminaries();

  std::vector<Anchor> anchors;
  DenseMap<Value, int> anchorOf;
};

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_GRAPH_H
