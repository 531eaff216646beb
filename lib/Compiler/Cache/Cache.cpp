//===- Cache.cpp - When compiled code can be used again -------------------===//

#include "scull/Compiler/Cache.h"

#include "scull/Compiler/Plugins.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Target/Registry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
/// A program's text may be large, and is never held whole.
class HashingStream : public raw_ostream {
public:
  std::string finish() {
    flush();
    return llvm::toHex(hash.final(), /*LowerCase=*/true);
  }

private:
  void write_impl(const char *bytes, size_t size) override {
    hash.update(StringRef(bytes, size));
    position += size;
  }
  uint64_t current_pos() const override { return position; }

  llvm::SHA256 hash;
  uint64_t position = 0;
};
} // namespace

static bool isSet(const char *variable) {
  return !StringRef(std::getenv(variable)).empty();
}

/// Whether the code depends on C++ that is not in Scull's build id.
static bool usesForeignCode(ModuleOp module) {
  auto isForeign = [](DecomposableOpInterface op) {
    return isa<ScullDialect>(op->getDialect()) ? WalkResult::advance()
                                               : WalkResult::interrupt();
  };
  return hasExtensions() || hasAddedTargets() || !getLoadedPlugins().empty() ||
         module.walk(isForeign).wasInterrupted();
}

std::optional<std::string> cache::getKey(ModuleOp module, StringRef request,
                                         Locations locations) {
  if (isSet("SCULL_DUMP_DIR") || module.getContext()->hasActionHandler() ||
      StageObserver::isAnyWatching() || usesForeignCode(module))
    return std::nullopt;
  static const std::string host = CompiledFunction::describeHost();
  HashingStream out;
  // Code that was compiled without the verifier is no answer to asking for it.
  out << host << '\0' << request << '\0' << isSet("SCULL_VERIFY_EACH") << '\0';
  // The generic form leaves nothing out, whatever flags the process has.
  module.print(out, OpPrintingFlags()
                        .assumeVerified()
                        .printGenericOpForm()
                        .elideLargeElementsAttrs(INT64_MAX)
                        .elideLargeResourceString(INT64_MAX)
                        .skipRegions(false)
                        .enableDebugInfo(locations == Locations::Shown));
  return out.finish();
}

FailureOr<CompiledFunction> cache::compile(const Program &program,
                                           const Pipeline &pipeline) {
  ModuleOp module = program.getModule();
  std::optional<std::string> key =
      getKey(module, (pipeline.str() + " " + program.getName()).str(),
             Locations::Shown);
  if (auto code = key ? find(*key) : nullptr)
    return CompiledFunction::load(program, code->getBuffer());
  // A warning must come again, so its program is not kept.
  ScopedDiagnosticHandler watcher(module.getContext(), [&](Diagnostic &) {
    key.reset();
    return failure();
  });
  FailureOr<std::string> code =
      CompiledFunction::compileToBytes(program, pipeline);
  if (failed(code))
    return failure();
  if (key)
    store(*key, *code);
  return CompiledFunction::load(program, *code);
}
