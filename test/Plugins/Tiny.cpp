//===- Tiny.cpp - A plugin that adds a target -----------------------------===//

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

/// How to spoil the target.
static StringRef getFault() { return std::getenv("TINY_FAULT"); }

/// The op of a program that is one addition or multiplication of its two
/// arguments, element by element.
static FailureOr<StringRef> findOperation(const LoweredProgram &program) {
  SmallVector<Operation *> ops;
  program.module->walk([&](linalg::GenericOp phase) {
    for (Operation &op : phase.getBody()->without_terminator())
      ops.push_back(&op);
  });
  if (ops.size() != 1 || !isa<arith::AddFOp, arith::MulFOp>(ops.front()) ||
      program.arguments.size() != 2)
    return emitError(program.module->getLoc(), "this is too much for tiny");
  return ops.front()->getName().stripDialect();
}

static LogicalResult writeListing(const LoweredProgram &program, StringRef path,
                                  StringRef name) {
  FailureOr<StringRef> operation = findOperation(program);
  if (failed(operation))
    return failure();
  std::string text = llvm::formatv("{0} on {1}: {2}\n", name,
                                   program.options.at(kArchOption), *operation);
  if (llvm::Error error = deliverFiles(SourceFile{path.str(), text}))
    return emitError(program.module->getLoc(), toString(std::move(error)));
  return success();
}

namespace {
struct TinyExecutor : Executor {
  explicit TinyExecutor(bool adds) : adds(adds) {}

  llvm::Expected<std::vector<Tensor>> run(ArrayRef<Tensor> inputs,
                                          const Settings &) override {
    if (getFault() == "count")
      return std::vector<Tensor>();
    TensorSpec spec = inputs[0].getSpec();
    if (getFault() == "type")
      spec.element = ElementType::F64;
    llvm::Expected<Tensor> result = Tensor::allocate(spec);
    if (!result)
      return result.takeError();
    for (int64_t index : llvm::seq(result->getSpec().getNumElements())) {
      double x = inputs[0].getReal(index), y = inputs[1].getReal(index);
      result->setReal(index, adds ? x + y : x * y);
    }
    return std::vector<Tensor>{*result};
  }

  bool adds;
};

struct TinyTarget : Target {
  explicit TinyTarget(StringRef name) : Target(name) {
    options = {{kArchOption, "The size of its memory", {"small", "large"}}};
    stages = {{"tidy", "no value twice",
               [](OpPassManager &passes, const TargetOptions &) {
                 passes.addPass(createCSEPass());
               }}};
    emitters = {{.form = "listing",
                 .extension = ".txt",
                 .stage = "tidy",
                 .isAssembly = true,
                 .write = writeListing}};
  }

  plan::Budget getBudget(const TargetOptions &chosen) const override {
    return {.sliceBytes = chosen.at(kArchOption) == "small" ? 64 : 1 << 20,
            .minSlices = 1,
            .minRunBytes = 4};
  }

  FailureOr<std::unique_ptr<Executor>>
  load(const LoweredProgram &program) const override {
    FailureOr<StringRef> operation = findOperation(program);
    if (failed(operation))
      return failure();
    return std::unique_ptr<Executor>(
        std::make_unique<TinyExecutor>(*operation == "addf"));
  }
};

/// The least that a target can be.
struct IdleTarget : Target {
  IdleTarget() : Target("idle") {}
  plan::Budget getBudget(const TargetOptions &) const override {
    return {.sliceBytes = 1024, .minSlices = 1, .minRunBytes = 4};
  }
};
} // namespace

static void registerTiny() {
  StringRef fault = getFault();
  auto target = std::make_unique<TinyTarget>(fault == "name" ? "cpu" : "tiny");
  if (fault == "stage")
    target->stages.front().name = "plan";
  if (fault == "passes")
    target->stages.front().addPasses = nullptr;
  if (fault == "emitter")
    target->emitters.front().stage = "absent";
  if (fault == "option")
    target->options.front().choices.clear();
  registerTarget(std::move(target));
  registerTarget(std::make_unique<IdleTarget>());
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tiny", "1", registerTiny};
}
