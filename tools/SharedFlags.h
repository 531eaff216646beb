//===- SharedFlags.h - The options that several tools have ------*- C++ -*-===//

#ifndef SCULL_TOOLS_SHAREDFLAGS_H
#define SCULL_TOOLS_SHAREDFLAGS_H

#include "AddedPasses.h"
#include "scull/Compiler/Program.h"
#include "scull/Target/XPU/Target.h"
#include "llvm/Support/CommandLine.h"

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
      llvm::cl::desc("Load a shared library of dialects and passes")};
};

/// What scull-run and scull-compile share.
struct CompilerFlags {
  /// Loads plugins, parses all options, and acts on those that affect the whole
  /// process.
  LogicalResult parse(int argc, char **argv, StringRef overview);
  EntryOptions getEntry() const {
    return {ifGiven(entry), {grad.begin(), grad.end()}};
  }

  llvm::Expected<xpu::Target> getXPU() const {
    return xpu::Target::get(ifGiven(arch).value_or("xpu2"));
  }
  /// The arch of `target`, which is cuda or opencl.
  llvm::Expected<std::string> getGPU(StringRef target) const;

  /// Fails if a flag names a stage that `program` will not go through, in a
  /// compile that ends with `last`, with --compile-to or with the last stage.
  LogicalResult checkStages(const Program &program, Backend backend,
                            std::optional<StringRef> last = {}) const;

  static std::string describeStages();

  std::string stages = describeStages();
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
  TextFlag arch{
      "arch", llvm::cl::value_desc("ARCH"),
      llvm::cl::desc(
          "The device: xpu2 (default) or xpu3; for CUDA the oldest to run\n"
          "on, sm_75 (default) or later; opencl (default) or opencl-warp32")};
  TextFlag compileTo{"compile-to", llvm::cl::value_desc("STAGE"),
                     llvm::cl::desc(stages)};
  TextFlag dump{"dump", llvm::cl::value_desc("FOLDER"),
                llvm::cl::desc("Write the IR after each stage there")};
  PluginFlag plugins;
  llvm::cl::list<std::string> passRequests{
      "add-passes", llvm::cl::value_desc("STAGE:PASSES"),
      llvm::cl::desc(
          "Run passes after a stage, as in 'primitives:func.func(cse)'")};
  AddedPasses addedPasses;
};

} // namespace mlir::scull

#endif // SCULL_TOOLS_SHAREDFLAGS_H
