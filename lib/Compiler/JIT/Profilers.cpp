//===- Profilers.cpp - Tell perf and gdb about JIT code -------------------===//

#include "Profilers.h"

#include "scull/Support/Text.h"
#include "llvm/ExecutionEngine/Orc/Debugging/DebuggerSupport.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

/// perf looks for the names of a process's generated code in this one file.
static Error writePerfMap(jitlink::LinkGraph &graph) {
  std::string lines, path = formatv("/tmp/perf-{0}.map", getpid());
  for (jitlink::Symbol *symbol : graph.defined_symbols())
    if (symbol->hasName() && symbol->getSize() > 0 &&
        (symbol->getSection().getMemProt() & orc::MemProt::Exec) !=
            orc::MemProt::None)
      lines += formatv("{0:x-} {1:x-} {2}\n", symbol->getAddress().getValue(),
                       symbol->getSize(), *symbol->getName());
  int file = open(path.c_str(),
                  O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  bool isWritten =
      file >= 0 && write(file, lines.data(), lines.size()) == std::ssize(lines);
  std::error_code code = errnoAsErrorCode();
  if (file >= 0)
    close(file);
  return isWritten ? Error::success()
                   : mlir::scull::makeError("cannot write '{0}': {1}", path,
                                            code.message());
}

namespace {
struct PerfMap : orc::ObjectLinkingLayer::Plugin {
  void modifyPassConfig(orc::MaterializationResponsibility &,
                        jitlink::LinkGraph &,
                        jitlink::PassConfiguration &config) override {
    // Kernels are reached through their section, so their names would go.
    config.PrePrunePasses.emplace_back(jitlink::markAllSymbolsLive);
    config.PostFixupPasses.emplace_back(writePerfMap);
  }
  Error notifyFailed(orc::MaterializationResponsibility &) override {
    return Error::success();
  }
  Error notifyRemovingResources(orc::JITDylib &, orc::ResourceKey) override {
    return Error::success();
  }
  void notifyTransferringResources(orc::JITDylib &, orc::ResourceKey,
                                   orc::ResourceKey) override {}
};
} // namespace

static bool isDebugged() {
  auto status = MemoryBuffer::getFileAsStream("/proc/self/status");
  return status && !(*status)->getBuffer().contains("TracerPid:\t0\n");
}

Error mlir::scull::announceKernels(orc::LLJIT &jit) {
  bool isProfiled = !StringRef(std::getenv("SCULL_PROFILE")).empty();
  auto *layer = dyn_cast<orc::ObjectLinkingLayer>(&jit.getObjLinkingLayer());
  if (!layer || (!isProfiled && !isDebugged()))
    return Error::success();
  if (isProfiled)
    layer->addPlugin(std::make_shared<PerfMap>());
  return orc::enableDebuggerSupport(jit);
}
