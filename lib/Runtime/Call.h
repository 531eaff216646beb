//===- Call.h - The steps of a call into the caller's memory ----*- C++ -*-===//

#ifndef SCULL_LIB_RUNTIME_CALL_H
#define SCULL_LIB_RUNTIME_CALL_H

#include "Tensor.h"

namespace scull::runtime {

/// Checks the counts and the arguments' types. The other steps rely on it.
ScullStatus checkCall(const ScullFunction &function, const DLTensor *arguments,
                      int32_t numArguments, const void *results,
                      int32_t numResults);

/// Checks the rules on sizes, and that `results` can be written. Runs no
/// kernel.
ScullStatus checkResults(const ScullFunction &function,
                         const DLTensor *arguments, const DLTensor *results);

ScullStatus callInto(const ScullFunction &function, const DLTensor *arguments,
                     const DLTensor *results);

/// The temporaries that a call has left to `function`, if any are idle.
OwnedTensor takeArena(const ScullFunction &function);

} // namespace scull::runtime

#endif // SCULL_LIB_RUNTIME_CALL_H
