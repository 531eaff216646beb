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

static llvm::Expected<std::string>
emit(llvm::Module &module, llvm::TargetMachine &machine, ArtifactKind kind) {
  if (kind == ArtifactKind::LLVM)
    return llvm::formatv("{0}", module).str();
  return emitFile(module, machine,
                  kind == ArtifactKind::Assembly
                      ? llvm::CodeGenFileType::AssemblyFile
                      : llvm::CodeGenFileType::ObjectFile);
}

FailureOr<Artifact> Artifact::compile(const Program &program,
                                      const Pipeline &pipeline,
                                      const ArtifactOptions &options) {
  FailureOr<Donations> donations = lowerToLLVM(program, pipeline);
  if (failed(donations))
    return failure();
  std::string name(options.name);
  llvm::replace(name, '-', '_');
  std::string prefix = "scull_" + toIdentifier(name);
  Artifact artifact = {.header = aot::writeHeader(
                           program, *donations, options,
                           pipeline.getOptions().lookup(kArchOption), prefix)};
  aot::WeightsLayout layout(program.getWeights());
  if (options.weightsFile && failed(program.report(layout.write(
                                 program.getWeights(), *options.weightsFile))))
    return failure();

  const Machine &host = options.machine;
  // Only a linker can join several files.
  bool isLinked = options.kind == ArtifactKind::Shared;
  CodeGenerator generator = {host.triple, host.getBaseline().str(),
                             listFeatures(host), /*maySplit=*/isLinked};
  generator.emit = [&](llvm::Module &module, llvm::TargetMachine &machine,
                       bool hasEntry) -> llvm::Expected<std::string> {
    // The runtime's functions name the baseline, so they can check for the
    // rest.
    for (llvm::Function &function : module) {
      if (function.isDeclaration())
        continue;
      function.addFnAttr("target-cpu", generator.cpu);
      function.addFnAttr("target-features", generator.features);
      function.addFnAttr("tune-cpu", host.cpu);
    }
    if (hasEntry)
      if (llvm::Error error = aot::addRuntime(module, program, *donations,
                                              options, layout, prefix))
        return error;
    return emit(module, machine, options.kind);
  };
  FailureOr<std::vector<std::string>> files = generator.run(program);
  if (failed(files))
    return failure();
  if (!isLinked)
    artifact.contents = std::move(files->front());
  else if (llvm::Error error = aot::linkShared(*files, options.fileName)
                                   .moveInto(artifact.contents))
    return program.report(std::move(error));
  return artifact;
}
