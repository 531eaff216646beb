//===- TilingSummary.h - How a target would cut a sweep ---------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_TILINGSUMMARY_H
#define SCULL_TARGET_COMMON_TILINGSUMMARY_H

#include <cstdint>

namespace mlir::scull {

struct TilingSummary {
  /// The parts that can run at once: tasks, blocks or tiles.
  int64_t tiles = 1;
  /// Of the results that combine across launches.
  int64_t partialBytes = 0;
};

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_TILINGSUMMARY_H
