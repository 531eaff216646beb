//===- NamedOp.h - Build an op of which only the name is known --*- C++ -*-===//
//
// Models and Python have only plain numbers and strings, and a plugin's op may
// want any type of attribute for them.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_COMMON_NAMEDOP_H
#define SCULL_IMPORT_COMMON_NAMEDOP_H

#include "mlir/IR/Builders.h"
#include "scull/Import/Common/Graph.h"

namespace mlir::scull::importer {

/// Loads the op's dialect.
llvm::Expected<RegisteredOperationName> findOp(StringRef name,
                                               MLIRContext *context);

/// Builds the op `name`, whose results must be tensors. Each setting takes the
/// type that the op declares for it, and one that is a tensor is in `stored`.
/// `result` is only used if the op infers none. A null operand is left out.
llvm::Expected<Operation *> createNamed(ImplicitLocOpBuilder &b, StringRef name,
                                        ValueRange operands,
                                        const Settings &settings,
                                        Type result = {},
                                        ArrayRef<Stored> stored = {});

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_NAMEDOP_H
