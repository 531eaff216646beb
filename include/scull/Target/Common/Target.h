//===- Target.h - What the compiler asks of a target ------------*- C++ -*-===//
//
// Every pipeline has the same stages up to `buffers`, and knows only the
// planner's budget of its target. The target brings the rest: its stages, and
// the ways to write, run and explain what they make.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TARGET_COMMON_TARGET_H
#define SCULL_TARGET_COMMON_TARGET_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "scull/Planner/Budget.h"
#include "scull/Target/Common/TilingSummary.h"
#include "scull/TensorIO/Tensor.h"
#include "llvm/Support/JSON.h"

namespace mlir::scull {

namespace plan {
class SweepOp;
} // namespace plan

/// An option of a target's pipeline.
struct TargetOption {
  StringRef name, description;
  /// The first is the default.
  std::vector<StringRef> choices;
};
/// One of its choices for each option of a target.
using TargetOptions = llvm::StringMap<std::string>;

/// The option that `--arch` sets.
constexpr StringLiteral kArchOption = "arch";
/// The option that `scull-compile` sets to the vector unit of its `--cpu`.
constexpr StringLiteral kIsaOption = "isa";
/// The option that `--cores` sets.
constexpr StringLiteral kCoresOption = "cores";

/// A stage leaves alone the IR of every later one, so a pipeline can resume
/// from any stage by running from the start.
struct Stage {
  StringRef name, description;
  std::function<void(OpPassManager &, const TargetOptions &)> addPasses;
};

/// A program that has been through some of a target's stages.
struct LoweredProgram {
  ModuleOp module;
  /// The name of its entry function, and the types that it had on tensors.
  StringRef entry;
  SmallVector<TensorSpec> arguments, results;
  TargetOptions options;
};

/// Writes one of the forms of `scull-compile --emit`.
struct Emitter {
  StringRef form;
  /// The end of a file's name that asks for this form, such as ".ptx". Without
  /// one the output is a folder, and `--name` may name what is in it.
  StringRef extension;
  /// The stage whose IR it takes.
  StringRef stage;
  /// Whether it is what `scull-run --print-asm` prints.
  bool isAssembly = false;
  /// A file's `path` may be "-", as for `deliverFiles`. Failures are
  /// diagnostics.
  std::function<LogicalResult(const LoweredProgram &, StringRef path,
                              StringRef name)>
      write;
};

/// A program that is ready to run, on one thread at a time.
class Executor {
public:
  /// For a simulator.
  struct Settings {
    /// Decides what a device leaves open, such as the order of its cores.
    uint64_t seed = 0;
    /// What `--inject` says.
    std::string failure;
  };
  struct Counters {
    std::string text;
    llvm::json::Object fields;
    int64_t bytesMoved = 0;
  };

  virtual ~Executor() = default;
  /// The inputs have the arguments' element types, ranks and static sizes.
  virtual llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                                  const Settings &settings) = 0;
  /// Those of the last run, which `--bench` then prints instead of times.
  virtual std::optional<Counters> getCounters() const { return std::nullopt; }
};

/// A subclass fills the fields in its constructor, with strings that last as
/// long as it does, and goes to `registerTarget`.
class Target {
public:
  explicit Target(StringRef name) : name(name), family(name) {}
  virtual ~Target() = default;

  /// How the planner should fuse for it.
  virtual plan::Budget getBudget(const TargetOptions &options) const = 0;

  /// Makes a program runnable after the last stage. A target that has a
  /// `runtimeDevice` is not asked. The module lasts only for this call.
  /// Failures are diagnostics.
  virtual FailureOr<std::unique_ptr<Executor>>
  load(const LoweredProgram &program) const;

  /// For `--explain`: how it would cut `sweep`, whose sizes are static, or
  /// nothing if each phase would become a sweep of its own.
  virtual std::optional<TilingSummary>
  summarize(plan::SweepOp sweep, const TargetOptions &options) const;

  /// What its code depends on of this machine, besides the processor's model.
  virtual std::string describeHost() const { return ""; }

  /// What its stages need besides the dialects of every pipeline.
  virtual void registerDialects(DialectRegistry &registry) const {}
  /// Gives its passes their command-line names.
  virtual void registerPasses() const {}

  /// The name that `scull-run` and Python take.
  StringRef getRunName() const { return simulator.empty() ? name : simulator; }
  const TargetOption *findOption(StringRef option) const;
  /// The emitter of its kernels' assembly, if it has one.
  const Emitter *findAssembly() const;

  /// As in `--target=NAME`.
  StringRef name;
  /// Targets of one family have the same stages, and share the pipeline
  /// `scull-FAMILY-pipeline`, whose options choose among them.
  StringRef family;
  /// The name of the simulator, if that is what `load` gives.
  StringRef simulator;

  std::vector<TargetOption> options;
  /// Those that follow `buffers`.
  std::vector<Stage> stages;
  /// The passes of those stages that `--bisect` may leave out.
  std::vector<StringRef> optionalPasses;
  /// The keys of a sweep's `plan::UserSchedule` that those stages follow, or
  /// refuse with a reason. The plan stage refuses any other.
  std::vector<std::string> scheduleKeys;
  /// The stage whose sweeps `summarize` takes, and the one that makes the
  /// `rt.arena` of the temporaries, if any does.
  StringRef summaryStage = "plan", arenaStage;

  /// The first is the default, unless there is a `runtimeDevice`.
  std::vector<Emitter> emitters;
  /// Where its tensors are, if the last stage gives LLVM IR that calls Scull's
  /// runtime. The compiler then runs it and makes libraries of it.
  std::optional<DLDeviceType> runtimeDevice;
  /// Whether its kernels read each element before they write its place, so that
  /// a result may overwrite a donated argument.
  bool allowsDonation = false;
  bool hasF64 = true;
  /// Whether it has more than maps and reductions.
  bool hasAdvancedOps = false;
  /// Whether a stage forks, which a host's other libraries may not survive.
  bool forks = false;
};

} // namespace mlir::scull

#endif // SCULL_TARGET_COMMON_TARGET_H
