//===- scull-translate.cpp - Print a model as the scull dialect -----------===//

#include "InputFlags.h"
#include "SharedFlags.h"
#include "Tools.h"
#include "mlir/IR/AsmState.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::opt<std::string> file{cl::Positional, cl::Required, cl::desc("MODEL")};
  cl::opt<ModelFormat> format{
      cl::desc("The format (default: by the file's extension)"),
      cl::values(clEnumValN(ModelFormat::ONNX, "import-onnx", "An ONNX file"),
                 clEnumValN(ModelFormat::PIR, "import-pir",
                            "The JSON of a Paddle program"))};
  cl::opt<std::string> output{"o", cl::init("-"), cl::value_desc("FILE"),
                              cl::desc("Default: standard output")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("[NAME=]TYPE"),
      cl::desc("Fix the sizes of the next input: 1x16xi64 or ?x16xi64")};
  cl::opt<bool> embedsWeights{
      "embed-weights",
      cl::desc("Write the weights as constants instead of as arguments")};
  PluginFlag plugins;
};
} // namespace

static llvm::Error translate(const Flags &flags) {
  bool isFile = flags.format.getNumOccurrences() &&
                llvm::sys::fs::is_regular_file(flags.file);
  if (!isFile && !Model::isModel(flags.file) &&
      !flags.format.getNumOccurrences())
    return makeError("the name '{0}' does not tell its format: add "
                     "--import-onnx or --import-pir",
                     flags.file.getValue());
  bool locates = !isFile && Model::isModel(flags.file);
  auto model =
      Model::open(flags.file, locates ? std::nullopt
                                      : std::optional(flags.format.getValue()));
  if (!model)
    return model.takeError();
  auto types = readShapes(flags.shapes, model->getInputs(), model->getPath());
  if (!types)
    return types.takeError();
  MLIRContext context(getPluginDialects(), MLIRContext::Threading::DISABLED);
  auto module = model->toModule(context, *types, {}, flags.embedsWeights);
  if (!module)
    return module.takeError();
  SourceFile file = {flags.output};
  llvm::raw_string_ostream(file.text) << **module << '\n';
  return deliverFiles(file);
}

int scull::translateMain(int argc, char **argv) {
  return runTool("scull-translate", [&] {
    removeLibraryOptions();
    registerAsmPrinterCLOptions();
    Flags flags;
    SmallVector<char *> words(argv, argv + argc);
    if (failed(PluginFlag::load(words)) ||
        !cl::ParseCommandLineOptions(std::ssize(words), words.data(),
                                     "Prints a model as a Scull program\n",
                                     &llvm::errs()))
      return failure();
    return reportError(translate(flags));
  });
}
