//===- Domain.h - Fit a set of anchors into one sweep -----------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_DOMAIN_H
#define SCULL_LIB_PLANNER_DOMAIN_H

#include "Graph.h"

#include "scull/Planner/Budget.h"
#include "llvm/Support/Error.h"

namespace mlir::scull::plan {

/// A target's budget, as the planner applies it.
struct Limits : Budget {
  /// Whether a slice whose size is not known is taken to fit.
  bool guessesSizes = true;

  /// Tensors up to this size are not worth running in parallel.
  int64_t getSmallBytes() const { return sliceBytes / 8; }
};

/// How many anchors one sweep may hold.
constexpr size_t kMaxMembers = 128;

/// The loops that a set of anchors share, from the outermost to the innermost.
struct Domain {
  struct Member {
    int anchor;
    /// The dimension of the domain that each of the anchor's loops is.
    Loops dims;
    /// Members of one level need no finished result of each other.
    int level = 0;
  };

  /// In the order of the program.
  SmallVector<Member> members;
  SmallVector<Size> sizes;
  /// As in plan.sweep.
  SmallVector<int64_t> slice;

  /// What a slice keeps in fast memory, if it has a whole dimension.
  SmallVector<Access, 0> held;

  bool hasUnknownSlice() const;
  /// Whether `anchor`, which is a member, is needed outside the sweep.
  bool exports(const Anchor &anchor) const;
  const Member *findMember(std::optional<int> anchor) const;
};

/// Lines up the loops of `anchors`, which are sorted. Fails, with a reason that
/// a user can read, if they cannot share a sweep. One anchor always can.
llvm::Expected<Domain> buildDomain(const Graph &graph, ArrayRef<int> anchors,
                                   const Limits &budget);

/// Whether the slices of `domain` turn out to be within the budget.
Value buildFitTest(ImplicitLocOpBuilder &builder, const Domain &domain,
                   const Limits &budget);

/// The size of `tensor` in bytes, with a guess for each `?`.
int64_t estimateBytes(Value tensor);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_DOMAIN_H
