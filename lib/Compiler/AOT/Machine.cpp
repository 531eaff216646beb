//===- Machine.cpp - The CPU that a library is for ------------------------===//

#include "scull/Compiler/AOT.h"

#include "../CodeGen.h"
#include "scull/Runtime/Standalone.h"
#include "scull/Support/Text.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::scull;
using ::scull::runtime::kExtensions;

static llvm::Expected<llvm::Triple> parseTriple(StringRef text) {
  llvm::Triple given(llvm::Triple::normalize(text));
  bool isKnown = given.getArch() == llvm::Triple::x86_64 ||
                 given.getArch() == llvm::Triple::aarch64;
  bool isLinux =
      !text.contains('-') ||
      (given.isOSLinux() && (given.getEnvironment() == llvm::Triple::GNU ||
                             !given.hasEnvironment()));
  if (!isKnown || !isLinux)
    return makeError("cannot compile for '{0}': the triples are "
                     "x86_64-linux-gnu and aarch64-linux-gnu",
                     text);
  return llvm::Triple(llvm::Triple::getArchTypeName(given.getArch()), "unknown",
                      "linux", "gnu");
}

llvm::Expected<Machine> Machine::get(StringRef triple, StringRef cpu) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  Machine machine;
  if (llvm::Error error =
          parseTriple(triple.empty() ? host.getArchName() : triple)
              .moveInto(machine.triple))
    return error;
  bool isOwnArch = machine.triple.getArch() == host.getArch();
  bool isHost = cpu == "native" || (cpu.empty() && isOwnArch);
  if (isHost && !isOwnArch)
    return makeError("this CPU is no {0}, so it cannot be the native one",
                     machine.triple.getArchName());
  StringRef baseline = machine.getBaseline();
  machine.cpu = isHost        ? llvm::sys::getHostCPUName()
                : cpu.empty() ? baseline
                              : cpu;

  initializeCodeGenerators();
  auto plain = createMachine(machine.triple, baseline, "");
  if (!plain)
    return plain.takeError();
  if (!(*plain)->getMCSubtargetInfo()->isCPUStringValid(machine.cpu))
    return makeError("{0} has no CPU named '{1}': try {2}",
                     machine.triple.getArchName(), machine.cpu,
                     machine.triple.isX86()
                         ? "x86-64-v2, x86-64-v3, x86-64-v4 or znver4"
                         : "generic or neoverse-n1");
  machine.isa = isHost ? "host" : machine.triple.isX86() ? "sse" : "neon";
  if (!machine.triple.isX86())
    return machine;

  std::unique_ptr<llvm::MCSubtargetInfo> model(
      (*plain)->getTarget().createMCSubtargetInfo(machine.triple, machine.cpu,
                                                  ""));
  llvm::StringMap<bool> own = llvm::sys::getHostCPUFeatures();
  for (auto [index, extension] : llvm::enumerate(kExtensions)) {
    StringRef name = extension.name;
    if (!(isHost ? own.lookup(name) : model->checkFeatures(("+" + name).str())))
      continue;
    machine.extensions |= int64_t(1) << index;
    if (!isHost && (name == "avx2" || name == "avx512bw"))
      machine.isa = name == "avx2" ? "avx2" : "avx512";
  }
  return machine;
}

llvm::Error Machine::agreeWith(Pipeline &pipeline) {
  if (pipeline.getTarget().runtimeDevice != kDLCPU)
    extensions = 0;
  return pipeline.getTarget().findOption(kIsaOption)
             ? pipeline.setOption(kIsaOption, isa)
             : llvm::Error::success();
}
