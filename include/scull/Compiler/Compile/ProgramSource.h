//===- ProgramSource.h - A program's text, or a model -----------*- C++ -*-===//

#ifndef SCULL_COMPILER_COMPILE_PROGRAMSOURCE_H
#define SCULL_COMPILER_COMPILE_PROGRAMSOURCE_H

#include "scull/Compiler/Program.h"
#include "scull/Import/Model.h"

namespace mlir::scull {

/// What gives a program once the sizes of its inputs are known. A model is
/// imported only then, since what its ops mean may depend on them. Failures are
/// diagnostics.
class ProgramSource {
public:
  /// For the first inputs, where there is one. A size may be `?`.
  using Types = ArrayRef<std::optional<TensorSpec>>;

  explicit ProgramSource(Program program);
  static llvm::Expected<ProgramSource>
  openModel(StringRef path, MLIRContext &context, const EntryOptions &entry);

  /// As messages call it.
  StringRef getName() const { return name; }
  bool isModel() const { return model.has_value(); }
  /// If its integers are probably indices, as a model's are, a number that they
  /// had better be below. Otherwise 0.
  int64_t getIndexLimit() const;
  /// 0 and 1 suit ids and masks alike.
  static constexpr int64_t kSafeIndexLimit = 2;
  ArrayRef<importer::Port> getInputs() const { return inputs; }

  FailureOr<Program> specialize(Types types, Model::Elements elements = {});
  /// A program for all sizes that are 1 where those of `types` are.
  FailureOr<Program> specializeOnOnes(Types types,
                                      Model::Elements elements = {});

private:
  ProgramSource(Model opened, MLIRContext &context, EntryOptions entry);
  SmallVector<TensorSpec> complete(Types types) const;

  std::string name;
  std::vector<importer::Port> inputs;
  /// There is one of these two.
  std::optional<Program> program;
  std::optional<Model> model;
  MLIRContext *context = nullptr;
  EntryOptions entry;
};

/// `withProgram`, for a path that may be a model's.
LogicalResult withSource(StringRef path, const EntryOptions &entry,
                         function_ref<LogicalResult(ProgramSource &)> use);

} // namespace mlir::scull

#endif // SCULL_COMPILER_COMPILE_PROGRAMSOURCE_H
