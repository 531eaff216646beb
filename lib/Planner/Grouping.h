//===- Grouping.h - Decide which anchors share a sweep ----------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_GROUPING_H
#define SCULL_LIB_PLANNER_GROUPING_H

#include "Domain.h"

namespace mlir::scull::plan {

struct Kernel {
  Domain domain;
  /// Why it was not merged with each earlier kernel that it shares a tensor
  /// with.
  SmallVector<std::pair<size_t, std::string>, 1> splits;
};

/// Groups `anchors`, which are sorted and include every anchor on a path
/// between two of them, into kernels, in an order in which they can run.
std::vector<Kernel> groupAnchors(const Graph &graph, ArrayRef<int> anchors,
                                 const CostModel &costs);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_GROUPING_H
