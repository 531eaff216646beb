//===- scull-xpu-sim.cpp - Run hand-written XPU sources -------------------===//

#include "scull/Simulator/Simulator.h"
#include "scull/Support/FileKind.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <cstdio>

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;

namespace {
struct Flags {
  using Text = cl::opt<std::string>;

  cl::OptionCategory category{"scull-xpu-sim options"};
  cl::cat own{category};

  cl::list<std::string> files{cl::Positional, cl::OneOrMore, own,
                              cl::desc("FILE...")};
  cl::list<std::string> includeFolders{
      "I", cl::Prefix, own, cl::value_desc("FOLDER"),
      cl::desc("Look there too for included files")};
  Text arch{"arch", own, cl::value_desc("ARCH"), cl::init("xpu2"),
            cl::desc("xpu2 (default) or xpu3")};
  cl::list<std::string> arguments{"arg", own, cl::value_desc("TEXT"),
                                  cl::desc("Once per argument of main")};
  cl::opt<uint64_t> seed{"seed", own, cl::value_desc("N"),
                         cl::desc("Sets the order of the clusters and cores")};
  Text inject{"inject", own, cl::value_desc("FAILURE"),
              cl::desc("CALL[:N] fails the Nth such call: malloc, memcpy,\n"
                       "free, launch, refusal or timeout")};
  cl::opt<int64_t> stepLimit{
      "step-limit", own, cl::value_desc("N"),
      cl::init(xpu::SimulatorOptions().stepLimit),
      cl::desc("The steps after which a cluster times out (default: 2^32)")};
  cl::opt<bool> strictBarriers{
      "strict-barriers", own,
      cl::desc("Fail if a core returns while others wait at a barrier")};
  Text counters{"counters", own, cl::ValueOptional, cl::value_desc("json"),
                cl::desc("Print what the kernels did")};
};
} // namespace

static llvm::Error simulate(const Flags &flags) {
  if (!flags.counters.empty() && flags.counters != "json" &&
      flags.counters != "text")
    return makeError("--counters takes json or nothing, not '{0}'",
                     flags.counters.getValue());
  if (flags.inject.getNumOccurrences() && flags.inject.empty())
    return makeError("--inject needs a value");
  if (flags.stepLimit < 1)
    return makeError("--step-limit must be positive");
  llvm::Expected<xpu::Hardware> target = xpu::Hardware::get(flags.arch);
  if (!target)
    return target.takeError();
  std::vector<SourceFile> files;
  xpu::IncludeFolders includes = {
      {}, {flags.includeFolders.begin(), flags.includeFolders.end()}};
  for (const std::string &path : flags.files) {
    auto buffer = llvm::MemoryBuffer::getFile(path);
    if (!buffer)
      return makeError("cannot read {0}: {1}", path,
                       buffer.getError().message());
    if (auto kind = identifyFile(path, (*buffer)->getBuffer());
        kind && !kind->mayBeSource)
      return makeError("cannot read {0}: {1}", path,
                       kind->explain("C++ source"));
    files.push_back(
        {llvm::sys::path::filename(path).str(), (*buffer)->getBuffer().str()});
    StringRef folder = llvm::sys::path::parent_path(path);
    includes.own[files.back().name] = folder.empty() ? "." : folder;
  }
  auto simulator = xpu::Simulator::build(files, *target, includes);
  if (!simulator)
    return simulator.takeError();
  llvm::Expected<void *> entry = (*simulator)->lookup("main");
  if (!entry)
    return entry.takeError();

  std::vector<std::string> words = {"main"};
  llvm::append_range(words, flags.arguments);
  auto argv =
      llvm::map_to_vector(words, [](std::string &word) { return word.data(); });
  argv.push_back(nullptr);
  int status = 0;
  xpu::SimulatorOptions options = {flags.seed, flags.inject, flags.stepLimit,
                                   flags.strictBarriers};
  llvm::Expected<xpu::Counters> counters = (*simulator)->run(options, [&] {
    status = reinterpret_cast<int (*)(int, char **)>(*entry)(words.size(),
                                                             argv.data());
  });
  std::fflush(stdout);
  if (!counters)
    return counters.takeError();
  if (flags.counters == "json")
    llvm::outs() << llvm::formatv("{0:2}\n",
                                  llvm::json::Value(counters->toJSON()));
  else if (flags.counters.getNumOccurrences())
    counters->print(llvm::outs());
  return status ? makeError("main returned {0}", status)
                : llvm::Error::success();
}

int main(int argc, char **argv) {
  return runTool("scull-xpu-sim", [&] {
    removeLibraryOptions();
    Flags flags;
    if (!cl::ParseCommandLineOptions(
            argc, argv,
            "Builds .xpu, .cpp and .h files and runs their main on a strict "
            "simulator\n",
            &llvm::errs()))
      return failure();
    return reportError(simulate(flags));
  });
}
