//===- Spoiler.cpp - A pass that is wrong at any stage --------------------===//

#include "mlir/Tools/Plugins/PassPlugin.h"
#include "scull/Compiler/Plugins.h"

using namespace mlir;
using namespace mlir::scull;

static bool isFloatProduct(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return llvm::is_contained(
             {"scull.mul", "arith.mulf", "llvm.fmul", "xpu.vbinary"}, name) &&
         op->getOperand(0).getType() == op->getOperand(1).getType();
}

static bool isDispatch(Operation *op) {
  std::optional<Attribute> callee = op->getInherentAttr("callee");
  return op->getName().getStringRef() == "rt.dispatch" ||
         callee == FlatSymbolRefAttr::get(op->getContext(), "scullRtDispatch");
}

namespace {
/// Squares where it should multiply. Where kernels are already binary, it drops
/// their launches.
struct SpoilPass : PassWrapper<SpoilPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SpoilPass)
  explicit SpoilPass(StringRef name = "spoil") : name(name) {}
  StringRef getArgument() const override { return name; }

  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isFloatProduct(op))
        op->setOperand(0, op->getOperand(1));
      else if (isDispatch(op))
        op->erase();
    });
  }

  StringRef name;
};

/// Another target, with that pass as a part of one of its stages.
struct SpoiltTarget : Target {
  SpoiltTarget(const Target &sound, StringRef spoilt)
      : Target(sound), sound(sound) {
    name = family = "spoilt";
    simulator = "";
    for (Stage &stage : stages)
      if (stage.name == spoilt)
        stage.addPasses = [own = stage.addPasses](OpPassManager &passes,
                                                  const TargetOptions &chosen) {
          own(passes, chosen);
          passes.addPass(std::make_unique<SpoilPass>("spoil-always"));
        };
  }
  plan::Budget getBudget(const TargetOptions &chosen) const override {
    return sound.getBudget(chosen);
  }
  FailureOr<std::unique_ptr<Executor>>
  load(const LoweredProgram &program) const override {
    return sound.load(program);
  }

  const Target &sound;
};
} // namespace

/// SPOIL=TARGET:STAGE adds the target "spoilt".
static void registerSpoiler() {
  PassRegistration<SpoilPass>();
  auto [name, stage] = StringRef(std::getenv("SPOIL")).split(':');
  if (!name.empty())
    registerTarget(std::make_unique<SpoiltTarget>(*findTarget(name), stage));
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "spoiler", "1", registerSpoiler};
}
