// Runs Scull's programs for the CPU on Paddle's tensors. It follows their
// headers.

#ifndef SCULL_PADDLE_CPU_H
#define SCULL_PADDLE_CPU_H

#include "paddle/phi/common/place.h"

#define SCULL_PROGRAM(prefix) {prefix##_library(), prefix##_set_cpu_allocator}

namespace {
struct Program {
  explicit operator bool() const { return library != nullptr; }

  const ScullLibrary *library;
  void (*setAllocator)(void *(*)(void *, int64_t), void *);
};
constexpr phi::AllocationType kDevice = phi::AllocationType::CPU;
} // namespace

#include "scull-paddle.h"

namespace {

// It refers to `tensors`, whose types have been checked.
std::vector<DLTensor> describe(const Tensors &tensors,
                               const ScullTensorType *types) {
  std::vector<DLTensor> described;
  for (const paddle::Tensor &tensor : tensors)
    described.push_back({getData(tensor),
                         {kDLCPU, 0},
                         tensor.dims().size(),
                         types[described.size()].dtype,
                         const_cast<int64_t *>(tensor.dims().Get())});
  return described;
}

void check(const Program &program, ScullStatus status) {
  if (status == SCULL_OUT_OF_MEMORY)
    PADDLE_THROW(common::errors::ResourceExhausted("%s: %s", getOperator().name,
                                                   program.library->error()));
  if (status != SCULL_OK)
    refuse(program.library->error());
}

std::vector<Shape> findShapes(const Program &program, const Tensors &inputs,
                              size_t count) {
  std::vector<Shape> shapes(count);
  std::vector<DLTensor> results(count);
  for (size_t index = 0; index < count; ++index) {
    results[index].ndim = program.library->results[index].rank;
    shapes[index].resize(results[index].ndim);
    results[index].shape = shapes[index].data();
  }
  check(program, program.library->shapes(
                     describe(inputs, program.library->arguments).data(),
                     inputs.size(), results.data(), count));
  return shapes;
}

void launch(const Program &program, const Tensors &inputs, Tensors &results) {
  const ScullLibrary &library = *program.library;
  std::vector<DLTensor> from = describe(inputs, library.arguments),
                        to = describe(results, library.results);
  Workspace workspace = {phi::CPUPlace()};
  program.setAllocator(Workspace::allocate, &workspace);
  const ScullStatus status =
      library.run(from.data(), from.size(), to.data(), to.size());
  program.setAllocator(nullptr, nullptr);
  if (workspace.failure)
    std::rethrow_exception(workspace.failure);
  check(program, status);
}

} // namespace

#endif // SCULL_PADDLE_CPU_H
