//===- Remarks.h - Say why each fusion is taken or refused ------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_REMARKS_H
#define SCULL_LIB_PLANNER_REMARKS_H

#include "Grouping.h"

namespace mlir::scull::plan {

/// Does nothing unless the context has a remark engine. `owners` has for each
/// kernel the one that does its work, which may have absorbed it with a halo.
/// `results` is as for `buildSweep`.
void remarkOnFusions(const Graph &graph, ArrayRef<Kernel> kernels,
                     ArrayRef<size_t> owners, const IRMapping &results);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_REMARKS_H
