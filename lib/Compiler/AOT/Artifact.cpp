//===- Artifact.cpp - Compile a program ahead of time ---------------------===//

#include "Parts.h"

#include "scull/Runtime/Standalone.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static std::string listFeatures(const Machine &machine) {
  SmallVector<std::string> features;
  for (auto [index, extension] : llvm::enumerate(::scull::runtime::kExtensions))
    if (machine.extensions >> index & 1)
      features.push_back(std::string("+") + extension.name);
  return machine.triple.isX86() ? llvm::join(features, ",") : "+neon";
}

static llvm::Expected<std::string> emit(LLVMProgram &code,
                                        llvm::TargetMachine &machine,
                                        const ArtifactOptions &options) {
  if (options.kind == ArtifactKind::LLVM)
    return llvm::formatv("{0}", *code.module).str();
  if (options.kind == ArtifactKind::Assembly)
    return emitFile(*code.module, machine, llvm::CodeGenFileType::AssemblyFile);
  llvm::Expected<std::string> object =
      emitFile(*code.module, machine, llvm::CodeGenFileType::ObjectFile);
  if (!object || options.kind == ArtifactKind::Object)
    return object;
  return aot::linkShared(*object, options.fileName);
}

FailureOr<Artifact> Artifact::compile(const Program &program,
                                      const Pipeline &pipeline,
                                      const ArtifactOptions &options) {
  initializeCodeGenerators();
  const Machine &host = options.machine;
  StringRef baseline = host.getBaseline();
  std::string features = listFeatures(host);
  auto machine = createMachine(host.triple, baseline, features);
  if (!machine)
    return program.report(machine.takeError());
  FailureOr<LLVMProgram> code =
      LLVMProgram::create(program, pipeline, **machine);
  if (failed(code))
    return failure();
  // The runtime's functions name the baseline, so they can check for the rest.
  for (llvm::Function &function : *code->module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", baseline);
    function.addFnAttr("target-features", features);
    function.addFnAttr("tune-cpu", host.cpu);
  }
  std::string name(options.name);
  llvm::replace(name, '-', '_');
  std::string prefix = "scull_" + toIdentifier(name);
  Artifact artifact = {.header = aot::writeHeader(
                           program, code->donations, options,
                           pipeline.getOptions().lookup(kArchOption), prefix)};
  aot::WeightsLayout layout(program.getWeights());
  if (options.weightsFile &&
      failed(program.report(
          layout.write(program.getWeights(), *options.weightsFile))))
    return failure();
  if (failed(program.report(
          aot::addRuntime(*code, program, options, layout, prefix))) ||
      failed(program.report(
          emit(*code, **machine, options).moveInto(artifact.contents))))
    return failure();
  return artifact;
}
