//===- Program.h - A module and its entry function --------------*- C++ -*-===//

#ifndef SCULL_COMPILER_PROGRAM_H
#define SCULL_COMPILER_PROGRAM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "scull/TensorIO/Tensor.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::scull {

/// Reads a program's text from `path`, or from standard input for "-". Drops a
/// byte-order mark, and refuses what would overflow the parser's stack.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readSource(StringRef path);
/// The same, for text that is in memory.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
copySource(llvm::MemoryBufferRef source);

/// A module, at any stage, with one entry function. Failures are reported as
/// diagnostics.
class Program {
public:
  /// Takes the function named `entry`, or else main, or else the only public
  /// one, and inlines its calls. Its results gain the gradients of the first
  /// with respect to the arguments that `gradients` names.
  static FailureOr<Program> create(OwningOpRef<ModuleOp> module,
                                   std::optional<StringRef> entry = {},
                                   ArrayRef<int64_t> gradients = {});

  Program clone() const;
  ModuleOp getModule() const { return *module; }
  StringRef getName() const { return name; }
  /// Null once the entry is no longer on tensors.
  func::FuncOp getTensorFunction() const;

  SmallVector<TensorSpec> getArguments() const;
  SmallVector<TensorSpec> getResults() const;
  /// The arguments that are left for a call to give.
  SmallVector<TensorSpec> getInputs() const;
  /// One for each input or result. It is empty where the program has none.
  ArrayRef<std::string> getInputNames() const {
    return ArrayRef(argumentNames).drop_back(weights.size());
  }
  ArrayRef<std::string> getResultNames() const { return resultNames; }

  /// The values of the last arguments, which compiled code holds on to.
  ArrayRef<Tensor> getWeights() const { return weights; }
  void setWeights(std::vector<Tensor> values) { weights = std::move(values); }

  /// Makes weights of the constants that are resources, if those are large.
  LogicalResult detachResources();

  /// The module as it was given, if it had only upstream's ops. Or else null.
  ModuleOp getUpstreamSource() const { return source ? **source : nullptr; }

  /// Replaces each `?` of the first arguments by its size in `arguments`, whose
  /// types must otherwise be the same, and checks the rules that depended on
  /// it. A program that is already planned stays as it is, and checks them when
  /// it runs.
  LogicalResult specialize(ArrayRef<TensorSpec> arguments);

  /// Checks the same rules, but replaces only each `?` that turns out to be 1,
  /// which may be stretched. The program then serves all other sizes.
  LogicalResult specializeOnOnes(ArrayRef<TensorSpec> arguments);

  /// Makes a diagnostic of `error`, if there is one.
  LogicalResult report(llvm::Error error) const;

private:
  Program(OwningOpRef<ModuleOp> module, std::string name)
      : module(std::move(module)), name(std::move(name)) {}
  FunctionType getSignature() const;

  OwningOpRef<ModuleOp> module;
  std::shared_ptr<OwningOpRef<ModuleOp>> source;
  std::string name;
  std::vector<std::string> argumentNames, resultNames;
  std::vector<Tensor> weights;
};

/// Which function of a module to compile, and how.
struct EntryOptions {
  /// By default main, or else the only public function.
  std::optional<std::string> name;
  /// The arguments whose gradients are appended to the results.
  std::vector<int64_t> gradients;
  /// Whether large resources stay in the IR, which can then be printed whole.
  bool embedsWeights = false;
};

/// Parses the main buffer of `sources`, as `Program::create` reads a module.
FailureOr<Program> parseProgram(llvm::SourceMgr &sources, MLIRContext &context,
                                const EntryOptions &entry);

/// Reads the program at `path` as `Program::create` does, and gives it to
/// `use`. Until that returns, diagnostics go to standard error with their
/// source.
LogicalResult withProgram(StringRef path, const EntryOptions &entry,
                          function_ref<LogicalResult(Program)> use);

} // namespace mlir::scull

#endif // SCULL_COMPILER_PROGRAM_H
