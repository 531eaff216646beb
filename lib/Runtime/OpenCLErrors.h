//===- OpenCLErrors.h - What OpenCL's codes mean ----------------*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_OPENCLERRORS_H
#define SCULL_LIB_RUNTIME_OPENCLERRORS_H

#include "Status.h"

namespace scull::runtime {

/// OpenCL has no function that describes a code. These are those that the calls
/// which Scull makes can give.
inline ScullStatus checkOpenCL(int code, const char *work,
                               const char *detail = "") {
  struct Error {
    int code;
    const char *name, *meaning;
  };
  static constexpr auto kErrors = std::to_array<Error>({
      {-1, "CL_DEVICE_NOT_FOUND", "there is no such device"},
      {-2, "CL_DEVICE_NOT_AVAILABLE", "the device is in use or turned off"},
      {-3, "CL_COMPILER_NOT_AVAILABLE", "the driver has no compiler"},
      {-4, "CL_MEM_OBJECT_ALLOCATION_FAILURE", "the device is out of memory"},
      {-5, "CL_OUT_OF_RESOURCES",
       "the device ran out of resources, or a kernel faulted"},
      {-6, "CL_OUT_OF_HOST_MEMORY", "the host is out of memory"},
      {-11, "CL_BUILD_PROGRAM_FAILURE", "the driver cannot compile them"},
      {-30, "CL_INVALID_VALUE", "the driver refuses a value"},
      {-33, "CL_INVALID_DEVICE", "the device is gone"},
      {-34, "CL_INVALID_CONTEXT", "the context is gone"},
      {-36, "CL_INVALID_COMMAND_QUEUE", "the queue is gone, as after a fault"},
      {-43, "CL_INVALID_BUILD_OPTIONS", "the driver refuses an option"},
      {-45, "CL_INVALID_PROGRAM_EXECUTABLE", "the kernels were not built"},
      {-46, "CL_INVALID_KERNEL_NAME", "there is no such kernel"},
      {-49, "CL_INVALID_ARG_INDEX", "the kernel has fewer arguments"},
      {-50, "CL_INVALID_ARG_VALUE", "the driver refuses an argument"},
      {-51, "CL_INVALID_ARG_SIZE", "an argument has another size"},
      {-52, "CL_INVALID_KERNEL_ARGS", "the kernel has more arguments"},
      {-54, "CL_INVALID_WORK_GROUP_SIZE",
       "the device cannot run so many threads in a block"},
      {-55, "CL_INVALID_WORK_ITEM_SIZE",
       "the device cannot run so many threads in a row"},
      {-59, "CL_INVALID_OPERATION", "the device does not support it"},
      {-63, "CL_INVALID_GLOBAL_WORK_SIZE",
       "the device cannot run so many threads"},
  });
  if (!code)
    return SCULL_OK;
  Error error = {code, "an unknown error", "see the driver's documentation"};
  for (const Error &known : kErrors)
    error = known.code == code ? known : error;
  return fail(code == -4 || code == -6 ? SCULL_OUT_OF_MEMORY
                                       : SCULL_DEVICE_ERROR,
              "OpenCL: %s failed with %s (%d): %s%s%s", work, error.name, code,
              error.meaning, *detail ? "\n" : "", detail);
}

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_OPENCLERRORS_H
