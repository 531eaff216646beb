//===- Mappings.h - A model's op under another op's name --------*- C++ -*-===//
//
// A mapping passes on a node's operands in their order, and its attributes by
// their names. It belongs to the process, and comes before Scull's own rule for
// the node and before a function in the model's file. The last one counts.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_COMMON_MAPPINGS_H
#define SCULL_IMPORT_COMMON_MAPPINGS_H

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace mlir::scull {

/// Imports ONNX's op `type` of `domain` as `op`, such as "demo.softplus".
void mapONNXOp(llvm::StringRef domain, llvm::StringRef type,
               llvm::StringRef op);
/// The same for Paddle's op `name`. That of a custom operator is the argument
/// of its `PD_BUILD_OP`.
void mapPaddleOp(llvm::StringRef name, llvm::StringRef op);

namespace importer {
/// The op that stands for a node's `op` in the format whose rules have
/// `prefix`.
std::optional<std::string> findMapping(llvm::StringRef prefix,
                                       llvm::StringRef op);
} // namespace importer

} // namespace mlir::scull

#endif // SCULL_IMPORT_COMMON_MAPPINGS_H
