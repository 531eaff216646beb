//===- Host.h - What plain loops ask of their process -----------*- C++ -*-===//

#ifndef SCULL_LIB_PLAINLOOPS_HOST_H
#define SCULL_LIB_PLAINLOOPS_HOST_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull::plain {

/// The lowering fills this in, and the generated code calls back into it.
struct Host {
  /// Calls one of the functions that `getFunctions` lists. Each takes and gives
  /// only indices and f64.
  static Value call(ImplicitLocOpBuilder &b, StringRef name,
                    ValueRange arguments, Type result = {});
  /// Before a pass runs: declares those that have been called.
  static void declareFunctions(ModuleOp module);
  /// Where the first element of a buffer's allocation or view is.
  static Value getBase(ImplicitLocOpBuilder &b, Value buffer);

  /// A new buffer of static shape, with a copy of `bytes`. Those must last.
  Value buildBuffer(ImplicitLocOpBuilder &b, MemRefType type, StringRef bytes);
  /// Makes the dense `buffer`, as it is when the call ends, a result.
  static void buildResult(ImplicitLocOpBuilder &b, int64_t number,
                          Value buffer);
  /// Ends the call unless `holds`. The message has a {} for each value.
  void buildRequirement(ImplicitLocOpBuilder &b, Value holds,
                        const Twine &message, ValueRange values = {});

  static ArrayRef<std::pair<StringRef, void *>> getFunctions();
  /// Only for a child process: it frees nothing, and a failure ends it.
  std::vector<Tensor> run(void (*entry)(), unsigned trial) const;

  SmallVector<ElementType> resultTypes;
  std::vector<StringRef> contents;
  std::vector<std::string> messages;
  /// What new memory holds.
  char garbage = 0;
};

} // namespace mlir::scull::plain

#endif // SCULL_LIB_PLAINLOOPS_HOST_H
