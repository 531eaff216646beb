//===- scull-lsp-server.cpp - A language server for editors ---------------===//

#include "SharedFlags.h"
#include "Tools.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Support/Tool.h"

using namespace mlir;
using namespace mlir::scull;

int scull::lspServerMain(int argc, char **argv) {
  return runTool("scull-lsp-server", [&] {
    removeLibraryOptions();
    PluginFlag plugins;
    SmallVector<char *> words(argv, argv + argc);
    if (failed(PluginFlag::load(words)))
      return failure();
    DialectRegistry registry;
    registerDialects(registry);
    registerUpstream(registry);
    return MlirLspServerMain(std::ssize(words), words.data(), registry);
  });
}
