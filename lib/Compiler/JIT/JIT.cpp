//===- JIT.cpp - Compile a program for this machine and call it -----------===//

#include "scull/Compiler/JIT.h"

#include "../CodeGen.h"
#include "Profilers.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Runtime/Compiled.h"
#include "scull/Runtime/Marks.h"
#include "scull/Support/BuildId.h"
#include "scull/Support/Text.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::scull;
namespace orc = llvm::orc;

struct CompiledFunction::State {
  ~State() {
    if (function.device)
      scullReleaseDeviceCode(function.device);
  }

  std::unique_ptr<orc::LLJIT> jit;
  SmallVector<TensorSpec> arguments, results;
  /// Those of the arguments, then those of the results.
  SmallVector<ScullTensorType> types;
  std::vector<Tensor> weights;
  std::vector<DLTensor> weightViews;
  ScullFunction function = {};
  Donations donations;
};

struct CompiledFunction::Instance {
  ~Instance() {
    for (DLManagedTensor *owned : {kept, arena})
      if (owned)
        owned->deleter(owned);
  }

  ScullFunction function = {};
  DLManagedTensor *kept = nullptr, *arena = nullptr;
};

CompiledFunction::CompiledFunction(std::shared_ptr<const State> state)
    : state(std::move(state)), instance(std::make_shared<Instance>()) {
  instance->function = this->state->function;
  instance->function.kept = &instance->kept;
  if (!this->state->weights.empty())
    instance->function.arena = &instance->arena;
}

static std::string getHostFeatures() {
  std::vector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

/// Each object file gets memory of its own, which may lie more than 2 GB from
/// that of the others.
static void allowDistantParts(llvm::Module &module) {
  for (llvm::GlobalValue &symbol : module.global_values()) {
    if (!symbol.isDeclaration())
      continue;
    symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
    symbol.setDSOLocal(false);
  }
}

/// Gives the contents of files of `type`. Assembly is one.
static FailureOr<std::vector<std::string>>
generateForHost(const Program &program, llvm::CodeGenFileType type) {
  static const std::string features = getHostFeatures();
  return CodeGenerator{
      llvm::Triple(llvm::sys::getProcessTriple()),
      llvm::sys::getHostCPUName().str(), features,
      /*maySplit=*/type == llvm::CodeGenFileType::ObjectFile,
      [type](llvm::Module &module, llvm::TargetMachine &machine, bool) {
        allowDistantParts(module);
        return emitFile(module, machine, type);
      }}
      .run(program);
}

/// A record is its size and then its bytes.
static void appendRecord(std::string &bytes, StringRef record) {
  size_t size = record.size();
  bytes.append(reinterpret_cast<const char *>(&size), sizeof(size));
  bytes += record;
}

static StringRef takeRecord(StringRef &bytes) {
  size_t size = 0;
  std::memcpy(&size, bytes.data(), sizeof(size));
  StringRef record = bytes.substr(sizeof(size), size);
  bytes = bytes.substr(sizeof(size) + size);
  return record;
}

/// `objects` has a record for each object file.
static llvm::Expected<std::unique_ptr<orc::LLJIT>> link(StringRef objects) {
  initializeCodeGenerators();
  auto jit =
      orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!jit)
    return jit;
  if (llvm::Error error = announceKernels(**jit))
    return error;
  orc::SymbolMap runtime;
  auto define = [&](StringRef name, auto *function) {
    runtime[(*jit)->mangleAndIntern(name)] = orc::ExecutorSymbolDef::fromPtr(
        function, llvm::JITSymbolFlags::Exported);
  };
  define("scullRtResult", scullRtResult);
  define("scullRtArena", scullRtArena);
  define("scullRtKeep", scullRtKeep);
  define("scullRtIsFirst", scullRtIsFirst);
  define("scullRtLaunch", scullRtLaunch);
  define("scullRtDispatch", scullRtDispatch);
  define("scullRtUpload", scullRtUpload);
  define("scullRtCuda", scullRtCuda);
  define("scullRtOpenCL", scullRtOpenCL);
  define("scullRtRequire", scullRtRequire);
  define("scullRtCheck", scullRtCheck);
  define("scullRtTest", scullRtTest);
  define("scullRtCopy", scullRtCopy);
  define("scullRtMark", scullRtMark);
  if (llvm::Error error =
          (*jit)->getMainJITDylib().define(orc::absoluteSymbols(runtime)))
    return error;
  while (!objects.empty())
    if (llvm::Error error = (*jit)->addObjectFile(
            llvm::MemoryBuffer::getMemBufferCopy(takeRecord(objects))))
      return error;
  return jit;
}

FailureOr<CompiledFunction>
CompiledFunction::compile(Program program, const Pipeline &pipeline) {
  FailureOr<std::string> bytes = compileToBytes(program, pipeline);
  if (failed(bytes))
    return failure();
  return load(program, *bytes);
}

/// The bytes are a record of the lifetimes, and one for each object file.
FailureOr<std::string>
CompiledFunction::compileToBytes(const Program &program,
                                 const Pipeline &pipeline) {
  FailureOr<Donations> donations = lowerToLLVM(program, pipeline);
  if (failed(donations))
    return failure();
  auto objects = generateForHost(program, llvm::CodeGenFileType::ObjectFile);
  if (failed(objects))
    return failure();
  std::string bytes;
  appendRecord(bytes,
               {reinterpret_cast<const char *>(donations->lifetimes.data()),
                donations->lifetimes.size() * sizeof(Lifetime)});
  for (const std::string &object : *objects)
    appendRecord(bytes, object);
  return bytes;
}

std::string CompiledFunction::describeHost() {
  std::string text = llvm::formatv(
      "{0} {1} {2} {3}", getBuildId(), llvm::sys::getProcessTriple(),
      llvm::sys::getHostCPUName(), getHostFeatures());
  for (const Target *target : getTargets())
    text += " " + target->describeHost();
  return text;
}

const ScullFunction &CompiledFunction::getRuntimeFunction() const {
  return instance->function;
}

const Donations &CompiledFunction::getDonations() const {
  return state->donations;
}

FailureOr<CompiledFunction> CompiledFunction::load(const Program &program,
                                                   StringRef bytes) {
  auto state = std::make_shared<State>();
  StringRef donations = takeRecord(bytes);
  state->donations.lifetimes.resize(donations.size() / sizeof(Lifetime));
  llvm::copy(donations,
             reinterpret_cast<char *>(state->donations.lifetimes.data()));
  if (llvm::Error error = link(bytes).moveInto(state->jit))
    return program.report(std::move(error));
  auto entry = state->jit->lookup(rt::getEntrySymbol(program.getName()));
  if (!entry)
    return program.report(entry.takeError());

  state->arguments = program.getInputs();
  state->results = program.getResults();
  state->donations.numArguments = program.getArguments().size();
  state->weights = program.getWeights();
  for (const Tensor &weight : state->weights)
    state->weightViews.push_back(weight.getDLTensor());
  for (const TensorSpec &spec :
       llvm::concat<TensorSpec>(state->arguments, state->results))
    state->types.push_back(spec.getRuntimeType());
  state->function = {entry->toPtr<decltype(ScullFunction::code)>(),
                     static_cast<int32_t>(state->arguments.size()),
                     static_cast<int32_t>(state->results.size()),
                     state->types.data(),
                     state->types.data() + state->arguments.size()};
  state->function.numWeights = static_cast<int32_t>(state->weights.size());
  state->function.weights = state->weightViews.data();
  if (auto code =
          llvm::expectedToOptional(state->jit->lookup(rt::kDeviceCodeSymbol)))
    state->function.device = code->toPtr<ScullDeviceCode *>();
  return CompiledFunction(std::move(state));
}

llvm::Expected<std::vector<Tensor>>
CompiledFunction::operator()(ArrayRef<Tensor> inputs) const {
  return callWithTensors(
      inputs, state->results,
      [&](ArrayRef<DLTensor> arguments, DLManagedTensor **results) {
        return toError(scullCall(&instance->function, arguments.data(),
                                 std::ssize(arguments), results,
                                 state->function.numResults));
      });
}

LogicalResult mlir::scull::printHostAssembly(const Program &program,
                                             const Pipeline &pipeline,
                                             raw_ostream &out) {
  if (failed(lowerToLLVM(program, pipeline)))
    return failure();
  auto files = generateForHost(program, llvm::CodeGenFileType::AssemblyFile);
  if (succeeded(files))
    out << files->front();
  return files;
}
