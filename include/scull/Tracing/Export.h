//===- Export.h - Make a finished trace fit for a library -------*- C++ -*-===//

#ifndef SCULL_TRACING_EXPORT_H
#define SCULL_TRACING_EXPORT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scull {

/// A sum of terms, each a factor times the open sizes that it lists by number.
using SizeFormula = std::vector<std::pair<int64_t, std::vector<size_t>>>;

/// `formulas` has one for each slot of the function's `Outline` as a model, or
/// none where the slot stays as it is. That of an argument's size is one open
/// size, and a call checks that the sizes which share one are equal.
void openSizes(func::FuncOp function, ArrayRef<SizeFormula> formulas);

/// An empty name leaves an argument or a result without one.
void nameValues(func::FuncOp function, ArrayRef<std::string> arguments,
                ArrayRef<std::string> results);

/// Makes resources of the large constants, which `Program` takes for weights.
void moveToResources(func::FuncOp function);

} // namespace mlir::scull

#endif // SCULL_TRACING_EXPORT_H
