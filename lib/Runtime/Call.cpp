//===- Call.cpp - One call of a compiled function -------------------------===//

#include "Status.h"
#include "Tensor.h"
#include "Threads.h"

#include <algorithm>
#include <vector>

using namespace scull::runtime;

struct ScullFrame {
  /// Runs `request` unless an earlier one has failed.
  template <typename Request>
  void attempt(Request request) {
    if (status == SCULL_OK)
      status = guard(request);
  }

  const DLTensor *getDestination(int64_t result) const {
    return destinations ? destinations[result] : nullptr;
  }

  const ScullFunction &function;
  /// Null, or a destination or null for each result.
  const DLTensor *const *destinations;
  ScullStatus status = SCULL_OK;
  Neighbours neighbours;
  std::vector<OwnedTensor> results;
  Buffer arena;
};

/// `role` is what messages call the tensor.
static ScullStatus checkTensor(const char *role, int index,
                               const DLTensor &given,
                               const ScullTensorType &wanted) {
  if (given.device.device_type != kDLCPU)
    return fail(SCULL_INVALID_ARGUMENT, "%s %d is not on the CPU", role, index);
  bool matches = given.dtype.code == wanted.dtype.code &&
                 given.dtype.bits == wanted.dtype.bits &&
                 given.dtype.lanes == 1 && given.ndim == wanted.rank &&
                 std::equal(given.shape, given.shape + given.ndim, wanted.shape,
                            [](int64_t size, int64_t stated) {
                              return stated < 0 ? size >= 0 : size == stated;
                            });
  if (matches)
    return SCULL_OK;
  return fail(SCULL_INVALID_ARGUMENT, "%s %d must be %s, but is %s", role,
              index, describe(wanted).c_str(),
              describe(getType(given)).c_str());
}

void *scullRtResult(ScullFrame *frame, int64_t index, const int64_t *shape) {
  void *data = nullptr;
  frame->attempt([&] {
    ScullTensorType type = frame->function.results[index];
    type.shape = shape;
    if (const DLTensor *given = frame->getDestination(index)) {
      if (ScullStatus status =
              checkTensor("result", static_cast<int>(index), *given, type))
        return status;
      if (!isDenseAndAligned(*given))
        return fail(SCULL_INVALID_ARGUMENT,
                    "result %ld must be dense and aligned", index);
      data = const_cast<char *>(getData(*given));
      return SCULL_OK;
    }
    OwnedTensor &result = frame->results[index];
    ScullStatus status = allocateTensor(type, frame->neighbours, result);
    data = result ? result->dl_tensor.data : nullptr;
    return status;
  });
  return data;
}

void *scullRtArena(ScullFrame *frame, int64_t bytes) {
  frame->attempt(
      [&] { return frame->arena.allocate(bytes, frame->neighbours); });
  return frame->arena.data();
}

void scullRtLaunch(ScullFrame *frame, ScullKernel kernel, const int64_t *words,
                   int64_t tasks, int64_t cycles, int64_t scratchBytes) {
  frame->attempt(
      [&] { return runTasks(kernel, words, tasks, cycles, scratchBytes); });
}

void scullRtRequire(ScullFrame *frame, int64_t holds, const char *message,
                    const int64_t *values) {
  if (holds)
    return;
  frame->attempt([&] {
    std::string text = message;
    for (size_t at = 0; (at = text.find("{}", at)) != std::string::npos;)
      text.replace(at, 2, std::to_string(*values++));
    return fail(SCULL_INVALID_ARGUMENT, "%s", text.c_str());
  });
}

static ScullStatus call(const ScullFunction &function,
                        const DLTensor *arguments,
                        const DLTensor *const *destinations,
                        DLManagedTensor **results) {
  ScullFrame frame = {function, destinations};
  std::vector<OwnedTensor> copies;
  std::vector<int64_t> words;
  words.reserve(function.numArguments);
  for (int index = 0; index < function.numArguments; ++index) {
    const DLTensor *argument = &arguments[index];
    const ScullTensorType &type = function.arguments[index];
    if (ScullStatus status = checkTensor("argument", index, *argument, type))
      return status;
    if (!isDenseAndAligned(*argument)) {
      if (ScullStatus status = copyTensor(*argument, copies.emplace_back()))
        return status;
      argument = &copies.back()->dl_tensor;
    }
    frame.neighbours.add(getData(*argument));
    words.push_back(reinterpret_cast<intptr_t>(getData(*argument)));
    for (int dim = 0; dim < type.rank; ++dim)
      if (type.shape[dim] < 0)
        words.push_back(argument->shape[dim]);
  }

  frame.results.resize(function.numResults);
  function.code(&frame, words.data());
  if (frame.status)
    return frame.status;
  for (int index = 0; index < function.numResults; ++index)
    if (!frame.results[index] && !frame.getDestination(index))
      return fail(SCULL_INVALID_ARGUMENT, "the function leaves a result unset");
  for (OwnedTensor &result : frame.results)
    *results++ = result.release();
  return SCULL_OK;
}

ScullStatus scullCall(const ScullFunction *function, const DLTensor *arguments,
                      int32_t numArguments, DLManagedTensor **results,
                      int32_t numResults) {
  return scullCallInto(function, arguments, numArguments, nullptr, results,
                       numResults);
}

ScullStatus scullCallInto(const ScullFunction *function,
                          const DLTensor *arguments, int32_t numArguments,
                          const DLTensor *const *destinations,
                          DLManagedTensor **results, int32_t numResults) {
  std::fill_n(results, numResults, nullptr);
  if (numArguments != function->numArguments ||
      numResults != function->numResults)
    return fail(SCULL_INVALID_ARGUMENT,
                "the function has %d arguments and %d results, not %d and %d",
                function->numArguments, function->numResults, numArguments,
                numResults);
  return guard(
      [&] { return call(*function, arguments, destinations, results); });
}
