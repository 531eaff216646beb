// Queues Scull's programs for an XPU on Paddle's stream, with Paddle's memory.
// It follows their headers.

#ifndef SCULL_PADDLE_XPU_H
#define SCULL_PADDLE_XPU_H

#include "paddle/phi/api/include/context_pool.h"
#include "paddle/phi/backends/xpu/xpu_context.h"

#define SCULL_PROGRAM(prefix) {prefix##_shapes, prefix##_launch}

namespace {
struct Program {
  explicit operator bool() const { return launch != nullptr; }

  ScullXpuStatus (*shapes)(const ScullXpuTensor *, ScullXpuTensor *);
  ScullXpuStatus (*launch)(const ScullXpuTensor *, const ScullXpuTensor *,
                           const ScullXpuContext *);
};
constexpr phi::AllocationType kDevice = phi::AllocationType::XPU;
} // namespace

#include "scull-paddle.h"

namespace {

std::vector<ScullXpuTensor> describe(const Tensors &tensors) {
  std::vector<ScullXpuTensor> described;
  for (const paddle::Tensor &tensor : tensors) {
    described.push_back({getData(tensor), tensor.dims().size()});
    std::copy_n(tensor.dims().Get(), described.back().rank,
                described.back().shape);
  }
  return described;
}

void check(const ScullXpuStatus &status) {
  if (status.status == SCULL_XPU_RUNTIME_ERROR ||
      status.status == SCULL_XPU_NO_MEMORY)
    PADDLE_THROW(
        common::errors::External("%s: %s", getOperator().name, status.message));
  if (status.status != SCULL_XPU_SUCCESS)
    refuse(status.message);
}

std::vector<Shape> findShapes(const Program &program, const Tensors &inputs,
                              size_t count) {
  std::vector<ScullXpuTensor> results(count);
  check(program.shapes(describe(inputs).data(), results.data()));
  std::vector<Shape> shapes;
  for (const ScullXpuTensor &result : results)
    shapes.emplace_back(result.shape, result.shape + result.rank);
  return shapes;
}

void launch(const Program &program, const Tensors &inputs, Tensors &results) {
  Workspace workspace = {inputs.front().place()};
  const phi::backends::xpu::XPUDeviceGuard guard(workspace.place.GetDeviceId());
  const auto *device = static_cast<const phi::XPUContext *>(
      paddle::experimental::DeviceContextPool::Instance().Get(workspace.place));
  const ScullXpuContext context = {device->stream(), Workspace::allocate,
                                   &workspace, /*waits=*/0,
                                   device->x_context()};
  const ScullXpuStatus status = program.launch(
      describe(inputs).data(), describe(results).data(), &context);
  if (workspace.failure)
    std::rethrow_exception(workspace.failure);
  check(status);
}

} // namespace

#endif // SCULL_PADDLE_XPU_H
