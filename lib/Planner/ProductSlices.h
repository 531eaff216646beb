//===- ProductSlices.h - The slices of a sweep with products ----*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_PRODUCTSLICES_H
#define SCULL_LIB_PLANNER_PRODUCTSLICES_H

#include "Domain.h"

namespace mlir::scull::plan {

/// Makes a slice so large that its contractions use each element that they
/// stream often enough to repay fetching it.
void widenForProducts(const Graph &graph, Domain &domain,
                      const CostModel &costs);

/// How many slices the members would have apart, as far as the whole dimensions
/// have taken any from them.
int64_t countSlicesApart(const Graph &graph, const Domain &domain,
                         const CostModel &costs);

/// Whether only contractions read `tensor`. It then streams through the cache,
/// and a slice does not hold it.
bool isStreamed(const Graph &graph, const Domain &domain, Value tensor);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_PRODUCTSLICES_H
