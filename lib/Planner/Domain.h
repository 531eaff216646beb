//===- Domain.h - Fit a set of anchors into one sweep -----------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_DOMAIN_H
#define SCULL_LIB_PLANNER_DOMAIN_H

#include "Graph.h"

#include "scull/Planner/CostModel.h"

namespace mlir::scull::plan {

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

  /// The keys of the members' schedules that are for the target. Null if there
  /// are none.
  DictionaryAttr schedule;
  bool hasProducts = false;
  /// With products: the slices that the members would have apart.
  int64_t slicesApart = 1;
  /// The cut dimensions of unknown size that together are a product's rows.
  Loops openRows;
  /// Whether the slices were judged by a guess for some `?`.
  bool isGuessed = false;
  /// Whether it spans a reshape or counts on short rows. If such a guess is
  /// wrong, parts of it may still fit.
  bool isBold = false;

  bool isWhole(int dim) const { return slice[dim] == SweepOp::kWhole; }
  /// Whether `anchor`, which is a member, is needed outside the sweep.
  bool exports(const Anchor &anchor) const;
  const Member *findMember(std::optional<int> anchor) const;
};

/// Lines up the loops of `anchors`, which are sorted. Fails, with a reason that
/// a user can read, if they cannot share a sweep. One anchor always can.
llvm::Expected<Domain> buildDomain(const Graph &graph, ArrayRef<int> anchors,
                                   const CostModel &costs);

/// Whether the slices of `domain` turn out to be within the budget.
Value buildFitTest(ImplicitLocOpBuilder &builder, const Domain &domain,
                   const CostModel &costs);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_DOMAIN_H
