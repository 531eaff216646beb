//===- GpuCall.cpp - A call whose tensors are on a GPU --------------------===//

#include "GpuCall.h"

#include "Dispatcher.h"

using namespace mlir::scull::python;

GpuCall::GpuCall(const Array &argument,
                 llvm::ArrayRef<std::vector<int64_t>> orders,
                 llvm::function_ref<llvm::Error(DLTensor *)> describe)
    : shapes(orders.size()) {
  for (auto &shape : shapes)
    destinations.push_back(
        {.device = {kDLCUDA, 0}, .ndim = kMaxRank, .shape = shape.data()});
  if (llvm::Error error = describe(destinations.data()))
    raise("ShapeError", std::move(error));
  for (auto [tensor, order] : llvm::zip_equal(destinations, orders))
    results.push_back(allocateArray(argument.library, tensor, order));
  argument.useStream();
}
