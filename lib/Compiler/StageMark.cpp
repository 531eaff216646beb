//===- StageMark.cpp - Which target and stage IR is at --------------------===//

#include "scull/Compiler/StageMark.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"

using namespace mlir;
using namespace mlir::scull;

constexpr StringLiteral kTargetAttr = "scull.target",
                        kStageAttr = "scull.stage";

/// Empty if there is none.
static StringRef getMark(ModuleOp module, StringRef name) {
  auto mark = module->getAttrOfType<StringAttr>(name);
  return mark ? mark.getValue() : "";
}

/// How many of the target's own stages end with `stage`, or 0.
static size_t countUpTo(const Target &target, StringRef stage) {
  for (auto [index, each] : llvm::enumerate(target.stages))
    if (each.name == stage)
      return index + 1;
  return 0;
}

namespace {
struct MarkStagePass : PassWrapper<MarkStagePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MarkStagePass)
  MarkStagePass() = default;
  MarkStagePass(const MarkStagePass &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return kMarkStagePass; }
  StringRef getDescription() const override {
    return "Record on the module the target and the stage that it has reached";
  }

  LogicalResult mark(ModuleOp module) {
    Location nowhere = UnknownLoc::get(&getContext());
    const Target *own = findTarget(target);
    if (!own || countUpTo(*own, stage) == 0)
      return emitError(nowhere, "no target '")
             << target.getValue() << "' has a stage '" << stage.getValue()
             << "' of its own";
    if (StringRef marked = getMark(module, kTargetAttr);
        !marked.empty() && marked != own->name) {
      InFlightDiagnostic error =
          emitError(nowhere, "the program is already lowered for the target ")
          << marked;
      const Target *other = findTarget(marked);
      if (!other)
        error << ", whose plugin is not loaded";
      else if (!other->simulator.empty())
        error << ", which runs on " << other->simulator;
      return error;
    }
    module->setAttr(kTargetAttr, StringAttr::get(&getContext(), own->name));
    // A program that resumes goes through the earlier stages again.
    if (countUpTo(*own, getMark(module, kStageAttr)) < countUpTo(*own, stage))
      module->setAttr(kStageAttr,
                      StringAttr::get(&getContext(), stage.getValue()));
    return success();
  }

  void runOnOperation() override {
    if (failed(mark(getOperation())))
      signalPassFailure();
  }

  Option<std::string> target{*this, "target", llvm::cl::desc("The target")};
  Option<std::string> stage{*this, "stage", llvm::cl::desc("The stage")};
};
} // namespace

std::unique_ptr<Pass> scull::createMarkStagePass(const Target &target,
                                                 StringRef stage) {
  auto pass = std::make_unique<MarkStagePass>();
  pass->target = target.name.str();
  pass->stage = stage.str();
  return pass;
}

void scull::registerMarkStagePass() { PassRegistration<MarkStagePass>(); }

const Stage *scull::findStageReached(ModuleOp module,
                                     const Pipeline &pipeline) {
  if (const Stage *marked = pipeline.findStage(getMark(module, kStageAttr));
      marked && getMark(module, kTargetAttr) == pipeline.getTarget().name)
    return marked;
  // IR of the stages that all targets share may be written by hand.
  bool hasScull = false, hasLinalg = false, hasSweeps = false,
       hasBuffers = false;
  module.walk([&](Operation *op) {
    hasScull |= isa_and_nonnull<ScullDialect>(op->getDialect()) &&
                !isa<LoopOp, NextOp>(op);
    hasLinalg |= isa<linalg::LinalgOp>(op);
    hasSweeps |= isa<plan::SweepOp>(op);
    hasBuffers |= op->hasAttr(rt::kSignatureAttr);
  });
  return pipeline.findStage(hasBuffers               ? "buffers"
                            : hasSweeps              ? "plan"
                            : hasLinalg && !hasScull ? "linalg"
                                                     : "input");
}
