//===- CodeGen.cpp - From a program to a CPU's machine code ---------------===//

#include "CodeGen.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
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
  return runFunctionPasses(
      module, machine,
      "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(loop-rotate,licm),simplifycfg");
}

/// Adds the first few of its ops to each kernel's name, for profiles and
/// backtraces: `scull_main_kernel_0.exp.reduce_sum`.
static void nameKernels(const Program &program, llvm::Module &module) {
  for (auto kernel : program.getModule().getOps<LLVM::LLVMFuncOp>()) {
    llvm::Function *function = module.getFunction(kernel.getName());
    if (!function || !function->hasLocalLinkage())
      continue;
    SmallVector<std::string> parts = {toIdentifier(
        ("scull_" + program.getName() + "_" + kernel.getName()).str())};
    llvm::append_range(parts, nameFirstOps(kernel.getLoc()));
    function->setName(llvm::join(parts, "."));
  }
}

FailureOr<LLVMProgram> LLVMProgram::create(const Program &program,
                                           StringRef isa, StringRef gpu,
                                           llvm::TargetMachine &machine) {
  ModuleOp source = program.getModule();
  StageRunner stages(source, gpu.empty() ? Backend::CPU : Backend::GPU,
                     {.isa = isa.str(), .arch = gpu.str()});
  if (failed(stages.runUpTo("plan")))
    return failure();
  LLVMProgram result = {std::make_unique<llvm::LLVMContext>()};
  if (func::FuncOp planned = program.getTensorFunction();
      gpu.empty() && planned && planned.getBody().hasOneBlock())
    result.donations = Donations::find(planned);
  if (failed(stages.runAll()))
    return failure();
  result.context->setDiscardValueNames(true);
  result.module = translateModuleToLLVMIR(source, *result.context, "scull");
  if (!result.module)
    return failure();
  nameKernels(program, *result.module);
  if (llvm::Error error = optimize(*result.module, machine))
    return program.report(std::move(error));
  return result;
}
