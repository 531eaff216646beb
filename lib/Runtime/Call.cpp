//===- Call.cpp - One call of a compiled function -------------------------===//

#include "Call.h"

#include "Device.h"
#include "Status.h"
#include "Strides.h"
#include "Tensor.h"
#include "Threads.h"
#include "scull/Runtime/Interrupts.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

using namespace scull::runtime;

struct ScullFrame {
  /// Runs `request` unless an earlier one has failed.
  template <typename Request>
  void attempt(Request request) {
    if (status == SCULL_OK)
      status = request();
  }

  const DLTensor *getDestination(int64_t result) const {
    return given          ? &given[result]
           : destinations ? destinations[result]
                          : nullptr;
  }

  const ScullFunction &function;
  /// If not, no memory is touched and no kernel runs.
  bool isReal = true;
  /// A result is described in `shapes`, or is written to the caller's memory,
  /// or else is allocated in `results`.
  DLTensor *shapes = nullptr;
  DLDevice shapesDevice = {kDLCPU, 0};
  const DLTensor *given = nullptr, *const *destinations = nullptr;
  DLManagedTensor **results = nullptr;

  ScullStatus status = SCULL_OK;
  int32_t numResultsSet = 0;
  Neighbours neighbours;
  /// The second is for a function that owns its arena.
  Buffer arena{/*isArena=*/true};
  OwnedTensor ownArena;
  /// What an earlier call has prepared, or else what this one does.
  DLManagedTensor *kept = nullptr;
  OwnedTensor prepared;
  /// Where that is left for later calls, if anywhere.
  DLManagedTensor **keptLink = function.kept;
  /// Only in a real call on a GPU.
  DeviceCall *device = nullptr;
  /// There, where the next fixed argument is kept, if those are.
  char *nextFixed = nullptr;
};

/// `role` is what messages call the tensor.
static ScullStatus checkType(const ScullFunction &function, const char *role,
                             int64_t index, const DLTensor &given,
                             const ScullTensorType &wanted) {
  // Pinned memory is the host's too.
  if (given.device.device_type != kDLCPU &&
      given.device.device_type != kDLCUDAHost &&
      (!isOnGpu(given) || !function.device ||
       function.device->getDriver()->getType() != kDLCUDA))
    return fail(SCULL_INVALID_ARGUMENT, "%s %ld is not on the CPU", role,
                index);
  if (given.ndim < 0 || given.ndim > kMaxDescribedRank ||
      (given.ndim > 0 && !given.shape))
    return fail(SCULL_INVALID_ARGUMENT, "%s %ld has no valid shape", role,
                index);
  for (int64_t size : std::span(given.shape, given.ndim))
    if (size < 0)
      return fail(SCULL_INVALID_ARGUMENT, "%s %ld has the negative size %ld",
                  role, index, size);
  bool matches = given.dtype.code == wanted.dtype.code &&
                 given.dtype.bits == wanted.dtype.bits &&
                 given.dtype.lanes == 1 && given.ndim == wanted.rank &&
                 std::equal(given.shape, given.shape + given.ndim, wanted.shape,
                            [](int64_t size, int64_t stated) {
                              return stated < 0 || size == stated;
                            });
  if (!matches)
    return fail(SCULL_INVALID_ARGUMENT, "%s %ld must be %s, but is %s", role,
                index, describe(wanted).get(), describe(getType(given)).get());
  if (countBytes(getType(given)) < 0)
    return fail(SCULL_INVALID_ARGUMENT, "the size of %s %ld overflows", role,
                index);
  return SCULL_OK;
}

static ScullStatus checkData(const char *role, int64_t index,
                             const DLTensor &tensor) {
  if (tensor.data || isEmpty(tensor))
    return SCULL_OK;
  return fail(SCULL_INVALID_ARGUMENT, "%s %ld has no data", role, index);
}

static ScullStatus checkDestination(const ScullFunction &function,
                                    int64_t index, const DLTensor &given,
                                    const ScullTensorType &type) {
  if (ScullStatus status = checkType(function, "result", index, given, type))
    return status;
  if (!isDenseAndAligned(given))
    return fail(SCULL_INVALID_ARGUMENT, "result %ld must be dense and aligned",
                index);
  return checkData("result", index, given);
}

static ScullStatus describeResult(int64_t index, const ScullTensorType &type,
                                  DLDevice device, DLTensor &result) {
  if (type.rank > 0 && (result.ndim < type.rank || !result.shape))
    return fail(SCULL_INVALID_ARGUMENT,
                "result %ld has rank %d: point its shape at room for so many "
                "sizes, and set its ndim",
                index, type.rank);
  int64_t *strides = getLastingStrides(type);
  if (!strides)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  std::copy_n(type.shape, type.rank, result.shape);
  result = {result.data, device, type.rank, type.dtype, result.shape, strides};
  return SCULL_OK;
}

/// Gives the address at which kernels write the result.
static ScullStatus placeResult(ScullFrame &frame, int64_t index,
                               const ScullTensorType &type, void **data) {
  const DLTensor *result = frame.getDestination(index);
  if (result) {
    if (ScullStatus status =
            checkDestination(frame.function, index, *result, type))
      return status;
    frame.neighbours.add(getData(*result));
  } else {
    OwnedTensor made;
    if (ScullStatus status = frame.device && frame.device->isResident
                                 ? frame.device->makeResult(type, made)
                                 : allocateTensor(type, frame.neighbours, made))
      return status;
    result = &(frame.results[index] = made.release())->dl_tensor;
  }
  *data = const_cast<char *>(getData(*result));
  return frame.device ? frame.device->passResult(index, *result, data)
                      : SCULL_OK;
}

void *scullRtResult(ScullFrame *frame, int64_t index, const int64_t *shape) {
  void *data = nullptr;
  ++frame->numResultsSet;
  frame->attempt([&] {
    ScullTensorType type = frame->function.results[index];
    type.shape = shape;
    return frame->shapes ? describeResult(index, type, frame->shapesDevice,
                                          frame->shapes[index])
                         : placeResult(*frame, index, type, &data);
  });
  return data;
}

OwnedTensor scull::runtime::takeArena(const ScullFunction &function) {
  return OwnedTensor(function.arena
                         ? std::atomic_ref(*function.arena).exchange(nullptr)
                         : nullptr);
}

/// Calls that run at once find it taken, and allocate from the pool.
static ScullStatus reuseArena(ScullFrame &frame, int64_t bytes, void *&data) {
  frame.ownArena = takeArena(frame.function);
  if (!frame.ownArena || *frame.ownArena->dl_tensor.shape < bytes) {
    frame.ownArena.reset();
    if (ScullStatus status = allocateTensor({{kDLInt, 8, 1}, 1, &bytes},
                                            frame.neighbours, frame.ownArena))
      return status;
  }
  data = frame.ownArena->dl_tensor.data;
  return SCULL_OK;
}

void *scullRtArena(ScullFrame *frame, int64_t bytes) {
  void *data = nullptr;
  if (frame->isReal)
    frame->attempt([&] {
      if (frame->device)
        return frame->device->allocate(bytes, &data);
      if (const CpuAllocator &allocator = getCpuAllocator();
          allocator.allocate && bytes != 0)
        return allocator.lend(bytes, frame->neighbours, data);
      if (frame->function.arena)
        return reuseArena(*frame, bytes, data);
      ScullStatus status = frame->arena.allocate(bytes, frame->neighbours);
      data = frame->arena.data();
      return status;
    });
  return data;
}

void *scullRtKeep(ScullFrame *frame, int64_t bytes) {
  if (frame->kept)
    return frame->kept->dl_tensor.data;
  if (frame->isReal && !frame->device)
    frame->attempt([&] {
      return allocateTensor({{kDLInt, 8, 1}, 1, &bytes}, frame->neighbours,
                            frame->prepared);
    });
  return frame->prepared ? frame->prepared->dl_tensor.data : nullptr;
}

int64_t scullRtIsFirst(ScullFrame *frame) { return !frame->kept; }

/// Of several first calls at once, the first to end wins. None holds a lock,
/// which a `fork` could leave locked.
static void publishPrepared(ScullFrame &frame) {
  DLManagedTensor *none = nullptr;
  if (frame.prepared && frame.keptLink &&
      std::atomic_ref(*frame.keptLink)
          .compare_exchange_strong(none, frame.prepared.get()))
    std::ignore = frame.prepared.release();
}

void *scullRtUpload(ScullFrame *frame, const void *const *source,
                    int64_t bytes) {
  void *data = nullptr;
  if (frame->device)
    frame->attempt(
        [&] { return frame->device->upload(*source, bytes, &data); });
  return data;
}

void scullRtDispatch(ScullFrame *frame, int64_t number, const char *kernel,
                     const char *kinds, const int64_t *words, int64_t blocks,
                     int64_t threads) {
  if (frame->device)
    frame->attempt([&] {
      return frame->device->dispatch(number,
                                     {kernel, kinds, words, blocks, threads});
    });
}

void scullRtLaunch(ScullFrame *frame, ScullKernel kernel, const int64_t *words,
                   int64_t tasks, int64_t cycles, int64_t scratchBytes) {
  if (frame->isReal)
    frame->attempt(
        [&] { return runTasks(kernel, words, tasks, cycles, scratchBytes); });
}

/// Each {} in the message stands for the next value.
static ScullStatus failWith(ScullStatus status, const char *message,
                            const int64_t *values) {
  Text text;
  for (const char *gap; (gap = std::strstr(message, "{}")); message = gap + 2)
    text.append("%.*s%ld", static_cast<int>(gap - message), message, *values++);
  return fail(status, "%s%s", text.get(), message);
}

void scullRtRequire(ScullFrame *frame, int64_t holds, const char *message,
                    const int64_t *values) {
  if (!holds)
    frame->attempt(
        [&] { return failWith(SCULL_INVALID_ARGUMENT, message, values); });
}

/// Replaces an address by the word that kernels have left there.
static ScullStatus fetch(const ScullFrame &frame, int64_t &word) {
  const auto *address = std::bit_cast<const int64_t *>(word);
  if (frame.device)
    return frame.device->download(address, sizeof(word), &word);
  word = *address;
  return SCULL_OK;
}

void scullRtCheck(ScullFrame *frame, const char *message, int64_t *words) {
  if (!frame->isReal)
    return;
  frame->attempt([&] {
    if (ScullStatus status = fetch(*frame, words[0]); status || words[0] == 0)
      return status;
    ScullStatus status = fetch(*frame, words[1]);
    return status ? status : failWith(SCULL_OUT_OF_RANGE, message, words + 1);
  });
}

int64_t scullRtTest(ScullFrame *frame, const char *const *mask) {
  if (!frame->isReal)
    return 0;
  // A loop need not launch any kernel that is long enough to ask.
  frame->attempt([] {
    return scullIsInterrupted() ? fail(SCULL_INTERRUPTED, "interrupted")
                                : SCULL_OK;
  });
  char isSet = 1;
  if (mask && frame->device)
    frame->attempt([&] { return frame->device->download(*mask, 1, &isSet); });
  else if (mask && frame->status == SCULL_OK)
    isSet = **mask;
  return frame->status == SCULL_OK && isSet;
}

void scullRtCopy(ScullFrame *frame, char *const *buffers, int64_t bytes) {
  if (!frame->isReal || frame->status || bytes <= 0 || buffers[0] == buffers[1])
    return;
  if (frame->device)
    frame->status = frame->device->copy(Driver::Direction::OnDevice, buffers[1],
                                        buffers[0], bytes);
  else
    std::memcpy(buffers[1], buffers[0], bytes);
}

static int64_t alignForDevice(int64_t bytes) {
  constexpr int64_t kLineBytes = 64;
  return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes;
}

/// A device keeps the fixed arguments too, after what is computed from them,
/// unless some are there already.
static ScullStatus keepOnDevice(ScullFrame &frame, const DLTensor *arguments) {
  const ScullDeviceCode &code = *frame.function.device;
  int64_t fixedBytes = 0;
  bool areOnHost = true;
  for (int index = 0; index < frame.function.numArguments; ++index) {
    if (code.fixed[index] != 'f')
      continue;
    areOnHost &= !isOnGpu(arguments[index]);
    fixedBytes += alignForDevice(countBytes(getType(arguments[index])));
  }
  int64_t bytes = code.keptBytes + (areOnHost ? fixedBytes : 0);
  if (frame.keptLink) {
    // Another device's block may be added meanwhile.
    DLManagedTensor **last = nullptr;
    while (last != frame.keptLink) {
      last = frame.keptLink;
      frame.kept = std::atomic_ref(*last).load();
      frame.keptLink = frame.device->findKept(last, bytes);
    }
  }
  if (!frame.kept && bytes > 0)
    if (ScullStatus status = frame.device->keep(bytes, frame.prepared))
      return status;
  if (bytes > code.keptBytes)
    frame.nextFixed =
        static_cast<char *>(scullRtKeep(&frame, bytes)) + code.keptBytes;
  return SCULL_OK;
}

/// Appends the words of an argument. One that kernels cannot read where it is
/// goes through `copy`.
static ScullStatus passArgument(ScullFrame &frame, int index,
                                const DLTensor *argument, OwnedTensor &copy,
                                int64_t *&words) {
  void *data = nullptr;
  bool isKept = frame.nextFixed && frame.function.device->fixed[index] == 'f';
  if (frame.isReal && !(isKept && frame.kept)) {
    if (ScullStatus status = checkData("argument", index, *argument))
      return status;
    // Weights that are mapped from a file are often not aligned, which the CPUs
    // that Scull compiles for do not mind.
    if (!isOnGpu(*argument) && !isEmpty(*argument) &&
        !(frame.device ? isDenseAndAligned(*argument) : isDense(*argument))) {
      if (ScullStatus status = copyTensor(*argument, copy))
        return status;
      argument = &copy->dl_tensor;
    }
    data = const_cast<char *>(getData(*argument));
    frame.neighbours.add(data);
  }
  if (isKept) {
    int64_t bytes = countBytes(getType(*argument));
    if (!frame.kept && bytes > 0)
      if (ScullStatus status = frame.device->copy(Driver::Direction::ToDevice,
                                                  frame.nextFixed, data, bytes))
        return status;
    data =
        std::exchange(frame.nextFixed, frame.nextFixed + alignForDevice(bytes));
  } else if (frame.device) {
    if (ScullStatus status =
            frame.device->passArgument(index, *argument, &data))
      return status;
  }
  *words++ = reinterpret_cast<intptr_t>(data);
  const ScullTensorType &type = frame.function.arguments[index];
  for (int dim = 0; dim < type.rank; ++dim)
    if (type.shape[dim] < 0)
      *words++ = argument->shape[dim];
  return SCULL_OK;
}

static ScullStatus passWeights(ScullFrame &frame, int64_t *words) {
  const ScullFunction &function = frame.function;
  for (const DLTensor &weight :
       std::span(function.weights, function.numWeights)) {
    void *data = frame.isReal ? const_cast<char *>(getData(weight)) : nullptr;
    if (frame.device)
      if (ScullStatus status =
              frame.device->upload(data, countBytes(getType(weight)), &data))
        return status;
    *words++ = reinterpret_cast<intptr_t>(data);
  }
  return SCULL_OK;
}

static ScullStatus enter(ScullFrame &frame, const DLTensor *arguments) {
  const ScullFunction &function = frame.function;
  size_t numWords = function.numWeights;
  for (const auto &type : std::span(function.arguments, function.numArguments))
    numWords += 1 + type.rank;
  // So that a model's call allocates nothing.
  constexpr size_t kWordsOnStack = 1024;
  Array<int64_t, kWordsOnStack> words(numWords);
  Array<OwnedTensor> copies(function.numArguments);
  if (!words.data() || !copies.data())
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  if (function.kept)
    frame.kept = std::atomic_ref(*function.kept).load();
  std::optional<DeviceCall> device;
  if (function.device && frame.isReal) {
    frame.device = &device.emplace(*function.device);
    if (ScullStatus status = device->begin(arguments, function.numArguments))
      return status;
    if (ScullStatus status = keepOnDevice(frame, arguments))
      return status;
  }
  int64_t *next = words.data();
  for (int index = 0; index < function.numArguments; ++index)
    if (ScullStatus status = passArgument(frame, index, &arguments[index],
                                          copies.data()[index], next))
      return status;
  if (ScullStatus status = passWeights(frame, next))
    return status;
  function.code(&frame, words.data());
  if (frame.prepared && device)
    frame.attempt([&] { return device->finish("preparing weights"); });
  // That of a call which prepares the weights is larger than the others need.
  if (frame.ownArena && !frame.prepared)
    frame.ownArena.reset(
        std::atomic_ref(*function.arena).exchange(frame.ownArena.release()));
  if (!frame.status && frame.numResultsSet != function.numResults)
    return fail(SCULL_INVALID_ARGUMENT, "the function leaves a result unset");
  if (!frame.status)
    publishPrepared(frame);
  return frame.status || !device ? frame.status : device->end();
}

ScullStatus scull::runtime::checkCall(const ScullFunction &function,
                                      const DLTensor *arguments,
                                      int32_t numArguments, const void *results,
                                      int32_t numResults) {
  if (numArguments != function.numArguments ||
      numResults != function.numResults)
    return fail(SCULL_INVALID_ARGUMENT,
                "the function has %d arguments and %d results, not %d and %d",
                function.numArguments, function.numResults, numArguments,
                numResults);
  if ((numArguments && !arguments) || (numResults && !results))
    return fail(SCULL_INVALID_ARGUMENT,
                "the arguments or the results are null");
  for (int index = 0; index < numArguments; ++index)
    if (ScullStatus status =
            checkType(function, "argument", index, arguments[index],
                      function.arguments[index]))
      return status;
  return SCULL_OK;
}

ScullStatus scull::runtime::checkResults(const ScullFunction &function,
                                         const DLTensor *arguments,
                                         const DLTensor *results) {
  ScullFrame frame = {.function = function, .isReal = false, .given = results};
  return enter(frame, arguments);
}

ScullStatus scull::runtime::callInto(const ScullFunction &function,
                                     const DLTensor *arguments,
                                     const DLTensor *results) {
  ScullFrame frame = {.function = function, .given = results};
  return enter(frame, arguments);
}

ScullStatus scullGetResultShapes(const ScullFunction *function,
                                 const DLTensor *arguments,
                                 int32_t numArguments, DLTensor *results,
                                 int32_t numResults) {
  if (ScullStatus status =
          checkCall(*function, arguments, numArguments, results, numResults))
    return status;
  ScullFrame frame = {
      .function = *function, .isReal = false, .shapes = results};
  for (const DLTensor &argument : std::span(arguments, numArguments))
    if (isOnGpu(argument))
      frame.shapesDevice = argument.device;
  return enter(frame, arguments);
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
  if (results)
    std::fill_n(results, numResults, nullptr);
  if (ScullStatus status =
          checkCall(*function, arguments, numArguments,
                    static_cast<const void *>(results), numResults))
    return status;
  ScullFrame frame = {
      .function = *function, .destinations = destinations, .results = results};
  ScullStatus status = enter(frame, arguments);
  if (status)
    for (DLManagedTensor *&result : std::span(results, numResults))
      OwnedTensor(std::exchange(result, nullptr)).reset();
  return status;
}
