//===- Bisect.h - Find the pass that changes the numbers --------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_BISECT_H
#define SCULL_TOOLS_SCULL_RUN_BISECT_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"

namespace mlir::scull {

/// Lets in the optional passes one at a time, and prints what each does to the
/// results. Where those go wrong, it finds the pass after which the IR is.
LogicalResult bisectPasses(const Program &program, const Program &compilable,
                           const Pipeline &pipeline, ArrayRef<Tensor> inputs,
                           const Executor::Settings &settings);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_BISECT_H
