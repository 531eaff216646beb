//===- Compiling.h - Compiles that Python can stop and survive --*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_COMPILING_H
#define SCULL_PYTHON_NATIVE_COMPILING_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Tracing/Trace.h"

namespace mlir::scull::python {

/// Runs `work` on a copy of the traced function, without the GIL. It runs no
/// stage, and may take `bytes`.
void useProgram(Trace &trace, int64_t bytes,
                function_ref<LogicalResult(Program)> work);

/// The same for work that runs stages.
void compileProgramHere(Trace &trace,
                        function_ref<LogicalResult(Program)> work);

/// An explanation is a line of JSON, and then the text. A profile needs that,
/// and code with marks.
enum class Product : uint8_t { Code, Explanation, MarkedCode };

/// Makes `product` of the traced function. If the program is large or memory is
/// short, a child process does it: LLVM can neither be stopped within a
/// function nor survive a failed allocation.
std::string compileProgram(Trace &trace, Product product, const Target &target);

/// Makes long work on the main thread run Python's signal handlers, and fail
/// if one raises.
void watchSignals();

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_COMPILING_H
