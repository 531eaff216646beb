//===- scull-opt.cpp - Run passes on a program ----------------------------===//

#include "SharedFlags.h"
#include "Tools.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult optimize(int argc, char **argv) {
  // All options so far belong to the LLVM library.
  for (auto &entry : llvm::cl::getRegisteredOptions())
    if (!llvm::is_contained({"help", "version"}, entry.first))
      entry.second->setHiddenFlag(llvm::cl::Hidden);
  PluginFlag plugins;
  SmallVector<char *> words(argv, argv + argc);
  if (failed(PluginFlag::load(words)))
    return failure();
  argc = std::ssize(words);
  argv = words.data();
  DialectRegistry registry;
  registerDialects(registry);
  registerPassesAndPipelines();
  registerUpstream(registry);
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "Runs passes on a Scull program\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(argc, argv, input, output, registry);

  auto source = readSource(input);
  if (!source)
    return reportError(source.takeError());
  if (output == "-")
    return MlirOptMain(llvm::outs(), std::move(*source), registry, config);
  llvm::Expected<OutputFile> file = OutputFile::create(output);
  if (!file)
    return reportError(file.takeError());
  std::string text;
  llvm::raw_string_ostream stream(text);
  return failure(
      failed(MlirOptMain(stream, std::move(*source), registry, config)) ||
      failed(reportError(file->write({text}))) ||
      failed(reportError(file->commit())));
}

int scull::optMain(int argc, char **argv) {
  return runTool("scull-opt", [&] { return optimize(argc, argv); });
}
