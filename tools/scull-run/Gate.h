//===- Gate.h - Let only some passes run ------------------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_RUN_GATE_H
#define SCULL_TOOLS_SCULL_RUN_GATE_H

#include "scull/Compiler/Program.h"
#include "scull/Compiler/StageRunner.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::scull {

class Gate : StageObserver {
public:
  /// A pass that a program can do without. One that is in the pipeline several
  /// times counts anew after each lowering.
  struct Option {
    std::string pass, after;
    bool operator==(const Option &) const = default;
  };
  struct Step {
    std::string name;
    StringRef stage;
    /// Its place in `options`, if it is one.
    std::optional<size_t> option;
  };

  explicit Gate(MLIRContext &context);

  /// The compiles of `work` leave out all but the first `admitted` options.
  void run(function_ref<void()> work);
  /// A copy of `program`, after the first `count` of those passes.
  FailureOr<Program> runFirst(size_t count, const Program &program,
                              const Pipeline &pipeline);

  size_t admitted = SIZE_MAX;
  /// Those that have been met, in order.
  std::vector<Option> options;
  /// Those that the last compile has run.
  std::vector<Step> passes;

private:
  void configure(StringRef next, PassManager &) override;
  bool admits(const Pass &pass);

  MLIRContext &context;
  llvm::StringSet<> lowerings;
  std::string lowering;
  StringRef stage;
  size_t limit = SIZE_MAX;
  /// A pass comes again for each function.
  DenseMap<const Pass *, bool> decided;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_RUN_GATE_H
