// Runs a compiled library of f32 tensors on raw files:
//
//   driver LIBRARY SYMBOL SIZE... < arguments > results
//
// There is a SIZE for each dimension of each argument.

#include "scull/Runtime/ABI.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MaxTensors = 8, MaxSizes = 32 };

static size_t countElements(const DLTensor *tensor) {
  size_t count = 1;
  for (int dim = 0; dim < tensor->ndim; ++dim)
    count *= tensor->shape[dim];
  return count;
}

int main(int argc, char **argv) {
  void *handle = dlopen(argv[1], RTLD_NOW);
  if (!handle)
    return fputs(dlerror(), stderr), 2;
  const ScullLibrary *library =
      ((const ScullLibrary *(*)(void))dlsym(handle, argv[2]))();
  int64_t sizes[MaxSizes], *next = sizes;
  for (int word = 3; word < argc; ++word)
    sizes[word - 3] = strtol(argv[word], NULL, 10);

  DLTensor arguments[MaxTensors];
  for (int index = 0; index < library->numArguments; ++index) {
    ScullTensorType type = library->arguments[index];
    DLTensor *argument = &arguments[index];
    *argument = (DLTensor){NULL, {kDLCPU, 0}, type.rank, type.dtype, next};
    next += type.rank;
    size_t count = countElements(argument);
    argument->data = calloc(count, sizeof(float));
    if (fread(argument->data, sizeof(float), count, stdin) != count)
      return 2;
  }
  DLManagedTensor *results[MaxTensors];
  ScullStatus status = library->call(arguments, library->numArguments, results,
                                     library->numResults);
  if (status != SCULL_OK)
    return fprintf(stderr, "status %d: %s\n", status, library->error()), 1;
  for (int index = 0; index < library->numResults; ++index)
    fwrite(results[index]->dl_tensor.data, sizeof(float),
           countElements(&results[index]->dl_tensor), stdout);
  return 0;
}
