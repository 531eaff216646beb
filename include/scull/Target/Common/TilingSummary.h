//===- TilingSummary.h - How a target would cut a sweep ---------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_TILINGSUMMARY_H
#define SCULL_TARGET_COMMON_TILINGSUMMARY_H

#include <cstdint>
#include <vector>

namespace mlir::scull {

struct TilingSummary {
  /// What one step keeps in registers, in the terms of a schedule's keys.
  struct Registers {
    std::vector<int64_t> extents;
    /// 0 for a target whose schedules have none.
    int64_t lanes = 0;

    bool operator==(const Registers &) const = default;
  };

  /// The parts that can run at once: tasks, blocks or tiles.
  int64_t tiles = 1;
  /// Of the results that combine across launches.
  int64_t partialBytes = 0;
  /// An extent for each dimension of the domain, unless the target tells none.
  std::vector<int64_t> tile = {}, slice = {};
  /// Each different one of the contractions, or else of the main phases.
  std::vector<Registers> registers = {};
  /// Whether a vendor's library runs its contraction, with tiles of its own.
  bool usesLibrary = false;
};

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_TILINGSUMMARY_H
