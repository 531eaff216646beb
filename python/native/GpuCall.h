//===- GpuCall.h - A call whose tensors are on a GPU ------------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_GPUCALL_H
#define SCULL_PYTHON_NATIVE_GPUCALL_H

#include "Arrays.h"
#include "scull/Support/Limits.h"

namespace mlir::scull::python {

/// The results are allocated by the arguments' library, which only then counts
/// their memory and guards it across streams. While this lasts, this thread's
/// calls follow the work that the library has queued.
class GpuCall {
public:
  /// `describe` does as `scullGetResultShapes`. `orders` has one entry for each
  /// result.
  GpuCall(const Array &argument, llvm::ArrayRef<std::vector<int64_t>> orders,
          llvm::function_ref<llvm::Error(DLTensor *)> describe);
  GpuCall(const GpuCall &) = delete;
  ~GpuCall() { scullSetStream(nullptr); }

  std::vector<nb::object> results;
  /// Where the kernels write them.
  std::vector<DLTensor> destinations;

private:
  std::vector<std::array<int64_t, kMaxRank>> shapes;
};

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GPUCALL_H
