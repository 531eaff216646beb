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

/// Runs the stages that `program` has left.
FailureOr<Donations> lowerToLLVM(const Program &program,
                                 const Pipeline &pipeline);

struct CodeGenerator {
  /// Gives the files of a lowered program, that with the entry function first.
  FailureOr<std::vector<std::string>> run(const Program &program) const;

  llvm::Triple triple;
  std::string cpu, features;
  /// Whether many kernels may go into several files, which threads then make at
  /// once. They name each other's functions by hidden symbols.
  bool maySplit = false;
  /// Makes a file of optimised IR, on any thread.
  std::function<llvm::Expected<std::string>(
      llvm::Module &, llvm::TargetMachine &, bool hasEntry)>
      emit;
};

} // namespace mlir::scull

#endif // SCULL_LIB_COMPILER_CODEGEN_H
