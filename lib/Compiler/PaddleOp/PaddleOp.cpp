//===- PaddleOp.cpp - A program as a custom operator of Paddle ------------===//

#include "scull/Compiler/PaddleOp.h"

#include "Parts.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::paddle;
namespace fs = llvm::sys::fs;

/// Leaves room in a file name, and in a target's own limit on a name.
constexpr size_t kMaxNameLength = 100;

namespace {
class Packager {
public:
  Packager(const Program &program, const Pipeline &pipeline,
           const Machine &machine, StringRef name)
      : program(program.clone()), pipeline(pipeline), machine(machine),
        op({name.str(), pipeline.getTarget().name.str(), program.getInputs(),
            program.getResults()}) {}

  FailureOr<std::vector<SourceFile>> run();

private:
  LogicalResult findSharedSizes();
  LogicalResult addGradients(int wanted);
  /// Notes in `op` why there is none, if there is none.
  std::optional<Program> tryPullingBack(const Program &from,
                                        ArrayRef<int64_t> wrt);
  /// Compiles `code`, and sets `prefix` to how its C names start.
  LogicalResult add(const Program &code, const Twine &role,
                    std::string &prefix);
  LogicalResult addSources(const Program &code, StringRef name,
                           StringRef prefix);

  Program program;
  const Pipeline &pipeline;
  const Machine &machine;
  Operator op;
  /// The programs may share some.
  std::map<std::string, std::string> files;
};
} // namespace

static llvm::Error checkName(StringRef name) {
  constexpr StringLiteral kTaken =
      "False None True and as assert async await break class continue def del "
      "elif else except finally for from global if import in is lambda "
      "nonlocal not or paddle pass raise return setup try while with yield";
  if (name.empty() || !llvm::isAlpha(name.front()) ||
      !llvm::isAlnum(name.back()) || toIdentifier(name) != name ||
      name.size() > kMaxNameLength ||
      llvm::is_contained(llvm::split(kTaken, ' '), name))
    return makeError(
        "'{0}' cannot name a Python package: give --name up to {1} "
        "letters and digits, with _ between them, that Python and "
        "Paddle do not use",
        toPrintable(name), kMaxNameLength);
  return llvm::Error::success();
}

static llvm::Error checkReplaced(StringRef folder, ArrayRef<SourceFile> files) {
  for (const SourceFile &file : files) {
    auto old = llvm::MemoryBuffer::getFile(folder + "/" + file.name);
    if (old && StringRef(file.text).starts_with(kPythonMark) &&
        !(*old)->getBuffer().starts_with(kPythonMark))
      return makeError("the operator would replace '{0}/{1}', which Scull did "
                       "not write: name another folder",
                       folder, file.name);
  }
  return llvm::Error::success();
}

LogicalResult Packager::findSharedSizes() {
  Program lowered = program.clone();
  if (failed(StageRunner(lowered.getModule(), pipeline).runUpTo("buffers")))
    return failure();
  lowered.getModule().walk([&](rt::ResultOp result) {
    ValueRange sizes = result.getSizes();
    for (auto [dim, stated] : llvm::enumerate(result.getType().getShape())) {
      if (ShapedType::isStatic(stated))
        continue;
      auto size = sizes.front().getDefiningOp<memref::DimOp>();
      sizes = sizes.drop_front();
      auto input = size ? dyn_cast<BlockArgument>(size.getSource()) : nullptr;
      if (input && size.getConstantIndex())
        op.sharedSizes.push_back(
            {static_cast<int64_t>(result.getIndex()), static_cast<int64_t>(dim),
             input.getArgNumber(), *size.getConstantIndex()});
    }
  });
  return success();
}

LogicalResult Packager::addSources(const Program &code, StringRef name,
                                   StringRef prefix) {
  llvm::SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("scull", folder))
    return code.report(
        makeError("cannot make a temporary folder: {0}", error.message()));
  llvm::scope_exit removeFolder(
      [&] { std::ignore = fs::remove_directories(folder); });
  if (failed(compileToForm(
          code, pipeline, pipeline.getTarget().emitters.front(), folder, name)))
    return failure();
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    auto text = llvm::MemoryBuffer::getFile(entry->path());
    error = text.getError();
    if (error)
      break;
    std::string own = llvm::sys::path::filename(entry->path()).str();
    if (own == "Makefile")
      own = op.makefiles.emplace_back((prefix + ".mk").str());
    files[own] = (*text)->getBuffer();
  }
  return code.report(llvm::errorCodeToError(error));
}

LogicalResult Packager::add(const Program &code, const Twine &role,
                            std::string &prefix) {
  std::string name = (op.name + "_" + role).str();
  prefix = "scull_" + name;
  if (!pipeline.getTarget().runtimeDevice)
    return addSources(code.clone(), name, prefix);
  FailureOr<Artifact> artifact = Artifact::compile(
      code.clone(), pipeline,
      {.kind = ArtifactKind::Object, .machine = machine, .name = name});
  if (failed(artifact))
    return failure();
  files[op.objects.emplace_back(prefix + ".o")] = std::move(artifact->contents);
  files[prefix + ".h"] = std::move(artifact->header);
  return success();
}

std::optional<Program> Packager::tryPullingBack(const Program &from,
                                                ArrayRef<int64_t> wrt) {
  ScopedDiagnosticHandler handler(
      from.getModule().getContext(), [&](Diagnostic &diagnostic) {
        if (op.refusal.empty() &&
            diagnostic.getSeverity() == DiagnosticSeverity::Error)
          op.refusal =
              describePlace(diagnostic.getLocation()) + diagnostic.str();
      });
  return pullBack(from, wrt);
}

LogicalResult Packager::addGradients(int wanted) {
  SmallVector<int64_t> wrt;
  for (auto [bit, input] : llvm::enumerate(findFloats(op.inputs)))
    if (wanted < 0 || wanted >> bit & 1)
      wrt.push_back(input);
  Operator::Gradients &set = op.gradients.emplace_back(wanted);
  std::string suffix = wanted < 0 ? "all" : std::to_string(wanted);
  std::optional<Program> first = tryPullingBack(program, wrt);
  if (!first)
    return success();
  llvm::append_range(
      wrt, llvm::seq(std::ssize(op.inputs), std::ssize(first->getInputs())));
  std::optional<Program> second = tryPullingBack(*first, wrt);
  return failure(
      failed(add(*first, "first" + suffix, set.first)) ||
      (second && failed(add(*second, "second" + suffix, set.second))));
}

FailureOr<std::vector<SourceFile>> Packager::run() {
  func::FuncOp function = program.getTensorFunction();
  if (!function || !plan::needsPlanning(function))
    return program.report(makeError(
        "a program that is already lowered cannot be differentiated"));
  if (!program.getWeights().empty())
    return program.report(
        makeError("an operator takes all its tensors from Paddle, but this "
                  "model has weights: compile it to a library"));
  if (op.inputs.empty() || op.results.empty())
    return program.report(
        makeError("an operator needs at least one input and one result"));
  // Several layers may call one operator, each with weights of its own.
  for (unsigned index : llvm::seq(function.getNumArguments()))
    function.removeArgAttr(index, rt::kFixedAttr);
  if (failed(findSharedSizes()) || failed(add(program, "forward", op.forward)))
    return failure();
  if (!findFloats(op.results).empty())
    for (int wanted : listGradientSets(findFloats(op.inputs).size()))
      if (failed(addGradients(wanted)))
        return failure();
  if (!op.refusal.empty())
    emitRemark(UnknownLoc::get(function.getContext()))
        << "some gradients will raise an error when they are asked for: "
        << op.refusal;
  std::vector<SourceFile> all = writeSources(op);
  for (auto &[name, text] : files)
    all.push_back({name, std::move(text)});
  return all;
}

bool scull::hasPaddleOps(const Target &target) {
  return findDeviceHeader(target.name).has_value();
}

LogicalResult scull::writePaddleOp(const Program &program,
                                   const Pipeline &pipeline,
                                   const Machine &machine, StringRef name,
                                   StringRef folder) {
  if (failed(program.report(checkName(name))))
    return failure();
  auto files = Packager(program, pipeline, machine, name).run();
  return failure(failed(files) ||
                 failed(program.report(checkReplaced(folder, *files))) ||
                 failed(program.report(writeFiles(folder, *files))));
}
