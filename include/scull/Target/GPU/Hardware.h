//===- Hardware.h - What code generation knows of a GPU ---------*- C++ -*-===//

#ifndef SCULL_TARGET_GPU_HARDWARE_H
#define SCULL_TARGET_GPU_HARDWARE_H

#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Target/Common/TilingSummary.h"
#include "llvm/Support/Error.h"

/// Upstream has taken the name `gpu`.
namespace mlir::scull::simt {

enum class Api : uint8_t { CUDA, OpenCL };

/// The threads of a block on any target, and the elements of a phase that each
/// may hold.
constexpr int64_t kMaxThreads = 512, kMostElements = 32;

struct Hardware {
  /// `arch` is sm_75 or later, opencl or opencl-warp32.
  static llvm::Expected<Hardware> get(StringRef arch);
  /// The same, with an error at `loc`.
  static FailureOr<Hardware> get(StringRef arch, Location loc);

  /// The first is the default: the driver compiles the PTX of the oldest for
  /// any later GPU.
  static std::vector<StringRef> getArchs(Api api);

  Api api;
  /// The threads that can shuffle values among them. OpenCL promises none.
  int64_t warp;
  /// The largest block.
  int64_t maxThreads = kMaxThreads;
};

/// For a sweep on buffers with static sizes. Gives nothing if scull-gpu-tile
/// would split it.
std::optional<TilingSummary> summarizeTiling(plan::SweepOp sweep,
                                             const Hardware &target);

} // namespace mlir::scull::simt

#endif // SCULL_TARGET_GPU_HARDWARE_H
