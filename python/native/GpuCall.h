//===- GpuCall.h - A call whose tensors are on a GPU ------------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_GPUCALL_H
#define SCULL_PYTHON_NATIVE_GPUCALL_H

#include "Arrays.h"
#include "scull/Support/Limits.h"

#include <exception>

namespace mlir::scull::python {

/// The results and the temporaries are allocated by the arguments' library,
/// whose cache may hold all of the GPU's memory, and which guards it across
/// streams. While this lasts, this thread's calls follow the work that the
/// library has queued.
class GpuCall {
public:
  /// `describe` does as `scullGetResultShapes`. `orders` has one entry for each
  /// result. Those that have a place in `given` are not allocated.
  GpuCall(const Array &argument, llvm::ArrayRef<std::vector<int64_t>> orders,
          llvm::function_ref<llvm::Error(DLTensor *)> describe,
          llvm::ArrayRef<const DLTensor *> given = {});
  GpuCall(const GpuCall &) = delete;
  ~GpuCall();

  /// Passes `error` on, unless the library's allocator caused it. Then it
  /// throws the library's own exception, which its users catch.
  llvm::Error explain(llvm::Error error);

  std::vector<nb::object> results;
  /// Where the kernels write them.
  std::vector<DLTensor> destinations;

private:
  nb::object allocate(DLTensor &tensor, llvm::ArrayRef<int64_t> order) const;
  void *allocateTemporary(int32_t device, int64_t bytes);

  const Library *library;
  std::vector<std::array<int64_t, kMaxRank>> shapes;
  std::vector<nb::object> temporaries;
  std::exception_ptr failure;
};

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GPUCALL_H
