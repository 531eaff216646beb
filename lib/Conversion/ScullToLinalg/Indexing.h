//===- Indexing.h - Convert gathers, scatters, scans and sorts --*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_INDEXING_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_INDEXING_H

#include "mlir/IR/Builders.h"

namespace mlir::scull {

/// Converts `op`, whose `operands` are converted already.
Value convertIndexing(ImplicitLocOpBuilder &builder, Operation *op,
                      ValueRange operands);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_INDEXING_H
