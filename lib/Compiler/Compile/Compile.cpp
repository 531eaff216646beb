//===- Compile.cpp - Compile text and call it -----------------------------===//

#include "scull/Compiler/Compile.h"

#include "scull/Compiler/Compile/ProgramSource.h"
#include "scull/Compiler/ResourceGuard.h"
#include "scull/Support/Diagnostics.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static llvm::Expected<CompiledFunction>
compileSource(llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> source,
              const CompileOptions &options) {
  if (!source)
    return source.takeError();
  llvm::Expected<Pipeline> pipeline =
      Pipeline::get(options.target, options.arch);
  if (!pipeline)
    return pipeline.takeError();
  // A context, and the parsed form of the text.
  constexpr int64_t kContextBytes = 4 << 20, kBytesPerCharacter = 8;
  if (llvm::Error error =
          checkHeadroom(kContextBytes + std::ssize((*source)->getBuffer()) *
                                            kBytesPerCharacter))
    return error;
  ResourceGuard guard;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*source), SMLoc());
  std::string messages;
  llvm::raw_string_ostream out(messages);
  printAbridged(sources, out);
  SourceMgrDiagnosticHandler handler(sources, &context, out);
  FailureOr<Program> program = parseProgram(sources, context, options.entry);
  FailureOr<CompiledFunction> function;
  if (succeeded(program) && succeeded(program->specialize(options.arguments)))
    function = CompiledFunction::compile(std::move(*program), *pipeline);
  if (failed(function))
    return makeError("{0}", StringRef(messages).rtrim());
  return std::move(*function);
}

static llvm::Expected<CompiledFunction>
compileModel(StringRef path, const CompileOptions &options) {
  llvm::Expected<Pipeline> pipeline =
      Pipeline::get(options.target, options.arch);
  if (!pipeline)
    return pipeline.takeError();
  ResourceGuard guard;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  std::string messages;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    messages +=
        describePlace(diagnostic.getLocation()) + diagnostic.str() + "\n";
  });
  auto source = ProgramSource::openModel(path, context, options.entry);
  if (!source)
    return source.takeError();
  if (options.arguments.size() > source->getInputs().size())
    return makeError("{0} takes {1}, but there are {2}", path,
                     countOf(std::ssize(source->getInputs()), "argument"),
                     countOf(std::ssize(options.arguments), "shape"));
  FailureOr<Program> program = source->specialize(
      llvm::to_vector_of<std::optional<TensorSpec>>(options.arguments));
  FailureOr<CompiledFunction> function;
  if (succeeded(program))
    function = CompiledFunction::compile(std::move(*program), *pipeline);
  if (failed(function))
    return makeError("{0}", StringRef(messages).rtrim());
  return std::move(*function);
}

llvm::Expected<CompiledFunction>
scull::compileText(StringRef text, const CompileOptions &options) {
  return compileSource(copySource({text, "<text>"}), options);
}

llvm::Expected<CompiledFunction>
scull::compileFile(StringRef path, const CompileOptions &options) {
  return Model::isModel(path) ? compileModel(path, options)
                              : compileSource(readSource(path), options);
}
