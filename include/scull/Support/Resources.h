//===- Resources.h - The bytes of a dense_resource --------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_RESOURCES_H
#define SCULL_SUPPORT_RESOURCES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace mlir::scull {

/// A mask has a byte for each element. Fails, with a diagnostic, if the file
/// lacks the bytes or has another number of them.
FailureOr<ArrayRef<char>> getResourceBytes(DenseResourceElementsAttr resource,
                                           Location loc);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_RESOURCES_H
