//===- CodeGen.h - From LLVM IR to this CPU's machine code ------*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_CODEGEN_H
#define SCULL_LIB_COMPILER_CODEGEN_H

#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace mlir::scull {

void initializeHostTarget();

/// Optimises `module`, and gives the contents of a file of `type`.
llvm::Expected<std::string> generateCode(llvm::Module &module,
                                         llvm::CodeGenFileType type);

} // namespace mlir::scull

#endif // SCULL_LIB_COMPILER_CODEGEN_H
