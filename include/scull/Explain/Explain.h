//===- Explain.h - What a plan moves, and why -------------------*- C++ -*-===//

#ifndef SCULL_EXPLAIN_EXPLAIN_H
#define SCULL_EXPLAIN_EXPLAIN_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "llvm/Support/JSON.h"

namespace mlir::scull {

struct Explanation {
  /// Plans `program`, whose shapes are static, without running it.
  static FailureOr<Explanation> create(Program program,
                                       const Pipeline &pipeline);
  /// The last stage that this runs.
  static StringRef getLastStage(const Target &target) {
    return target.arenaStage.empty() ? target.summaryStage : target.arenaStage;
  }

  void print(raw_ostream &out) const;
  /// For Graphviz.
  void printGraph(raw_ostream &out) const;
  llvm::json::Value toJSON() const;

  struct Kernel {
    /// Each op that has a part in it, as "file:line op".
    std::vector<std::string> sources;
    std::vector<int64_t> domain, wholeDims;
    int64_t phases = 0, tasks = 0, bytesRead = 0, bytesWritten = 0;
    /// Of its contractions, with those that it computes again.
    double flops = 0;
    /// Why it was not merged with earlier kernels.
    std::vector<std::string> splits;
    /// Whether the target cannot hold a slice, and so runs each phase as a
    /// sweep of its own. The bytes leave out what that adds.
    bool isUnfused = false;
    /// Whether it prepares weights, and so is left out of the totals.
    bool runsOnce = false;
    /// For a kernel that is no sweep, such as "a scan". It has no phases, and
    /// its tasks are not counted.
    std::string kind;
    /// How the target cuts it.
    TilingSummary tiling;
    /// The keys that a schedule has set.
    std::vector<std::string> scheduled;
  };
  /// A tensor in memory, and the kernels that touch it.
  struct Storage {
    /// Such as "argument 0". A temporary has none.
    std::vector<std::string> roles;
    TensorSpec spec;
    std::optional<size_t> writer;
    std::vector<size_t> readers;
  };
  std::vector<Kernel> kernels;
  std::vector<Storage> tensors;
  int64_t bytesMoved = 0, bytesMinimum = 0, temporaryBytes = 0;
  double flops = 0;
  /// Of the estimated time, that of the kernels that have many tasks.
  double parallelShare = 0;
};

} // namespace mlir::scull

#endif // SCULL_EXPLAIN_EXPLAIN_H
