//===- Compiling.cpp - Compiles that Python can stop and survive ----------===//

#include "Compiling.h"

#include "Dispatcher.h"
#include "Gil.h"
#include "Plugins.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "scull/Compiler/JIT.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Compiler/ResourceGuard.h"
#include "scull/Explain/Explain.h"
#include "scull/Explain/Profile.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/ChildProcess.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/Progress.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;
using Work = function_ref<LogicalResult(Program)>;
using Verdict = ResourceGuard::Verdict;

/// LLVM takes under half a second for so many.
constexpr int64_t kMostOpsInProcess = 16'000;

static ModuleOp getModule(Trace &trace) {
  return trace.getFunction()->getParentOfType<ModuleOp>();
}

static llvm::Error runHere(Trace &trace, ResourceGuard *guard, Work work) {
  PluginsInUse inUse;
  ReleasedGil released;
  return trace.attempt([&] {
    if (guard && failed(guard->check(getModule(trace))))
      return failure();
    FailureOr<Program> program = Program::create(getModule(trace).clone());
    if (failed(program))
      return failure();
    program->setWeights(trace.getWeights());
    return work(std::move(*program));
  });
}

static void requireRoomForCopy(Trace &trace, int64_t moreBytes) {
  constexpr int64_t kBaseBytes = 4 << 20, kBytesPerOp = 512;
  if (llvm::Error error = checkHeadroom(kBaseBytes + moreBytes +
                                        trace.countOps() * kBytesPerOp))
    raise("ScullError", std::move(error));
}

void python::useProgram(Trace &trace, int64_t bytes, Work work) {
  requireRoomForCopy(trace, bytes);
  if (llvm::Error error = runHere(trace, nullptr, work))
    raise("ScullError", std::move(error));
}

void python::compileProgramHere(Trace &trace, Work work) {
  std::optional<ProgressLine> progress;
  if (!Progress::getCurrent())
    progress.emplace();
  ResourceGuard guard;
  if (llvm::Error error = runHere(trace, &guard, work))
    raise(guard.getVerdict() == Verdict::OutOfMemory ? "OutOfMemoryError"
                                                     : "ScullError",
          std::move(error));
}

/// Gives false if the program needs a child.
static bool tryHere(Trace &trace, Work work) {
  ResourceGuard guard(kMostOpsInProcess);
  llvm::Error error = runHere(trace, &guard, work);
  if (!error)
    return true;
  if (guard.getVerdict() != Verdict::TooLarge &&
      guard.getVerdict() != Verdict::OutOfMemory)
    raise("ScullError", std::move(error));
  llvm::consumeError(std::move(error));
  return false;
}

static FailureOr<std::string> make(Product product, Program program,
                                   const Target &target) {
  std::optional<KernelMarker> marker;
  if (product == Product::MarkedCode)
    marker.emplace();
  if (product == Product::Code || marker)
    return CompiledFunction::compileToBytes(program, Pipeline(target));
  auto plan = Explanation::create(std::move(program), Pipeline(target));
  if (failed(plan))
    return failure();
  std::string text;
  llvm::raw_string_ostream out(text);
  out << plan->toJSON() << '\n';
  plan->print(out);
  return text;
}

static int32_t toNumber(StringRef text) {
  int32_t number = 0;
  llvm::to_integer(text, number);
  return number;
}

/// The child's side of `tryInChild`. The program is on standard input.
/// The plugins' paths end with null.
extern "C" NB_EXPORT void scullServeCompile(const char *product,
                                            const char *target,
                                            const char *threads,
                                            const char *const *plugins) {
  ChildProcess::serve([&]() -> llvm::Expected<std::string> {
    for (; *plugins; ++plugins)
      if (llvm::Error error = loadPlugin(*plugins))
        return error;
    scullSetNumThreads(toNumber(threads));
    // The reader wants a blob aligned as it says.
    constexpr uint64_t kPage = 4096;
    auto input = llvm::MemoryBuffer::getOpenFile(
        STDIN_FILENO, "program", /*FileSize=*/-1,
        /*RequiresNullTerminator=*/false, /*IsVolatile=*/false,
        llvm::Align(kPage));
    if (!input)
      return llvm::errorCodeToError(input.getError());
    Trace trace;
    ParserConfig config(getModule(trace).getContext(),
                        /*verifyAfterParse=*/false);
    FailureOr<std::string> bytes;
    if (llvm::Error error = trace.attempt([&]() -> LogicalResult {
          Block block;
          if (failed(readBytecodeFile(**input, &block, config)))
            return failure();
          auto module = cast<ModuleOp>(block.front());
          module->remove();
          FailureOr<Program> program = Program::create(module);
          if (succeeded(program))
            bytes = make(static_cast<Product>(toNumber(product)),
                         std::move(*program), *findTarget(target));
          return bytes;
        }))
      return error;
    return std::move(*bytes);
  });
}

static std::string getPath(const char *module, const char *attribute) {
  nb::object path =
      nb::getattr(nb::module_::import_(module), attribute, nb::none());
  if (path.is_none())
    return "";
  nb::bytes bytes(nb::module_::import_("os").attr("fsencode")(path));
  return {bytes.c_str(), bytes.size()};
}

/// Gives nothing if no child starts. It is a new interpreter that loads only
/// this library and the plugins: `fork` would run the handlers of all others,
/// and that of OpenBLAS hangs while a thread multiplies matrices.
static std::optional<std::string> tryInChild(Trace &trace, Product product,
                                             const Target &target) {
  std::string interpreter = getPath("sys", "executable");
  // Where Python is embedded or frozen, this may be the application itself.
  if (!llvm::sys::path::filename(interpreter).starts_with("python"))
    return std::nullopt;
  // A child would load other code than this process has.
  if (havePluginFilesChanged())
    return std::nullopt;
  requireRoomForCopy(trace, 0);
  constexpr const char *kScript =
      "import ctypes, os, sys; words = [*map(os.fsencode, sys.argv[2:]), None];"
      "ctypes.CDLL(sys.argv[1]).scullServeCompile(*words[:3],"
      "(ctypes.c_char_p * len(words[3:]))(*words[3:]))";
  int32_t threads = 0;
  if (scullGetNumThreads(&threads))
    threads = 1;
  std::vector<std::string> command = {
      interpreter,
      "-I",
      "-S",
      "-c",
      kScript,
      getPath("scull._native", "__file__"),
      std::to_string(llvm::to_underlying(product)),
      target.name.str(),
      std::to_string(threads)};
  llvm::append_range(command, getLoadedPlugins());
  ChildProcess child(command, [&](raw_ostream &out) {
    std::ignore = writeBytecodeToFile(getModule(trace), out);
  });
  llvm::Expected<std::string> result = [&] {
    ReleasedGil released;
    return child.finish();
  }();
  if (result)
    return std::move(*result);
  if (!child.hasFailedToStart())
    raise("ScullError", result.takeError());
  llvm::consumeError(result.takeError());
  return std::nullopt;
}

std::string python::compileProgram(Trace &trace, Product product,
                                   const Target &target) {
  ProgressLine progress;
  FailureOr<std::string> bytes;
  auto keep = [&](Program program) {
    return LogicalResult(bytes = make(product, std::move(program), target));
  };
  // A fork is safe only in the child.
  bool forks = product == Product::Code && target.forks;
  if (!forks && tryHere(trace, keep))
    return std::move(*bytes);
  if (auto result = tryInChild(trace, product, target))
    return std::move(*result);
  // A limit on processes is no reason to refuse a compile.
  compileProgramHere(trace, keep);
  return std::move(*bytes);
}

void python::watchSignals() {
  scullSetInterruptCheck([]() -> int {
    // Python runs its handlers only on the main thread.
    if (gettid() != getpid())
      return 0;
    nb::gil_scoped_acquire acquired;
    return PyErr_Occurred() || PyErr_CheckSignals() != 0;
  });
}
