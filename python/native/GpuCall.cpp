//===- GpuCall.cpp - A call whose tensors are on a GPU --------------------===//

#include "GpuCall.h"

#include "Dispatcher.h"
#include "Gil.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir::scull::python;

GpuCall::GpuCall(const Array &argument,
                 llvm::ArrayRef<std::vector<int64_t>> orders,
                 llvm::function_ref<llvm::Error(DLTensor *)> describe,
                 llvm::ArrayRef<const DLTensor *> given)
    : library(argument.library), shapes(orders.size()) {
  for (auto &shape : shapes)
    destinations.push_back(
        {.device = {kDLCUDA, 0}, .ndim = kMaxRank, .shape = shape.data()});
  if (llvm::Error error = describe(destinations.data()))
    raise("ShapeError", std::move(error));
  for (auto [index, tensor, order] : llvm::enumerate(destinations, orders))
    results.push_back(given.empty() || !given[index] ? allocate(tensor, order)
                                                     : nb::object());
  argument.useStream();
  scullSetAllocator({[](void *self, int32_t device, int64_t bytes) {
                       return static_cast<GpuCall *>(self)->allocateTemporary(
                           device, bytes);
                     },
                     this});
}

GpuCall::~GpuCall() {
  scullSetStream(nullptr);
  scullSetAllocator({});
}

nb::object GpuCall::allocate(DLTensor &tensor,
                             llvm::ArrayRef<int64_t> order) const {
  try {
    return allocateArray(library, tensor, order);
  } catch (const nb::python_error &error) {
    // PyTorch's lack of memory is one, and Scull's pool may be the cause.
    if (!error.matches(PyExc_RuntimeError))
      throw;
  }
  scullTrimMemory();
  return allocateArray(library, tensor, order);
}

void *GpuCall::allocateTemporary(int32_t device, int64_t bytes) {
  PyGILState_STATE state = runPython(PyGILState_Ensure);
  llvm::scope_exit release([&] { PyGILState_Release(state); });
  DLTensor tensor = {.device = {kDLCUDA, device},
                     .ndim = 1,
                     .dtype = getInfo(ElementType::I1).dlpack,
                     .shape = &bytes};
  // No exception may pass through the runtime.
  try {
    temporaries.push_back(allocate(tensor, {}));
  } catch (const std::exception &) {
    failure = std::current_exception();
    return nullptr;
  }
  return tensor.data;
}

llvm::Error GpuCall::explain(llvm::Error error) {
  if (!failure)
    return error;
  llvm::consumeError(std::move(error));
  std::rethrow_exception(failure);
}
