//===- CodeGen.cpp - From a program to the host's machine code ------------===//

#include "CodeGen.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Location.h"
#include "scull/Support/ModuleParts.h"
#include "scull/Support/Parallel.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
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
    if (function.hasLocalLinkage() || function.hasHiddenVisibility())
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

FailureOr<Donations> scull::lowerToLLVM(const Program &program,
                                        const Pipeline &pipeline) {
  const Target &target = pipeline.getTarget();
  if (!target.runtimeDevice)
    return program.report(
        makeError("the code of the target {0} does not run on Scull's runtime",
                  target.name));
  StageRunner stages(program.getModule(), pipeline);
  if (failed(stages.runUpTo("plan")))
    return failure();
  Donations donations;
  if (func::FuncOp planned = program.getTensorFunction();
      target.allowsDonation && planned && planned.getBody().hasOneBlock())
    donations = Donations::find(planned);
  if (failed(stages.runAll()))
    return failure();
  return donations;
}

/// The last one is kept, since making one takes a tenth of a small compile.
static llvm::Expected<llvm::TargetMachine &>
getMachine(const CodeGenerator &wanted) {
  static thread_local std::unique_ptr<llvm::TargetMachine> machine;
  if (!machine || machine->getTargetTriple() != wanted.triple ||
      machine->getTargetCPU() != wanted.cpu ||
      machine->getTargetFeatureString() != wanted.features)
    if (llvm::Error error =
            createMachine(wanted.triple, wanted.cpu, wanted.features)
                .moveInto(machine))
      return error;
  return *machine;
}

/// The kernels, and the functions that they share.
static SmallVector<Operation *> getLocalFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      llvm::make_pointer_range(module.getOps()), [](Operation *op) {
        auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
        return function && (function.getLinkage() == LLVM::Linkage::Internal ||
                            function.getLinkage() == LLVM::Linkage::Private);
      });
}

/// Adds the first few of its ops to each kernel's name, for profiles and
/// backtraces: `scull_main_kernel_0.exp.reduce_sum`.
static llvm::StringMap<std::string> nameKernels(const Program &program,
                                                ArrayRef<Operation *> kernels) {
  llvm::StringMap<std::string> names;
  for (Operation *kernel : kernels) {
    StringRef symbol = SymbolTable::getSymbolName(kernel);
    SmallVector<std::string> parts = {
        toIdentifier(("scull_" + program.getName() + "_" + symbol).str())};
    llvm::append_range(parts, nameFirstOps(kernel->getLoc()));
    names[symbol] = llvm::join(parts, ".");
  }
  return names;
}

/// The symbols that `root` calls or takes the address of.
static SetVector<StringRef> getUsedSymbols(Operation *root) {
  SetVector<StringRef> used;
  root->walk([&](Operation *op) {
    if (auto call = dyn_cast<LLVM::CallOp>(op); call && call.getCalleeAttr())
      used.insert(call.getCalleeAttr().getValue());
    else if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
      used.insert(address.getGlobalName());
  });
  return used;
}

/// Lets each part of a module name the functions of the others.
static void declareAcrossParts(ArrayRef<ModuleOp> parts,
                               ArrayRef<Operation *> locals) {
  SymbolTable all(parts.front());
  for (Operation *local : locals)
    for (Operation *op : {local, all.lookup(SymbolTable::getSymbolName(local))})
      cast<LLVM::LLVMFuncOp>(op).setLinkage(LLVM::Linkage::External);
  for (ModuleOp part : parts.drop_front())
    for (StringRef symbol : getUsedSymbols(part))
      if (!part.lookupSymbol(symbol))
        part.push_back(all.lookup(symbol)->cloneWithoutRegions());
}

static size_t countKernels(ModuleOp module) {
  return llvm::count_if(
      module.getOps<LLVM::LLVMFuncOp>(), [](LLVM::LLVMFuncOp function) {
        return !function.isExternal() && function->hasAttr(rt::kKernelAttr);
      });
}

FailureOr<std::vector<std::string>>
CodeGenerator::run(const Program &program) const {
  initializeCodeGenerators();
  ModuleOp whole = program.getModule();
  SmallVector<Operation *> locals = getLocalFunctions(whole);
  llvm::StringMap<std::string> names = nameKernels(program, locals);

  Progress *progress = Progress::getCurrent();
  std::mutex mutex;
  size_t kernels = countKernels(whole), done = 0;
  auto reportDone = [&](size_t more) {
    std::scoped_lock lock(mutex);
    done += more;
    if (progress)
      progress->report(llvm::formatv("machine code, {0} of {1} done", done,
                                     countOf(kernels, "kernel"))
                           .str());
  };
  reportDone(0);

  // LLVM takes twenty times as long for so many as to set up for a file.
  constexpr int64_t kLeastOpsOfPart = 1500;
  auto usesOnlyLocals = [&](Operation *function) {
    return llvm::all_of(getUsedSymbols(function), [&](StringRef symbol) {
      return names.contains(symbol);
    });
  };
  ModuleParts split(whole,
                    maySplit && llvm::all_of(locals, usesOnlyLocals)
                        ? ArrayRef(locals)
                        : ArrayRef<Operation *>(),
                    kLeastOpsOfPart);
  ArrayRef<ModuleOp> parts = split.getAll();
  if (parts.size() > 1)
    declareAcrossParts(parts, locals);
  llvm::scope_exit hideAgain([&] {
    for (Operation *local : locals)
      cast<LLVM::LLVMFuncOp>(local).setLinkage(LLVM::Linkage::Internal);
  });

  std::vector<std::string> files(parts.size());
  auto generate = [&](size_t index) -> LogicalResult {
    llvm::Expected<llvm::TargetMachine &> machine = getMachine(*this);
    if (!machine)
      return program.report(machine.takeError());
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    std::unique_ptr<llvm::Module> module =
        translateModuleToLLVMIR(parts[index], context, "scull");
    if (!module)
      return failure();
    for (llvm::Function &function : *module) {
      auto name = names.find(function.getName());
      if (name == names.end())
        continue;
      function.setName(name->second);
      if (!function.hasLocalLinkage())
        function.setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
    if (failed(program.report(optimize(*module, *machine))) ||
        failed(program.report(
            emit(*module, *machine, index == 0).moveInto(files[index]))))
      return failure();
    reportDone(countKernels(parts[index]));
    return success();
  };
  CompileThreads threads(whole.getContext(), parts.size());
  if (failed(failableParallelForEachN(whole.getContext(), 0, parts.size(),
                                      generate)))
    return failure();
  return files;
}
