//===- CodeGen.h - From a program to the host's machine code ----*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_CODEGEN_H
#define SCULL_LIB_COMPILER_CODEGEN_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Dialect/Plan/Analysis/Donation.h"
#include "scull/Support/Machine.h"

namespace mlir::scull {

/// Of x86-64 and AArch64.
void initializeCodeGenerators();

/// A program as optimised LLVM IR.
struct LLVMProgram {
  /// Runs the stages that `program` has left.
  static FailureOr<LLVMProgram> create(const Program &program,
                                       const Pipeline &pipeline,
                                       llvm::TargetMachine &machine);

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  Donations donations;
};

} // namespace mlir::scull

#endif // SCULL_LIB_COMPILER_CODEGEN_H
