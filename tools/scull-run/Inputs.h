//===- Inputs.h - The tensors that scull-run is given -----------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_INPUTS_H
#define SCULL_TOOLS_SCULL_RUN_INPUTS_H

#include "Runner.h"
#include "scull/Import/Model.h"

namespace mlir::scull {

/// One entry for each argument. What is not run needs no elements, and may lack
/// a type.
struct Inputs {
  /// Reads --input, --shape and --random for the arguments of `program`. Random
  /// integers are from 0 up to `indexLimit`, unless that is 0.
  static llvm::Expected<Inputs> read(const RunOptions &options,
                                     ArrayRef<importer::Port> arguments,
                                     StringRef program, int64_t indexLimit);

  std::vector<std::optional<TensorSpec>> types;
  std::vector<std::optional<Tensor>> tensors;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_INPUTS_H
