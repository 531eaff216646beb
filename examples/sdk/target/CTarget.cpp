// A target that cuts each sweep into slices, and runs them as portable C.

#include "WriteC.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Conversion/Passes.h"
#include "scull/Support/Limits.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"
#include "scull/Target/Common/View.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

/// How far a slice reaches along each dimension. It grows to some 1,024
/// elements, innermost dimension first.
static SmallVector<Size> chooseSteps(plan::SweepOp sweep,
                                     ArrayRef<Size> domain) {
  SmallVector<Size> steps(domain);
  Size room = 1024;
  for (int64_t dim : llvm::seq(sweep.getRank()))
    if (sweep.isWhole(dim))
      room = room / max(domain[dim], 1);
  for (int64_t dim : llvm::reverse(llvm::seq(sweep.getRank()))) {
    if (sweep.isWhole(dim))
      continue;
    steps[dim] = max(min(domain[dim], room), sweep.getSlice()[dim]);
    room = room / steps[dim];
  }
  return steps;
}

/// Builds the body of `sweep` for the slice at `offsets`.
static void buildSlice(ImplicitLocOpBuilder &b, plan::SweepOp sweep,
                       ArrayRef<Size> offsets, ArrayRef<Size> extents) {
  IRMapping values;
  SmallVector<std::tuple<Value, Value, plan::Combiner>> partials;
  for (auto [operand, argument] : llvm::zip_equal(
           sweep.getSweepOperands(), sweep.getBody()->getArguments())) {
    AffineMap map = AffineMap::getMultiDimMapWithTargets(
        sweep.getRank(), llvm::to_vector_of<unsigned>(operand.dims),
        b.getContext());
    Value part = plan::sliceBuffer(b, {operand.value, map}, offsets, extents);
    values.map(argument, part);
    if (!operand.isReduction())
      continue;
    // Each slice starts a sum of its own, which keeps rounding errors small.
    Value partial = memref::AllocOp::create(
        b, toFoldResults(b, getSizes(b, part)), getElementTypeOrSelf(part));
    plan::fillWithIdentity(b, partial, operand.combiner);
    values.map(argument, partial);
    partials.emplace_back(partial, part, operand.combiner);
  }
  for (Operation &op : sweep.getBody()->without_terminator()) {
    if (auto size = dyn_cast<plan::SliceSizeOp>(op))
      values.map(size.getResult(), extents[size.getDim()].toValue(b));
    else if (auto offset = dyn_cast<plan::SliceOffsetOp>(op))
      values.map(offset.getResult(), offsets[offset.getDim()].toValue(b));
    else
      b.clone(op, values);
  }
  for (auto [partial, part, combiner] : partials)
    device::buildUpdate(b, partial, part, combiner);
}

/// Replaces `sweep` by a loop for each dimension that may be cut.
static void cutSweep(plan::SweepOp sweep) {
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  SmallVector<Size> domain = toSizes(b, sweep.getDomain());
  SmallVector<Size> steps = chooseSteps(sweep, domain);
  SmallVector<Size> offsets(domain.size()), extents(domain);
  std::function<void(int64_t)> buildLoops = [&](int64_t dim) {
    if (dim == sweep.getRank())
      return buildSlice(b, sweep, offsets, extents);
    if (sweep.isWhole(dim))
      return buildLoops(dim + 1);
    buildTileLoop(b, domain[dim], steps[dim], [&](Size offset, Size extent) {
      offsets[dim] = offset;
      extents[dim] = extent;
      buildLoops(dim + 1);
    });
  };
  buildIf(b, sweep.getCondition(), [&] {
    for (const plan::SweepOperand &operand : sweep.getSweepOperands())
      if (operand.isReduction())
        plan::fillWithIdentity(b, operand.value, operand.combiner);
    buildLoops(0);
  });
  sweep.erase();
}

namespace {
struct CutSweeps : PassWrapper<CutSweeps, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CutSweeps)

  StringRef getArgument() const override { return "c-cut-sweeps"; }
  StringRef getDescription() const override {
    return "Replace each sweep by loops over its slices";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect, memref::MemRefDialect,
                    scf::SCFDialect>();
  }
  void runOnOperation() override { getOperation()->walk(cutSweep); }
};
} // namespace

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

namespace {
/// These two match the declarations in the C source.
struct CTensor {
  void *data;
  int64_t sizes[kMaxRank];
};
using CFunction = int(const CTensor *in, CTensor *out, char message[512]);

struct CExecutor : Executor {
  CExecutor(void *library, ArrayRef<TensorSpec> results)
      : library(library), results(results) {}
  ~CExecutor() override { dlclose(library); }

  llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                          const Settings &) override {
    std::vector<Tensor> aligned(inputs);
    std::vector<CTensor> in(inputs.size()), out(results.size());
    for (auto [input, tensor] : llvm::zip_equal(aligned, in)) {
      // A model's file holds its weights at any address.
      if (!isAddrAligned(llvm::Align(8), input.getBytes().data())) {
        DLTensor source = input.getDLTensor();
        DLManagedTensor *copy = nullptr;
        if (llvm::Error error = toError(scullCopy(&source, &copy)))
          return error;
        input = Tensor(input.getElementType(), copy);
      }
      tensor.data = input.getDLTensor().data;
      llvm::copy(input.getSpec().shape, tensor.sizes);
    }
    char message[512];
    auto *function = reinterpret_cast<CFunction *>(dlsym(library, "run"));
    int status = function(in.data(), out.data(), message);
    std::vector<Tensor> outputs;
    for (auto [result, tensor] : llvm::zip_equal(results, out)) {
      TensorSpec spec = result;
      std::copy_n(tensor.sizes, spec.shape.size(), spec.shape.begin());
      outputs.emplace_back(spec, tensor.data,
                           std::shared_ptr<void>(tensor.data, free));
    }
    if (status == 2)
      return llvm::make_error<OutOfRange>(message);
    if (status != 0)
      return makeError("{0}", message);
    return outputs;
  }

  void *library;
  SmallVector<TensorSpec> results;
};
} // namespace

/// Compiles `source` with the program that CC names, and opens the library.
static llvm::Expected<void *> compileAndOpen(const std::string &source) {
  const char *name = std::getenv("CC");
  name = name && *name ? name : "cc";
  auto compiler = llvm::sys::findProgramByName(name);
  if (!compiler)
    return makeError("cannot find the C compiler '{0}'", name);
  SmallString<128> folder;
  if (std::error_code code =
          llvm::sys::fs::createUniqueDirectory("scull-c", folder))
    return makeError("cannot make a temporary folder: {0}", code.message());
  llvm::scope_exit remove(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  // The compiler would take a path that starts with - for an option.
  std::ignore = llvm::sys::fs::make_absolute(folder);
  std::string file = (folder + "/run.c").str();
  std::string library = (folder + "/run.so").str();
  if (llvm::Error error = deliverFiles(SourceFile{file, source}))
    return error;
  // No shell sees these words, so a path may hold any character.
  if (llvm::sys::ExecuteAndWait(*compiler,
                                {*compiler, "-std=c99", "-O1", "-shared",
                                 "-fPIC", file, "-o", library, "-lm"}))
    return makeError("the C compiler '{0}' failed", name);
  if (void *opened = dlopen(library.c_str(), RTLD_NOW))
    return opened;
  return makeError("cannot open the compiled code: {0}", dlerror());
}

//===----------------------------------------------------------------------===//
// The target
//===----------------------------------------------------------------------===//

static void addSlicesStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(std::make_unique<CutSweeps>());
}

static void addLoopsStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createScullExpandMathPass({.halves = true}));
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

static LogicalResult writeFile(const LoweredProgram &program, StringRef path,
                               StringRef name) {
  FailureOr<std::string> source =
      writeC(program.module, program.entry, "scull_" + toIdentifier(name));
  if (failed(source))
    return failure();
  if (llvm::Error error = deliverFiles(SourceFile{path.str(), *source}))
    return emitError(program.module->getLoc(), toString(std::move(error)));
  return success();
}

namespace {
struct CTarget : Target {
  CTarget() : Target("c") {
    stages = {{"slices", "loops over the slices of sweeps", addSlicesStage},
              {"loops", "loops over scalars", addLoopsStage}};
    emitters = {{.form = "c",
                 .extension = ".c",
                 .stage = "loops",
                 .isAssembly = true,
                 .write = writeFile}};
    hasAdvancedOps = true;
  }

  plan::Budget getBudget(const TargetOptions &) const override {
    return {.sliceBytes = 32 << 10, .minSlices = 1, .minRunBytes = 64};
  }

  FailureOr<std::unique_ptr<Executor>>
  load(const LoweredProgram &program) const override {
    FailureOr<std::string> source =
        writeC(program.module, program.entry, "run");
    if (failed(source))
      return failure();
    llvm::Expected<void *> library = compileAndOpen(*source);
    if (!library)
      return emitError(program.module->getLoc(), toString(library.takeError()));
    return {std::make_unique<CExecutor>(*library, program.results)};
  }

  void registerPasses() const override { PassRegistration<CutSweeps>(); }
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "c-target", "1",
          [] { registerTarget(std::make_unique<CTarget>()); }};
}
