//===- scull-opt.cpp - Run passes on a program ----------------------------===//

#include "SharedFlags.h"
#include "Tools.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Compiler/Program.h"
#include "scull/Support/Diagnostics.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;
using namespace mlir::scull;

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readTextOrBytecode(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return makeError("cannot read '{0}': {1}", path, file.getError().message());
  if (isBytecode(**file))
    return std::move(*file);
  return copySource(**file);
}

/// MlirOptMain quotes whole lines, and nothing can come between it and the
/// parser. So the source is parsed here first, and the passes get a handler.
static LogicalResult abridgeDiagnostics(llvm::SourceMgr &sources,
                                        const llvm::MemoryBuffer &source,
                                        const DialectRegistry &registry,
                                        MlirOptMainConfig &config) {
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(source.getBuffer(),
                                           source.getBufferIdentifier()),
      SMLoc());
  printAbridged(sources, llvm::errs());
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
  SourceMgrDiagnosticHandler handler(sources, &context);
  ScopedDiagnosticHandler onlyErrors(&context, [](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() != DiagnosticSeverity::Error);
  });
  Block parsed;
  if (failed(parseSourceFile(sources, &parsed,
                             {&context, config.shouldVerifyOnParsing()})))
    return failure();
  config.setPassPipelineSetupFn(
      [&sources, given = config](PassManager &passes) {
        // It lives as long as the passes do.
        struct Handler : PassInstrumentation, SourceMgrDiagnosticHandler {
          using SourceMgrDiagnosticHandler::SourceMgrDiagnosticHandler;
        };
        passes.addInstrumentation(
            std::make_unique<Handler>(sources, passes.getContext()));
        return given.setupPassPipeline(passes);
      });
  return success();
}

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

  auto source = readTextOrBytecode(input);
  if (!source)
    return reportError(source.takeError());
  llvm::SourceMgr sources;
  if (!isBytecode(**source) && hasLongLine((*source)->getBuffer()) &&
      !config.shouldVerifyDiagnostics() && config.inputSplitMarker().empty() &&
      config.getIrdlFile().empty() &&
      failed(abridgeDiagnostics(sources, **source, registry, config)))
    return failure();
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
