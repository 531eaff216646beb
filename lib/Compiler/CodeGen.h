//===- CodeGen.h - From a program to a CPU's machine code -------*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_CODEGEN_H
#define SCULL_LIB_COMPILER_CODEGEN_H

#include "scull/Compiler/Donation.h"
#include "scull/Compiler/Program.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::scull {

/// Of x86-64 and AArch64.
void initializeTargets();

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const llvm::Triple &triple, StringRef cpu, StringRef features);

/// A program as optimised LLVM IR.
struct LLVMProgram {
  /// Runs the stages that `program` has left, for the vector unit `isa`.
  static FailureOr<LLVMProgram> create(const Program &program, StringRef isa,
                                       llvm::TargetMachine &machine);

  /// The contents of a file of `type`.
  llvm::Expected<std::string> emit(llvm::TargetMachine &machine,
                                   llvm::CodeGenFileType type);

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  std::vector<Donation> donations;
};

} // namespace mlir::scull

#endif // SCULL_LIB_COMPILER_CODEGEN_H
