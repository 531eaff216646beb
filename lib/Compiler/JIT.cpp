//===- JIT.cpp - Compile a program for this CPU and call it ---------------===//

#include "scull/Compiler/JIT.h"

#include "CodeGen.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Runtime/Compiled.h"
#include "scull/Target/CPU/Target.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::scull;
namespace orc = llvm::orc;

struct CompiledFunction::State {
  std::unique_ptr<orc::LLJIT> jit;
  SmallVector<TensorSpec> arguments, results;
  /// Those of the arguments, then those of the results.
  SmallVector<ScullTensorType> types;
  ScullFunction function;
  std::vector<Donation> donations;
};

namespace {
/// A program as LLVM IR.
struct HostModule {
  static FailureOr<HostModule> create(const Program &program);

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  std::vector<Donation> donations;
};
} // namespace

static LogicalResult report(const Program &program, llvm::Error error) {
  return emitError(UnknownLoc::get(program.getModule().getContext()),
                   llvm::toString(std::move(error)));
}

FailureOr<HostModule> HostModule::create(const Program &program) {
  ArrayRef<Stage> planning =
      llvm::cantFail(getStagesUpTo(Backend::CPU, "plan"));
  if (failed(runStages(program.getModule(), planning)))
    return failure();
  HostModule host = {std::make_unique<llvm::LLVMContext>()};
  if (func::FuncOp planned = program.getTensorFunction();
      planned && planned.getBody().hasOneBlock())
    host.donations = findDonations(planned);
  if (failed(runStages(program.getModule(), getStages(Backend::CPU), {},
                       planning.size())))
    return failure();
  host.context->setDiscardValueNames(true);
  host.module =
      translateModuleToLLVMIR(program.getModule(), *host.context, "scull");
  if (!host.module)
    return failure();
  return host;
}

static llvm::Expected<std::unique_ptr<orc::LLJIT>> link(StringRef object) {
  initializeHostTarget();
  auto jit =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!jit)
    return jit;
  orc::SymbolMap runtime;
  auto define = [&](StringRef name, auto *function) {
    runtime[(*jit)->mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        function, llvm::JITSymbolFlags::Exported);
  };
  define("scullRtResult", scullRtResult);
  define("scullRtArena", scullRtArena);
  define("scullRtLaunch", scullRtLaunch);
  define("scullRtRequire", scullRtRequire);
  if (llvm::Error error = llvm::joinErrors(
          (*jit)->getMainJITDylib().define(orc::absoluteSymbols(runtime)),
          (*jit)->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object))))
    return error;
  return jit;
}

FailureOr<CompiledFunction> CompiledFunction::compile(Program program) {
  FailureOr<std::string> bytes = compileToBytes(program);
  if (failed(bytes))
    return failure();
  return load(program, *bytes);
}

/// The bytes are the count of the donations, the donations, and an object file.
FailureOr<std::string>
CompiledFunction::compileToBytes(const Program &program) {
  FailureOr<HostModule> host = HostModule::create(program);
  if (failed(host))
    return failure();
  auto object = generateCode(*host->module, llvm::CodeGenFileType::ObjectFile);
  if (!object)
    return report(program, object.takeError());
  size_t count = host->donations.size();
  std::string bytes(reinterpret_cast<const char *>(&count), sizeof(count));
  bytes.append(reinterpret_cast<const char *>(host->donations.data()),
               count * sizeof(Donation));
  return bytes.append(*object);
}

std::string CompiledFunction::describeHost() {
  std::vector<std::string> parts;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.second)
      parts.push_back(feature.first().str());
  llvm::sort(parts);
  return llvm::formatv("{0} {1} {2} {3}", llvm::sys::getProcessTriple(),
                       llvm::sys::getHostCPUName(), llvm::join(parts, ","),
                       cpu::Target::getHost().lastLevelCacheBytes);
}

const ScullFunction &CompiledFunction::getRuntimeFunction() const {
  return state->function;
}

ArrayRef<Donation> CompiledFunction::getDonations() const {
  return state->donations;
}

FailureOr<CompiledFunction> CompiledFunction::load(const Program &program,
                                                   StringRef bytes) {
  auto state = std::make_shared<State>();
  size_t count = 0;
  std::memcpy(&count, bytes.data(), sizeof(count));
  StringRef donations = bytes.substr(sizeof(count), count * sizeof(Donation));
  state->donations.resize(count);
  llvm::copy(donations, reinterpret_cast<char *>(state->donations.data()));
  if (llvm::Error error =
          link(bytes.drop_front(sizeof(count) + donations.size()))
              .moveInto(state->jit))
    return report(program, std::move(error));
  auto entry = state->jit->lookup(cpu::getEntrySymbol(program.getName()));
  if (!entry)
    return report(program, entry.takeError());

  state->arguments = program.getArguments();
  state->results = program.getResults();
  for (const TensorSpec &spec :
       llvm::concat<TensorSpec>(state->arguments, state->results))
    state->types.push_back(spec.getRuntimeType());
  state->function = {entry->toPtr<decltype(ScullFunction::code)>(),
                     static_cast<int32_t>(state->arguments.size()),
                     static_cast<int32_t>(state->results.size()),
                     state->types.data(),
                     state->types.data() + state->arguments.size()};
  return CompiledFunction(std::move(state));
}

llvm::Expected<std::vector<Tensor>>
CompiledFunction::operator()(ArrayRef<Tensor> inputs) const {
  auto arguments =
      llvm::map_to_vector(inputs, std::mem_fn(&Tensor::getDLTensor));
  SmallVector<DLManagedTensor *> outputs(state->results.size());
  if (llvm::Error error =
          toError(scullCall(&state->function, arguments.data(),
                            static_cast<int32_t>(inputs.size()), outputs.data(),
                            static_cast<int32_t>(outputs.size()))))
    return error;
  std::vector<Tensor> results;
  for (auto [spec, output] : llvm::zip_equal(state->results, outputs))
    results.emplace_back(spec.element, output);
  return results;
}

LogicalResult scull::printAssembly(Program program, raw_ostream &out) {
  FailureOr<HostModule> host = HostModule::create(program);
  if (failed(host))
    return failure();
  auto text = generateCode(*host->module, llvm::CodeGenFileType::AssemblyFile);
  if (!text)
    return report(program, text.takeError());
  out << *text;
  return success();
}
