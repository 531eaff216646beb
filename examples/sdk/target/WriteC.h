#ifndef WRITEC_H
#define WRITEC_H

#include "mlir/IR/BuiltinOps.h"

/// The C source of the function `entry`, which has only loops over scalars.
/// It is called `symbol` there. An op that has no C is a diagnostic.
llvm::FailureOr<std::string>
writeC(mlir::ModuleOp module, llvm::StringRef entry, llvm::StringRef symbol);

#endif // WRITEC_H
