//===- SharedFlags.h - The options that several tools have ------*- C++ -*-===//

#ifndef SCULL_TOOLS_SHAREDFLAGS_H
#define SCULL_TOOLS_SHAREDFLAGS_H

#include "AddedPasses.h"
#include "MlirFlags.h"
#include "ScheduleFlags.h"
#include "scull/Compiler/Program.h"
#include "llvm/Support/CommandLine.h"

#include <list>

namespace mlir::scull {

using TextFlag = llvm::cl::opt<std::string>;

inline std::optional<std::string> ifGiven(const TextFlag &flag) {
  return flag.getNumOccurrences() ? std::optional(flag.getValue())
                                  : std::nullopt;
}

/// Fails if one of `flags` is given, and says that it `reason`.
llvm::Error refuseGiven(ArrayRef<const llvm::cl::Option *> flags,
                        const Twine &reason);
/// Fails if one of `flags` is given with an empty value.
llvm::Error refuseEmpty(ArrayRef<const TextFlag *> flags);

/// Plugins are loaded before the other options are parsed, so that their passes
/// and options count.
class PluginFlag {
public:
  /// Loads the plugins that `words` name, and takes those words out.
  static LogicalResult load(SmallVectorImpl<char *> &words);

private:
  /// Only for the help.
  llvm::cl::list<std::string> paths{
      "plugin", llvm::cl::value_desc("FILE"),
      llvm::cl::desc("Load a shared library of dialects, passes and targets")};
};

/// What scull-run and scull-compile share.
struct CompilerFlags {
  virtual ~CompilerFlags() = default;

  /// Loads plugins, parses all options, and acts on those that affect the whole
  /// process.
  LogicalResult parse(int argc, char **argv, StringRef overview);
  EntryOptions getEntry() const {
    return {ifGiven(entry),
            {grad.begin(), grad.end()},
            /*embedsWeights=*/compileTo.getNumOccurrences() > 0 ||
                std::getenv("SCULL_DUMP_DIR")};
  }

  /// The pipeline of `chosen`, for the device of --arch.
  llvm::Expected<Pipeline> getPipeline(const Target &chosen) const;

  /// Fails if a flag names a stage that `program` will not go through, in a
  /// compile that ends with `last`, with --compile-to or with the last stage.
  LogicalResult checkStages(const Program &program, const Pipeline &pipeline,
                            std::optional<StringRef> last = {}) const;

  /// What the tool calls a target in --target.
  virtual StringRef getName(const Target &each) const = 0;
  /// Writes the help that depends on the targets, once plugins have added
  /// theirs.
  virtual void describeTargets();
  void setHelp(llvm::cl::Option &flag, std::string text) {
    flag.setDescription(helps.emplace_back(std::move(text)));
  }
  /// Null if no target has the name that --target gives.
  const Target *findChosenTarget() const;

  std::list<std::string> helps;
  TextFlag target{"target", llvm::cl::value_desc("TARGET")};
  TextFlag file{llvm::cl::Positional, llvm::cl::Required,
                llvm::cl::desc("FILE")};
  TextFlag entry{
      "entry", llvm::cl::value_desc("NAME"),
      llvm::cl::desc("The function (default: main, or the only public one)")};
  llvm::cl::list<int64_t> grad{
      "grad", llvm::cl::CommaSeparated, llvm::cl::value_desc("N,..."),
      llvm::cl::desc(
          "Append the gradients of the first result (one element)\nwith "
          "respect to these arguments")};
  TextFlag arch{"arch", llvm::cl::value_desc("ARCH")};
  TextFlag cores{
      "cores", llvm::cl::value_desc("N"),
      llvm::cl::desc(
          "Cut the contractions of a CPU for so many cores, a power\nof two "
          "(default: this machine's, or 16 with --cpu)")};
  TextFlag compileTo{"compile-to", llvm::cl::value_desc("STAGE")};
  TextFlag dump{"dump", llvm::cl::value_desc("FOLDER"),
                llvm::cl::desc("Write the IR after each stage there")};
  PluginFlag plugins;
  llvm::cl::list<std::string> passRequests{
      "add-passes", llvm::cl::value_desc("STAGE:PASSES"),
      llvm::cl::desc(
          "Run passes after a stage, as in 'primitives:func.func(cse)'")};
  AddedPasses addedPasses;
  ScheduleFlag schedule;
  RemarksFlag remarks;
  MlirFlags mlir;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_SHAREDFLAGS_H
