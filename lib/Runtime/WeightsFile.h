//===- WeightsFile.h - The weights beside a compiled library ----*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_WEIGHTSFILE_H
#define SCULL_LIB_RUNTIME_WEIGHTSFILE_H

#include "scull/Runtime/Standalone.h"

namespace scull::runtime {

/// Maps the weights of `scullProgram` from `path`, or if that is null from the
/// folder of the file that holds this code. They then stay mapped.
ScullStatus openWeights(const char *path);

/// The function of `scullProgram`, with its weights, which it opens if need be.
ScullStatus getBoundFunction(const ScullFunction *&function);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_WEIGHTSFILE_H
