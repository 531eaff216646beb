//===- CodeGen.cpp - From a program to a CPU's machine code ---------------===//

#include "CodeGen.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::scull;

void scull::initializeTargets() {
  [[maybe_unused]] static bool initialized = [] {
    for (auto initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target,
          LLVMInitializeX86TargetMC, LLVMInitializeX86AsmPrinter,
          LLVMInitializeX86AsmParser, LLVMInitializeAArch64TargetInfo,
          LLVMInitializeAArch64Target, LLVMInitializeAArch64TargetMC,
          LLVMInitializeAArch64AsmPrinter})
      initialize();
    return true;
  }();
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
scull::createMachine(const llvm::Triple &triple, StringRef cpu,
                     StringRef features) {
  initializeTargets();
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

/// Adds the first few of its ops to each kernel's name, for profiles and
/// backtraces: `scull_main_kernel_0.exp.reduce_sum`.
static void nameKernels(const Program &program, llvm::Module &module) {
  constexpr size_t kNamedOps = 4;
  for (auto kernel : program.getModule().getOps<LLVM::LLVMFuncOp>()) {
    llvm::Function *function = module.getFunction(kernel.getName());
    if (!function || !function->hasLocalLinkage())
      continue;
    SmallVector<std::string> parts = {toIdentifier(
        ("scull_" + program.getName() + "_" + kernel.getName()).str())};
    for (StringRef source : listSources(kernel.getLoc()))
      if (std::string op =
              toIdentifier(source.rsplit(':').second.split('.').second);
          !op.empty() && parts.size() <= kNamedOps &&
          !llvm::is_contained(parts, op))
        parts.push_back(op);
    function->setName(llvm::join(parts, "."));
  }
}

FailureOr<LLVMProgram> LLVMProgram::create(const Program &program,
                                           StringRef isa,
                                           llvm::TargetMachine &machine) {
  PipelineOptions options = {.isa = isa.str()};
  ModuleOp source = program.getModule();
  StageRunner stages(source, Backend::CPU, options);
  if (failed(stages.runUpTo("plan")))
    return failure();
  LLVMProgram result = {std::make_unique<llvm::LLVMContext>()};
  if (func::FuncOp planned = program.getTensorFunction();
      planned && planned.getBody().hasOneBlock())
    result.donations = findDonations(planned);
  if (failed(stages.runAll()))
    return failure();
  result.context->setDiscardValueNames(true);
  result.module = translateModuleToLLVMIR(source, *result.context, "scull");
  if (!result.module)
    return failure();
  nameKernels(program, *result.module);
  result.module->setDataLayout(machine.createDataLayout());
  result.module->setTargetTriple(machine.getTargetTriple());
  if (llvm::Error error = optimize(*result.module, machine))
    return program.report(std::move(error));
  return result;
}

llvm::Expected<std::string> LLVMProgram::emit(llvm::TargetMachine &machine,
                                              llvm::CodeGenFileType type) {
  llvm::SmallString<0> file;
  llvm::raw_svector_ostream out(file);
  {
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, out, nullptr, type))
      return makeError("LLVM cannot generate code for this CPU");
    passes.run(*module);
  }
  return std::string(file);
}
