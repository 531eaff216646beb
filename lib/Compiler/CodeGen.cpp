//===- CodeGen.cpp - From a program to the host's machine code ------------===//

#include "CodeGen.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace mlir;
using namespace mlir::scull;

void scull::initializeCodeGenerators() {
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

/// The register allocator would spill them too, in time that grows with the
/// square of their number.
static void spillAcrossCalls(llvm::Function &function) {
  for (llvm::BasicBlock &block : function)
    llvm::SimplifyInstructionsInBlock(&block);
  DenseMap<llvm::Value *, int64_t> callsBefore;
  int64_t calls = 0;
  SetVector<llvm::Instruction *> lasting;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    for (llvm::Value *operand : instruction.operands())
      if (callsBefore.lookup_or(operand, calls) != calls)
        lasting.insert(cast<llvm::Instruction>(operand));
    calls += isa<llvm::CallInst>(instruction);
    if (!isa<llvm::AllocaInst>(instruction))
      callsBefore[&instruction] = calls;
  }
  for (llvm::Instruction *instruction : lasting)
    llvm::DemoteRegToStack(*instruction);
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
    if (function.hasLocalLinkage())
      continue;
    spillAcrossCalls(function);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
    function.addFnAttr(llvm::Attribute::NoInline);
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
                                           const Pipeline &pipeline,
                                           llvm::TargetMachine &machine) {
  ModuleOp source = program.getModule();
  const Target &target = pipeline.getTarget();
  if (!target.runtimeDevice)
    return program.report(
        makeError("the code of the target {0} does not run on Scull's runtime",
                  target.name));
  StageRunner stages(source, pipeline);
  if (failed(stages.runUpTo("plan")))
    return failure();
  LLVMProgram result = {std::make_unique<llvm::LLVMContext>()};
  if (func::FuncOp planned = program.getTensorFunction();
      target.allowsDonation && planned && planned.getBody().hasOneBlock())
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
