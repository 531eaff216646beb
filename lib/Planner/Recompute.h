//===- Recompute.h - Compute a wide product again ---------------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_RECOMPUTE_H
#define SCULL_LIB_PLANNER_RECOMPUTE_H

#include "Grouping.h"

namespace mlir::scull::plan {

/// An operand, and the value that it had.
using Replaced = std::pair<OpOperand *, Value>;

/// A value is wide if it follows, element by element, from contractions of far
/// smaller tensors, as the scores of attention do. Where `kernels` pass one
/// through memory, this gives its readers a copy of the ops that compute it,
/// which a new plan can fuse with them.
SmallVector<Replaced> recomputeWideValues(const Graph &graph,
                                          ArrayRef<Kernel> kernels,
                                          const CostModel &costs);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_RECOMPUTE_H
