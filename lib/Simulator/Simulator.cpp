//===- Simulator.cpp - Run XPU sources without a card ---------------------===//

#include "scull/Simulator/Simulator.h"

#include "Build.h"
#include "Device.h"
#include "scull/Runtime/Interrupts.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TargetSelect.h"

#include <dlfcn.h>

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

/// The counts, and then the ratios, by their names in reports.
static auto listCounters(const Counters &c) {
  auto ratio = [](int64_t a, int64_t b) {
    return b ? double(a) / double(b) : 0;
  };
  return std::to_array<std::pair<StringRef, json::Value>>({
      {"launches", c.launches},
      {"dma_bytes", c.dmaBytes},
      {"dma_transfers", c.dmaTransfers},
      {"vector_flops", c.vectorFlops},
      {"scalar_flops", c.scalarFlops},
      {"library_flops", c.libraryFlops},
      {"vector_instructions", c.vectorInstructions},
      {"scalar_instructions", c.scalarInstructions},
      {"fences", c.fences},
      {"barriers", c.barriers},
      {"busiest_load", c.busiestLoad},
      {"total_load", c.totalLoad},
      {"device_cores", c.deviceCores},
      {"local_bytes", c.localBytes},
      {"shared_bytes", c.sharedBytes},
      {"bytes_per_transfer", ratio(c.dmaBytes, c.dmaTransfers)},
      {"vector_share", ratio(c.vectorFlops, c.vectorFlops + c.scalarFlops)},
      {"imbalance", ratio(c.busiestLoad * c.deviceCores, c.totalLoad)},
  });
}

void Counters::print(raw_ostream &out) const {
  for (auto &[key, value] : listCounters(*this)) {
    out << formatv("{0,-21}", join(split(key, '_'), " "));
    if (std::optional<int64_t> count = value.getAsInteger())
      out << *count << '\n';
    else
      out << formatv("{0:f3}\n", *value.getAsNumber());
  }
}

json::Object Counters::toJSON() const {
  json::Object object;
  for (auto &[key, value] : listCounters(*this))
    object[key] = value;
  return object;
}

namespace {
class JITSimulator final : public Simulator {
public:
  explicit JITSimulator(const xpu::Hardware &target) : target(target) {}
  ~JITSimulator() override {
    if (isInitialized)
      consumeError(jit->deinitialize(jit->getMainJITDylib()));
  }

  Error load(ArrayRef<SourceFile> files, const IncludeFolders &includeFolders);
  Expected<void *> lookup(StringRef name) override;
  Expected<Counters> run(const SimulatorOptions &options,
                         function_ref<void()> host) override;

private:
  Error addKernel(Function &declaration, Function &definition);
  Error linkKernels(Modules &modules);
  Error checkDefined(const Module &host) const;
  Error createJIT();

  xpu::Hardware target;
  StringMap<void *> runtime = getRuntimeFunctions();
  std::deque<Kernel> kernels;
  std::unique_ptr<orc::LLJIT> jit;
  bool isInitialized = false;
};
} // namespace

static std::string getKernelSymbol(size_t index) {
  return "scull.kernel." + std::to_string(index);
}

/// The same on both sides, though `int64_t` is `long` only on the host.
static std::string getSignature(const Function &function) {
  return join(split(demangle(function.getName()), "long long"), "long");
}

static std::string getPlainName(const Function &function) {
  std::string symbol = function.getName().str();
  ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()))
    return symbol;
  std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), &std::free);
  return name.get();
}

static Error checkParameters(const Function &declaration,
                             const Function &definition) {
  std::string signature =
      join(split(demangle(definition.getName()), "long long"), "");
  if (any_of(split(signature, ' '), [](StringRef part) {
        return part.trim("*,)") == "long" ||
               part.trim("*,)").ends_with("(long");
      }))
    return makeError("long and size_t have 32 bits on the device and 64 on the "
                     "host, so a parameter must be int or long long");
  if (!definition.getReturnType()->isVoidTy() ||
      any_of(definition.args(), [](const Argument &argument) {
        return argument.hasByValAttr() || argument.getType()->isVectorTy();
      }))
    return makeError("it must take scalars and pointers, and return nothing");
  if (declaration.getFunctionType() != definition.getFunctionType())
    return makeError("the host declares it with other parameters");
  return Error::success();
}

Error JITSimulator::addKernel(Function &declaration, Function &definition) {
  if (scullIsInterrupted())
    return makeError("interrupted");
  Kernel &kernel = kernels.emplace_back();
  kernel.name = getPlainName(definition);
  Error error = checkParameters(declaration, definition);
  if (!error)
    error = flatten(definition).moveInto(kernel.localBytes);
  if (error)
    return makeError("kernel '{0}': {1}", kernel.name,
                     toString(std::move(error)));
  defineStub(declaration, kernel);
  return instrument(definition, *declaration.getParent(),
                    getKernelSymbol(kernels.size() - 1), kernel);
}

Error JITSimulator::linkKernels(Modules &modules) {
  StringMap<Function *> definitions;
  for (std::unique_ptr<Module> &module : modules.device)
    for (Function &function : *module)
      if (isKernel(function) &&
          !definitions.try_emplace(getSignature(function), &function).second)
        return makeError("kernel '{0}' is defined twice",
                         getPlainName(function));

  for (Function *function : to_vector(make_pointer_range(*modules.host))) {
    if (!function->isDeclaration() || function->isIntrinsic())
      continue;
    if (auto found = definitions.find(getSignature(*function));
        found != definitions.end()) {
      Function *definition = found->second;
      definitions.erase(found);
      if (Error error = addKernel(*function, *definition))
        return error;
    }
  }
  return Error::success();
}

/// The JIT would print its own report, with mangled names.
Error JITSimulator::checkDefined(const Module &host) const {
  for (const GlobalValue &value : host.global_values()) {
    std::string name = value.getName().str();
    bool jitProvides = name == "atexit" || name == "__dso_handle" ||
                       name.starts_with("llvm.") || runtime.contains(name);
    if (value.isDeclaration() && !value.hasExternalWeakLinkage() &&
        !jitProvides && !dlsym(RTLD_DEFAULT, name.c_str()))
      return makeError("the host code uses '{0}', which no file defines",
                       demangle(name));
  }
  return Error::success();
}

Error JITSimulator::createJIT() {
  [[maybe_unused]] static bool initialized =
      InitializeNativeTarget() || InitializeNativeTargetAsmPrinter();
  auto machine = orc::JITTargetMachineBuilder::detectHost();
  if (!machine)
    return machine.takeError();
  // Most programs run for less time than an optimiser would.
  machine->setCodeGenOptLevel(CodeGenOptLevel::None);
  machine->setRelocationModel(Reloc::PIC_);
  machine->setCodeModel(CodeModel::Small);
  machine->getOptions().AllowFPOpFusion = FPOpFusion::Strict;
  if (Error error = orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(std::move(*machine))
                        .create()
                        .moveInto(jit))
    return error;
  orc::SymbolMap symbols;
  for (auto &[name, address] : runtime)
    symbols[jit->mangleAndIntern(name)] =
        orc::ExecutorSymbolDef::fromPtr(address, JITSymbolFlags::Exported);
  return jit->getMainJITDylib().define(orc::absoluteSymbols(symbols));
}

Error JITSimulator::load(ArrayRef<SourceFile> files,
                         const IncludeFolders &includeFolders) {
  auto context = std::make_unique<LLVMContext>();
  Expected<Modules> modules = compile(files, target, includeFolders, *context);
  if (!modules)
    return modules.takeError();
  guardHostAccesses(*modules->host);
  if (Error error = linkKernels(*modules))
    return error;
  if (Error error = checkDefined(*modules->host))
    return error;
  modules->device.clear();
  for (Function &function : *modules->host)
    for (StringRef key : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(key);

  if (!StringRef(std::getenv("SCULL_VERIFY_EACH")).empty() &&
      verifyModule(*modules->host, &errs()))
    return makeError("internal error: the instrumented code is malformed");
  if (Error error = createJIT())
    return error;
  if (Error error =
          jit->addIRModule({std::move(modules->host), std::move(context)}))
    return error;
  for (auto [index, kernel] : enumerate(kernels)) {
    auto address = jit->lookup(getKernelSymbol(index));
    if (!address)
      return address.takeError();
    kernel.code = address->toPtr<decltype(Kernel::code)>();
  }
  if (Error error = jit->initialize(jit->getMainJITDylib()))
    return error;
  isInitialized = true;
  return Error::success();
}

Expected<void *> JITSimulator::lookup(StringRef name) {
  auto address = jit->lookup(name);
  if (address)
    return address->toPtr<void *>();
  return handleErrors(address.takeError(), [&](const orc::SymbolsNotFound &) {
    return makeError("the host code has no function '{0}'", name);
  });
}

Expected<Counters> JITSimulator::run(const SimulatorOptions &options,
                                     function_ref<void()> host) {
  Device device(target, options);
  if (Error error = device.planFailure())
    return error;
  host();
  return device.finish();
}

Expected<std::unique_ptr<Simulator>>
Simulator::build(ArrayRef<SourceFile> files, const Hardware &target,
                 const IncludeFolders &includeFolders) {
  auto simulator = std::make_unique<JITSimulator>(target);
  if (Error error = simulator->load(files, includeFolders))
    return error;
  return simulator;
}
