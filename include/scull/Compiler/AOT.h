//===- AOT.h - Compile a program ahead of time ------------------*- C++ -*-===//

#ifndef SCULL_COMPILER_AOT_H
#define SCULL_COMPILER_AOT_H

#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Support/OutputFile.h"
#include "llvm/TargetParser/Triple.h"

namespace mlir::scull {

/// The CPU that a library is for.
struct Machine {
  /// An empty triple is this machine's. An empty CPU is this one, or for
  /// another architecture its baseline.
  static llvm::Expected<Machine> get(StringRef triple, StringRef cpu);

  /// Gives `pipeline` this vector unit. If its kernels run elsewhere, the host
  /// only computes sizes, and needs no extensions.
  llvm::Error agreeWith(Pipeline &pipeline);

  StringRef getBaseline() const {
    return triple.isX86() ? "x86-64" : "generic";
  }

  llvm::Triple triple;
  /// What the code is tuned for.
  std::string cpu;
  /// What it may use beyond the baseline: a bit for each of `kExtensions`.
  int64_t extensions = 0;
  /// Its vector unit, as a value of `kIsaOption`.
  std::string isa;
};

enum class ArtifactKind : uint8_t { Shared, Object, LLVM, Assembly };

struct ArtifactOptions {
  ArtifactKind kind = ArtifactKind::Shared;
  Machine machine;
  /// The C functions are `scull_NAME_run` and so on.
  std::string name;
  /// The file name by which programs find a shared library when they start.
  std::string fileName;
  /// The name under which a library looks for its weights, in its own folder.
  std::string weightsName;
  /// Where they are written, if anywhere. The caller commits it.
  OutputFile *weightsFile = nullptr;
};

/// A program, with the runtime that it needs and no LLVM.
struct Artifact {
  /// Runs the stages that `program` has left, in a pipeline that the machine
  /// has agreed with. Failures are diagnostics.
  static FailureOr<Artifact> compile(const Program &program,
                                     const Pipeline &pipeline,
                                     const ArtifactOptions &options);

  /// How every header starts, which tells it from one that a person wrote.
  static constexpr StringLiteral kHeaderMark = "/* Written by Scull";

  std::string contents, header;
};

} // namespace mlir::scull

#endif // SCULL_COMPILER_AOT_H
