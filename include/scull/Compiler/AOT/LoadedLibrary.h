//===- LoadedLibrary.h - Call what scull-compile wrote ----------*- C++ -*-===//

#ifndef SCULL_COMPILER_AOT_LOADEDLIBRARY_H
#define SCULL_COMPILER_AOT_LOADEDLIBRARY_H

#include "scull/TensorIO/Tensor.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::scull {

/// A compiled library, which stays in the process once it is opened. It runs on
/// the threads of this process's runtime, whose `scullTrimMemory` trims it.
class LoadedLibrary {
public:
  /// Whether the file is machine code of any kind, rather than a program.
  static bool isMachineCode(llvm::StringRef path);

  /// Runs none of a file's code unless it is a library of Scull's for this
  /// architecture. Later changes to the file have no effect.
  static llvm::Expected<LoadedLibrary> open(llvm::StringRef path);

  llvm::StringRef getName() const { return library->name; }
  DLDeviceType getDevice() const { return library->device; }
  llvm::ArrayRef<TensorSpec> getArguments() const { return arguments; }
  llvm::ArrayRef<TensorSpec> getResults() const { return results; }
  /// One for each. It is empty where the library has none.
  llvm::ArrayRef<std::string> getArgumentNames() const { return argumentNames; }
  llvm::ArrayRef<std::string> getResultNames() const { return resultNames; }

  /// These three are the `shapes`, `run` and `call` of the library's header.
  llvm::Error describe(llvm::ArrayRef<DLTensor> inputs,
                       DLTensor *outputs) const;
  llvm::Error run(llvm::ArrayRef<DLTensor> inputs,
                  const DLTensor *outputs) const;
  llvm::Error call(llvm::ArrayRef<DLTensor> inputs,
                   DLManagedTensor **outputs) const;
  llvm::Expected<std::vector<Tensor>>
  operator()(llvm::ArrayRef<Tensor> inputs) const;

private:
  static llvm::Expected<LoadedLibrary> load(llvm::MemoryBufferRef bytes);
  llvm::Error openWeights(llvm::StringRef libraryPath) const;
  template <typename Function, typename Outputs>
  llvm::Error invoke(Function function, llvm::ArrayRef<DLTensor> inputs,
                     Outputs outputs) const;

  const ScullLibrary *library = nullptr;
  /// These two are null in a library of version 0.1.
  const ScullModel *model = nullptr;
  void (*setAllocator)(decltype(ScullAllocator::allocate), void *) = nullptr;
  std::vector<TensorSpec> arguments, results;
  std::vector<std::string> argumentNames, resultNames;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_AOT_LOADEDLIBRARY_H
