//===- Machine.cpp - Run LLVM's optimiser and code generators -------------===//

#include "scull/Support/Machine.h"

#include "mlir/Support/LLVM.h"
#include "scull/Support/Text.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"

#include <shared_mutex>

#include <pthread.h>

using namespace mlir;

/// Makes `fork` wait. A child would inherit the locks that LLVM holds on this
/// thread, and hang in its own first compile.
[[nodiscard]] static std::shared_lock<std::shared_mutex> holdOffForks() {
  static std::shared_mutex inLLVM;
  [[maybe_unused]] static int registered =
      pthread_atfork([] { inLLVM.lock(); }, [] { inLLVM.unlock(); },
                     [] { new (&inLLVM) std::shared_mutex; });
  return std::shared_lock(inLLVM);
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
scull::createMachine(const llvm::Triple &triple, StringRef cpu,
                     StringRef features) {
  auto held = holdOffForks();
  std::string problem;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return makeError("{0}", problem);
  llvm::TargetOptions options;
  // Two copies of one computation must round alike.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, cpu, features, options,
                                  llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

llvm::Error scull::runFunctionPasses(llvm::Module &module,
                                     llvm::TargetMachine &machine,
                                     StringRef pipeline) {
  auto held = holdOffForks();
  module.setDataLayout(machine.createDataLayout());
  module.setTargetTriple(machine.getTargetTriple());
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::FunctionPassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  for (llvm::Function &function : module)
    if (!function.isDeclaration() && !function.hasOptNone())
      passes.run(function, functions);
  return llvm::Error::success();
}

namespace {
/// The generator of PTX has no setting to leave out straight-line strength
/// reduction, which is quadratic in the integer arithmetic of a block.
struct LinearPassesOnly : llvm::OptPassGate {
  bool shouldRunPass(StringRef pass, StringRef) const override {
    return pass != "slsr";
  }
  bool isEnabled() const override { return true; }
};
} // namespace

llvm::Expected<std::string> scull::emitFile(llvm::Module &module,
                                            llvm::TargetMachine &machine,
                                            llvm::CodeGenFileType type) {
  static LinearPassesOnly gate;
  if (machine.getTargetTriple().isNVPTX())
    module.getContext().setOptPassGate(gate);
  auto held = holdOffForks();
  llvm::SmallString<0> file;
  llvm::raw_svector_ostream out(file);
  {
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, out, nullptr, type))
      return makeError("LLVM cannot generate code for {0}",
                       machine.getTargetTriple().str());
    passes.run(module);
  }
  return std::string(file);
}
