//===- Machine.h - Run LLVM's optimiser and code generators -----*- C++ -*-===//

#ifndef SCULL_SUPPORT_MACHINE_H
#define SCULL_SUPPORT_MACHINE_H

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::scull {

/// The architecture must have been initialised.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const llvm::Triple &triple, llvm::StringRef cpu,
              llvm::StringRef features);

/// Makes `module` one for `machine`, and runs `pipeline` on each function that
/// allows optimisation.
llvm::Error runFunctionPasses(llvm::Module &module,
                              llvm::TargetMachine &machine,
                              llvm::StringRef pipeline);

/// The contents of a file of `type`.
llvm::Expected<std::string> emitFile(llvm::Module &module,
                                     llvm::TargetMachine &machine,
                                     llvm::CodeGenFileType type);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_MACHINE_H
