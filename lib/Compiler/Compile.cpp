//===- Compile.cpp - Compile text and call it -----------------------------===//

#include "scull/Compiler/Compile.h"

#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static llvm::Expected<CompiledFunction>
compileSource(llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> source,
              const CompileOptions &options) {
  if (!source)
    return source.takeError();
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*source), SMLoc());
  std::string messages;
  llvm::raw_string_ostream out(messages);
  SourceMgrDiagnosticHandler handler(sources, &context, out);
  FailureOr<Program> program = parseProgram(sources, context, options.entry);
  FailureOr<CompiledFunction> function;
  if (succeeded(program) && succeeded(program->specialize(options.arguments)))
    function = CompiledFunction::compile(std::move(*program), options.gpu);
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
  return compileSource(readSource(path), options);
}
