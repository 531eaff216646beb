//===- Build.h - The steps from sources to checked code ---------*- C++ -*-===//

#ifndef SCULL_LIB_SIMULATOR_BUILD_H
#define SCULL_LIB_SIMULATOR_BUILD_H

#include "Kernel.h"
#include "scull/Simulator/Simulator.h"
#include "llvm/IR/Module.h"

namespace mlir::scull::xpu::sim {

struct Modules {
  /// One for each `.xpu` file, for a 32-bit machine.
  std::vector<std::unique_ptr<llvm::Module>> device;
  /// All `.cpp` files, linked.
  std::unique_ptr<llvm::Module> host;
};

/// Runs clang on the sources, with the simulator's headers.
llvm::Expected<Modules> compile(llvm::ArrayRef<SourceFile> files,
                                const Hardware &target,
                                const IncludeFolders &includeFolders,
                                llvm::LLVMContext &context);

/// Turns `kernel<<<grid>>>(arguments)` into
/// `kernel(arguments), scull_xpu_launch(grid)`, on the same lines.
llvm::Expected<std::string> rewriteLaunches(const SourceFile &file);

/// Makes `host` report, instead of following, pointers to device memory.
void guardHostAccesses(llvm::Module &host);

/// Defines the host's `declaration` to hand its arguments to the device.
void defineStub(llvm::Function &declaration, const Kernel &kernel);

/// The call that `flatten` puts where an array's life begins.
constexpr llvm::StringLiteral kDeclare = "scull.declare";

/// Inlines all calls in `function`, and leaves in memory only the arrays and
/// what a pointer escapes to. An uninitialised variable becomes a `freeze`.
/// Gives the bytes that the arrays take along the deepest chain of calls.
llvm::Expected<int64_t> flatten(llvm::Function &function);

/// Adds to `host` a checked and counted copy of `flat`, named `symbol`, and
/// describes it in `kernel`.
llvm::Error instrument(llvm::Function &flat, llvm::Module &host,
                       llvm::StringRef symbol, Kernel &kernel);

inline bool isKernel(const llvm::Function &function) {
  return function.getSection() == "scull.kernel" && !function.isDeclaration();
}

} // namespace mlir::scull::xpu::sim

#endif // SCULL_LIB_SIMULATOR_BUILD_H
