// Runs Scull's programs for the CPU on Paddle's tensors. It follows their
// headers.

#ifndef SCULL_PADDLE_CPU_H
#define SCULL_PADDLE_CPU_H

#include "paddle/phi/common/place.h"

#define SCULL_PROGRAM(prefix) prefix##_library()

namespace {
using Program = const ScullLibrary *;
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
                                                   program->error()));
  if (status != SCULL_OK)
    refuse(program->error());
}

std::vector<Shape> findShapes(const Program &program, const Tensors &inputs,
                              size_t count) {
  std::vector<Shape> shapes(count);
  std::vector<DLTensor> results(count);
  for (size_t index = 0; index < count; ++index) {
    results[index].ndim = program->results[index].rank;
    shapes[index].resize(results[index].ndim);
    results[index].shape = shapes[index].data();
  }
  check(program, program->shapes(describe(inputs, program->arguments).data(),
                                 inputs.size(), results.data(), count));
  return shapes;
}

void launch(const Program &program, const Tensors &inputs, Tensors &results) {
  check(program,
        program->run(describe(inputs, program->arguments).data(), inputs.size(),
                     describe(results, program->results).data(),
                     results.size()));
}

} // namespace

#endif // SCULL_PADDLE_CPU_H
