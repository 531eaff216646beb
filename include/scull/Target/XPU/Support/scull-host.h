// What Scull's XPU launchers share: checks, device memory and errors.

#ifndef SCULL_HOST_H
#define SCULL_HOST_H

#include "scull-api.h"
#include "xpu/runtime.h"

#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Programs from different versions of Scull may be linked together.
namespace {

inline long long min(long long a, long long b) { return a < b ? a : b; }
inline long long max(long long a, long long b) { return a < b ? b : a; }

inline long long quotient(unsigned long long a, unsigned long long b) {
  return a / b;
}
inline long long modulo(unsigned long long a, unsigned long long b) {
  return a % b;
}

struct TensorType {
  int elementBytes, rank;
  // A negative size stands for any size.
  long long shape[32];
};

class Call;

struct Program {
  void (*body)(Call &call);
  int numArguments, numResults, numAllocations;
  // Those of the arguments, then those of the results.
  const TensorType *types;
};

// One call of a program. After a method has given false, the body returns.
class Call {
public:
  static ScullXpuStatus shapes(const Program &program,
                               const ScullXpuTensor *arguments,
                               ScullXpuTensor *results) {
    Call call(program, arguments, results, {});
    call.shapesOut = results;
    call.start();
    return call.finish();
  }

  static ScullXpuStatus launch(const Program &program,
                               const ScullXpuTensor *arguments,
                               const ScullXpuTensor *results,
                               const ScullXpuContext *context) {
    Call call(program, arguments, results,
              context ? *context : ScullXpuContext{});
    call.start();
    return call.finish();
  }

  static ScullXpuStatus runFromHost(const Program &program,
                                    const ScullXpuTensor *arguments,
                                    const ScullXpuTensor *results) {
    Call call(program, arguments, results, {nullptr, nullptr, nullptr, 1});
    call.isFromHost = true;
    call.start();
    for (int index = 0; index < program.numResults && !call.outcome.status;
         ++index) {
      const int at = program.numArguments + index;
      call.copy(results[index].data, call.onDevice[at], call.getBytes(at),
                XPU_DEVICE_TO_HOST);
    }
    return call.finish();
  }

  long long size(int argument, int dim) const {
    return arguments[argument].shape[dim];
  }

  // Each {} in the message stands for the next value.
  bool require(bool holds, const char *message,
               std::initializer_list<long long> values) {
    if (holds)
      return true;
    return fail(SCULL_XPU_INVALID_PARAMETER, "%s", fillIn(message, values));
  }

  // Kernels have left how many values break a rule, and one of them, for which
  // the first {} in the message stands.
  bool check(const void *count, const void *value, const char *message,
             std::initializer_list<long long> sizes) {
    long long word = 0;
    if (!drain() || !copy(&word, count, sizeof(word), XPU_DEVICE_TO_HOST))
      return false;
    if (word == 0)
      return true;
    return copy(&word, value, sizeof(word), XPU_DEVICE_TO_HOST) &&
           fail(SCULL_XPU_OUT_OF_RANGE, "%s",
                fillIn(fillIn(message, {word}), sizes));
  }

  bool setResult(int index, std::initializer_list<long long> shape) {
    const int rank = static_cast<int>(shape.size());
    if (!shapesOut)
      return checkShape(program.numArguments + index, rank, shape.begin());
    shapesOut[index].rank = rank;
    for (int dim = 0; dim < rank; ++dim)
      shapesOut[index].shape[dim] = shape.begin()[dim];
    return true;
  }

  // Comes after every check, and before anything that needs the device.
  bool begin() {
    if (shapesOut)
      return false;
    const int count = program.numArguments + program.numResults;
    onDevice = static_cast<void **>(
        calloc(2 * count + program.numAllocations + 1, sizeof(void *)));
    if (!onDevice)
      return fail(SCULL_XPU_NO_MEMORY, "%s", "the host is out of memory");
    owned = onDevice + count;
    for (int at = 0; at < count; ++at) {
      void *data = onDevice[at] = getTensor(at).data;
      if (!data && getBytes(at) > 0)
        return refuse(at, "%s", "has no data");
      if (isFromHost &&
          (!allocate(onDevice[at], getBytes(at)) ||
           (at < program.numArguments &&
            !copy(onDevice[at], data, getBytes(at), XPU_HOST_TO_DEVICE))))
        return false;
    }
    return true;
  }

  void *argument(int index) const { return onDevice[index]; }
  void *result(int index) const {
    return onDevice[program.numArguments + index];
  }

  // The memory lasts until the call ends.
  bool allocate(void *&memory, long long bytes) {
    memory = nullptr;
    if (bytes == 0)
      return true;
    if (context.allocate) {
      memory = context.allocate(context.host, bytes);
      return memory || fail(SCULL_XPU_NO_MEMORY,
                            "the caller has no workspace of %lld bytes", bytes);
    }
    if (const int code = xpu_malloc(&memory, bytes))
      return report(code, "xpu_malloc of %lld bytes", bytes);
    owned[numOwned++] = memory;
    return true;
  }

  // Sets `kept` and `isFirst`.
  bool keep(long long bytes) {
    void *memory = context.kept ? *context.kept : nullptr;
    isFirst = !memory;
    if (isFirst && context.kept && bytes > 0) {
      if (const int code = xpu_malloc(&memory, bytes))
        return report(code, "xpu_malloc of %lld bytes", bytes);
      unpublished = memory;
    } else if (isFirst && !allocate(memory, bytes)) {
      return false;
    }
    kept = static_cast<char *>(memory);
    return true;
  }

  // Uploads a constant to its place in `kept`, unless an earlier call has.
  bool fill(void *place, const void *data, long long bytes) {
    // A copy is not queued, and earlier calls may still use the workspace.
    isBusy |= context.allocate && !context.kept;
    return !isFirst ||
           (drain() && copy(place, data, bytes, XPU_HOST_TO_DEVICE));
  }

  // Reads the mask of a branch or a loop, which earlier calls may still write.
  bool test(bool &holds, const void *mask) {
    unsigned char byte = 0;
    isBusy = true;
    const bool isRead = drain() && copy(&byte, mask, 1, XPU_DEVICE_TO_HOST);
    holds = byte != 0;
    return isRead;
  }

  // `status` is what a function of the vendor's library gave.
  bool called(const char *function, int status) {
    static const char *const meanings[] = {
        "an invalid parameter", "a runtime error", "too little workspace",
        "a case that it does not implement"};
    if (!status)
      return launched(function, 0);
    isBusy = true;
    outcome.kernel = function;
    outcome.code = status;
    const bool isKnown = status > 0 && status <= SCULL_XPU_NOT_IMPLEMENTED;
    return fail(isKnown ? status : SCULL_XPU_RUNTIME_ERROR,
                "%s failed with status %d: %s", function, status,
                isKnown ? meanings[status - 1] : "an unknown error");
  }

  // `code` is what the launch gave. A fault shows only in a wait.
  bool launched(const char *kernel, int code) {
    isBusy = !code && !context.waits;
    const int waited = isBusy ? 0 : xpu_wait(stream);
    if (!code && !waited)
      return true;
    outcome.kernel = kernel;
    return report(code ? code : waited, "kernel %s", kernel);
  }

  XPUStream stream;
  // The context of the vendor's library, and how to end it if it is this
  // call's.
  void *library;
  void (*closeLibrary)(void *) = nullptr;
  char *kept = nullptr;
  bool isFirst = true;

private:
  Call(const Program &program, const ScullXpuTensor *arguments,
       const ScullXpuTensor *results, const ScullXpuContext &context)
      : stream(static_cast<XPUStream>(context.stream)),
        library(context.library), program(program), context(context),
        arguments(arguments), results(results) {}

  // Waits for the kernels that may still run.
  bool drain() {
    const int code = isBusy ? xpu_wait(stream) : 0;
    isBusy = false;
    return !code || (!outcome.status && report(code, "%s", "a kernel"));
  }

  const ScullXpuTensor &getTensor(int at) const {
    return at < program.numArguments ? arguments[at]
                                     : results[at - program.numArguments];
  }

  // Negative past any real size.
  long long getBytes(int at) const {
    const long long limit = 1LL << 50;
    const ScullXpuTensor &tensor = getTensor(at);
    long long bytes = program.types[at].elementBytes, bound = bytes;
    for (int dim = 0; dim < tensor.rank; ++dim) {
      if (tensor.shape[dim] < 0 || tensor.shape[dim] > limit / bound)
        return -1;
      bound *= max(tensor.shape[dim], 1);
      bytes *= tensor.shape[dim];
    }
    return bytes;
  }

  bool checkShape(int at, int rank, const long long *shape) {
    const ScullXpuTensor &tensor = getTensor(at);
    if (tensor.rank != rank)
      return refuse(at, "must have rank %d, but has %d", rank, tensor.rank);
    for (int dim = 0; dim < rank; ++dim)
      if (shape[dim] >= 0 && tensor.shape[dim] != shape[dim])
        return refuse(at, "must have size %lld in dimension %d, but has %lld",
                      shape[dim], dim, tensor.shape[dim]);
    return getBytes(at) >= 0 || refuse(at, "%s", "has a negative or huge size");
  }

  void start() {
    if ((program.numArguments && !arguments) ||
        (program.numResults && !results)) {
      fail(SCULL_XPU_INVALID_PARAMETER, "%s", "a list of tensors is null");
      return;
    }
    for (int at = 0; at < program.numArguments; ++at)
      if (!checkShape(at, program.types[at].rank, program.types[at].shape))
        return;
    program.body(*this);
  }

  ScullXpuStatus finish() {
    if (!context.allocate || closeLibrary || unpublished)
      drain();
    if (closeLibrary)
      closeLibrary(library);
    if (unpublished && outcome.status)
      owned[numOwned++] = unpublished;
    else if (unpublished)
      *context.kept = unpublished;
    for (int index = 0; index < numOwned; ++index) {
      const int code = xpu_free(owned[index]);
      if (code && !outcome.status)
        report(code, "%s", "xpu_free");
    }
    free(onDevice);
    return outcome;
  }

  bool copy(void *to, const void *from, long long bytes, XPUMemcpyKind kind) {
    const int code = bytes ? xpu_memcpy(to, from, bytes, kind) : 0;
    return !code || report(code, "xpu_memcpy of %lld bytes", bytes);
  }

  template <typename... Values>
  void append(const char *format, Values... values) {
    const size_t used = strlen(outcome.message);
    snprintf(outcome.message + used, sizeof(outcome.message) - used, format,
             values...);
  }

  // Appends `message` up to the place of the last value, and gives the rest.
  const char *fillIn(const char *message,
                     std::initializer_list<long long> values) {
    for (const long long value : values) {
      const char *place = strstr(message, "{}");
      if (!place)
        break;
      append("%.*s%lld", static_cast<int>(place - message), message, value);
      message = place + 2;
    }
    return message;
  }

  // These three add to the message, and give false.
  template <typename... Values>
  bool fail(int status, const char *format, Values... values) {
    outcome.status = status;
    append(format, values...);
    return false;
  }

  template <typename... Values>
  bool refuse(int at, const char *format, Values... values) {
    const bool isArgument = at < program.numArguments;
    append("%s %d ", isArgument ? "argument" : "result",
           isArgument ? at : at - program.numArguments);
    return fail(SCULL_XPU_INVALID_PARAMETER, format, values...);
  }

  template <typename Value>
  bool report(int code, const char *what, Value value) {
    outcome.code = code < 0 ? -code : code;
    append(what, value);
    return fail(outcome.code == XPUERR_NOMEM ? SCULL_XPU_NO_MEMORY
                                             : SCULL_XPU_RUNTIME_ERROR,
                " failed with error %d: %s", outcome.code, xpu_strerror(code));
  }

  const Program &program;
  const ScullXpuContext context;
  const ScullXpuTensor *arguments, *results;
  ScullXpuTensor *shapesOut = nullptr;
  bool isFromHost = false, isBusy = false;
  // Each argument and result, and after them what `finish` frees.
  void **onDevice = nullptr, **owned = nullptr;
  int numOwned = 0;
  // What this call leaves in `context.kept` if it succeeds.
  void *unpublished = nullptr;
  ScullXpuStatus outcome = {};
};

} // namespace

#endif // SCULL_HOST_H
