//===- Standalone.cpp - The entry points of a compiled library ------------===//
//
// The compiler renames each `scullExport_X` to `scull_NAME_X`.
//
//===----------------------------------------------------------------------===//

#include "scull/Runtime/Standalone.h"

#include "Call.h"
#include "Device.h"
#include "Status.h"
#include "Tensor.h"
#include "WeightsFile.h"
#include "scull/Runtime/Interrupts.h"

#include <algorithm>
#include <atomic>

#include <pthread.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

using namespace scull::runtime;

static bool isSupported([[maybe_unused]] const Extension &extension) {
#if defined(__x86_64__)
  std::array<unsigned, 4> words = {};
  auto &[eax, ebx, ecx, edx] = words;
  unsigned saved = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSXSAVE))
    asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & extension.state) == extension.state &&
         __get_cpuid_count(extension.leaf, 0, &eax, &ebx, &ecx, &edx) &&
         (words[extension.word] >> extension.bit & 1);
#else
  return false;
#endif
}

static ScullStatus checkCpu() {
  // In a virtual machine each CPUID takes microseconds.
  static std::atomic<bool> hasPassed = false;
  if (hasPassed.load(std::memory_order_relaxed))
    return SCULL_OK;
  Text missing;
  for (size_t index = 0; index < kExtensions.size(); ++index)
    if ((scullProgram.extensions >> index & 1) &&
        !isSupported(kExtensions[index]))
      missing.append("%s%s", *missing.get() ? ", " : "",
                     kExtensions[index].name);
  if (*missing.get())
    return fail(SCULL_UNSUPPORTED_CPU,
                "this CPU lacks %s: compile the program with another --cpu",
                missing.get());
  hasPassed = true;
  return SCULL_OK;
}

static bool mayOverwrite(int argument, int result) {
  const ScullLifetime *lifetimes = scullProgram.lifetimes;
  const ScullFunction &function = scullProgram.function;
  return lifetimes &&
         scullMayOverwrite(
             lifetimes[argument],
             lifetimes[function.numArguments + function.numWeights + result]);
}

/// The tensors' types have been checked.
static ScullStatus checkOverlaps(const DLTensor *arguments,
                                 const DLTensor *results) {
  struct Written : Extent {
    int result;
  };
  const ScullFunction &function = scullProgram.function;
  Array<Written> room(function.numResults);
  if (!room.data())
    return fail(SCULL_OUT_OF_MEMORY, "out of memory");
  Written *first = room.data(), *last = first;
  for (int result = 0; result < function.numResults; ++result)
    if (!isEmpty(results[result]))
      *last++ = {Extent::of(results[result]), result};
  std::ranges::sort(first, last, {}, &Extent::begin);
  if (Written *pair = std::adjacent_find(
          first, last, [](Extent a, Extent b) { return a.overlaps(b); });
      pair != last)
    return fail(SCULL_INVALID_ARGUMENT, "results %d and %d overlap",
                std::min(pair[0].result, pair[1].result),
                std::max(pair[0].result, pair[1].result));
  for (int argument = 0; argument < function.numArguments; ++argument) {
    Extent read = Extent::of(arguments[argument]);
    // If this one is the argument's very memory, no other overlaps that.
    Written *written =
        std::ranges::upper_bound(first, last, read.begin, {}, &Extent::end);
    if (written != last && written->overlaps(read) &&
        !(read == *written && mayOverwrite(argument, written->result) &&
          hasSameShape(arguments[argument], results[written->result])))
      return fail(SCULL_INVALID_ARGUMENT,
                  "result %d must not overlap argument %d", written->result,
                  argument);
  }
  return SCULL_OK;
}

static void trimMemory() {
  takeArena(scullProgram.function).reset();
  trimOwnPools();
}

// NOLINTBEGIN(readability-identifier-naming, *-reserved-identifier)
extern "C" {

/// glibc has this function only in an archive, which a library is not linked
/// with.
int __register_atfork(void (*)(), void (*)(), void (*)(), void *);
int pthread_atfork(void (*prepare)(), void (*parent)(),
                   void (*child)()) noexcept {
  return __register_atfork(prepare, parent, child, nullptr);
}

ScullStatus scullExport_shapes(const DLTensor *arguments, int32_t numArguments,
                               DLTensor *results, int32_t numResults) {
  if (ScullStatus status = checkCpu())
    return status;
  return scullGetResultShapes(&scullProgram.function, arguments, numArguments,
                              results, numResults);
}

ScullStatus scullExport_run(const DLTensor *arguments, int32_t numArguments,
                            const DLTensor *results, int32_t numResults) {
  const ScullFunction *function = nullptr;
  ScullStatus status = checkCpu();
  if (!status)
    status = getBoundFunction(function);
  if (!status)
    status = checkCall(*function, arguments, numArguments, results, numResults);
  if (!status)
    status = checkResults(*function, arguments, results);
  if (!status)
    status = checkOverlaps(arguments, results);
  return status ? status : callInto(*function, arguments, results);
}

ScullStatus scullExport_call(const DLTensor *arguments, int32_t numArguments,
                             DLManagedTensor **results, int32_t numResults) {
  const ScullFunction *function = nullptr;
  ScullStatus status = checkCpu();
  if (!status)
    status = getBoundFunction(function);
  return status ? status
                : scullCall(function, arguments, numArguments, results,
                            numResults);
}

ScullStatus scullExport_open_weights(const char *path) {
  return openWeights(path);
}

const char *scullExport_error() { return scullGetErrorMessage(); }

ScullStatus scullExport_set_threads(int32_t count) {
  return scullSetNumThreads(count);
}

void scullExport_set_stream(void *stream) { scullSetStream(stream); }

void scullExport_set_allocator(void *(*allocate)(void *, int32_t, int64_t),
                               void *host) {
  scullSetAllocator({allocate, host});
}

void scullExport_set_cpu_allocator(void *(*allocate)(void *, int64_t),
                                   void *host) {
  getCpuAllocator() = {allocate, host};
}

void scullExport_set_interrupt_check(int (*check)()) {
  scullSetInterruptCheck(check);
}

const ScullLibrary *scullExport_library() {
  static ScullLibrary library;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const ScullFunction &function = scullProgram.function;
    library = {.abiVersion = SCULL_ABI_VERSION,
               .name = scullProgram.name,
               .numArguments = function.numArguments,
               .numResults = function.numResults,
               .arguments = function.arguments,
               .results = function.results,
               .device = function.device
                             ? function.device->getDriver()->getType()
                             : kDLCPU,
               .shapes = scullExport_shapes,
               .run = scullExport_run,
               .call = scullExport_call,
               .error = scullExport_error,
               .setThreads = scullSetNumThreads,
               .setStream = scullSetStream,
               .lendThreads = scullLendThreads,
               .trimMemory = trimMemory};
  });
  return &library;
}

const ScullModel *scullExport_model() {
  static ScullModel model;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    model = {scullProgram.names,
             scullProgram.names + scullProgram.function.numArguments,
             scullProgram.weightsFile, openWeights};
  });
  return &model;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, *-reserved-identifier)
