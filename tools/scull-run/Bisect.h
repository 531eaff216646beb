//===- Bisect.h - Find the pass that changes the numbers --------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_BISECT_H
#define SCULL_TOOLS_SCULL_RUN_BISECT_H

#include "scull/Interpreter/Interpreter.h"

namespace mlir::scull {

/// Calls `compileAndRun` with none of the passes that a compile can do without,
/// and again as each is let in. Prints what each did to the results, and fails
/// if one made them wrong: outside the bounds of `expected`, if there is such.
LogicalResult
bisectPasses(MLIRContext &context,
             const std::optional<std::vector<reference::Array>> &expected,
             function_ref<FailureOr<std::vector<Tensor>>()> compileAndRun);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_BISECT_H
