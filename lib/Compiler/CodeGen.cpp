//===- CodeGen.cpp - From LLVM IR to this CPU's machine code --------------===//

#include "CodeGen.h"

#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::scull;
namespace orc = llvm::orc;

void scull::initializeHostTarget() {
  [[maybe_unused]] static bool initialized =
      llvm::InitializeNativeTarget() ||
      llvm::InitializeNativeTargetAsmPrinter();
}

static llvm::Expected<std::unique_ptr<llvm::TargetMachine>> createMachine() {
  initializeHostTarget();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  host->setRelocationModel(llvm::Reloc::PIC_);
  host->setCodeModel(llvm::CodeModel::Small);
  // Two copies of one computation must round alike.
  host->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return host->createTargetMachine();
}

/// Kernels arrive vectorised and unrolled, so most of LLVM's pipeline would
/// only take time.
static llvm::Error optimize(llvm::Module &module,
                            llvm::TargetMachine &machine) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr(llvm::Attribute::NoUnwind);
    // An entry function is one long block that runs once for each call.
    if (!function.hasLocalLinkage())
      for (auto kind :
           {llvm::Attribute::OptimizeNone, llvm::Attribute::NoInline})
        function.addFnAttr(kind);
  }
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
  if (llvm::Error error = builder.parsePassPipeline(
          passes, "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
                  "loop-mssa(loop-rotate,licm),simplifycfg"))
    return error;
  for (llvm::Function &function : module)
    if (function.hasLocalLinkage())
      passes.run(function, functions);
  return llvm::Error::success();
}

llvm::Expected<std::string> scull::generateCode(llvm::Module &module,
                                                llvm::CodeGenFileType type) {
  std::unique_ptr<llvm::TargetMachine> machine;
  if (llvm::Error error = createMachine().moveInto(machine))
    return error;
  module.setDataLayout(machine->createDataLayout());
  module.setTargetTriple(machine->getTargetTriple());
  if (llvm::Error error = optimize(module, *machine))
    return error;

  llvm::SmallString<0> file;
  llvm::raw_svector_ostream out(file);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, out, nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for this CPU");
  passes.run(module);
  return std::string(file);
}
