//===- Pipelines.cpp - The named stages of compilation --------------------===//

#include "scull/Compiler/Pipelines.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Compiler/StageMark.h"
#include "scull/Conversion/Passes.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/Plan/Transforms/Passes.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Passes.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"
#include "scull/Planner/Passes.h"
#include "scull/Planner/Stage.h"
#include "scull/Support/Text.h"
#include "scull/Target/Common/Passes.h"

#include <list>

using namespace mlir;
using namespace mlir::scull;

static void addInputStage(OpPassManager &passes, const TargetOptions &) {
  passes.addNestedPass<func::FuncOp>(createScullCarrySchedulesPass());
  passes.addPass(createScullImportTosaPass());
  passes.addPass(createScullImportTMTensorPass());
  passes.addNestedPass<func::FuncOp>(createScullNormalizeFlowPass());
  passes.addPass(createScullDifferentiatePass());
  passes.addPass(createScullInlinePass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullCarrySchedulesPass());
  functions.addPass(createScullDecomposeExternalPass());
  functions.addPass(createScullRefineShapesPass());
  functions.addPass(createScullCarrySchedulesPass());
}

static void addPrimitivesStage(OpPassManager &passes, const TargetOptions &) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createScullDecomposePass());
  // With its attribute, an op is not merged into an equal one without.
  functions.addPass(createScullCarrySchedulesPass());
  functions.addPass(createScullSimplifyPass());
  functions.addPass(createScullCarrySchedulesPass());
}

static void addLinalgStage(const Target *target, OpPassManager &passes,
                           const TargetOptions &) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  if (!target->hasAdvancedOps)
    functions.addPass(createScullRefuseAdvancedOpsPass({target->name.str()}));
  functions.addPass(createScullToLinalgPass());
  functions.addPass(createScullCarrySchedulesPass());
}

static void addPlanStage(const Target *target, OpPassManager &passes,
                         const TargetOptions &options) {
  plan::Budget budget = target->getBudget(options);
  passes.addNestedPass<func::FuncOp>(
      createScullLegalizeLinalgPass({target->hasAdvancedOps}));
  if (target->hasAdvancedOps)
    passes.addPass(plan::createPlanFlowPass(budget));
  OpPassManager &functions = passes.nest<func::FuncOp>();
  plan::addPlanningPasses(functions, budget);
  functions.addPass(createScullCheckSchedulesPass(
      {target->name.str(), llvm::to_vector(target->scheduleKeys)}));
}

static void addBuffersStage(OpPassManager &passes, const TargetOptions &) {
  passes.addPass(createScullBufferizePass());
}

static void addOwnStage(const Target *target, const Stage *stage,
                        OpPassManager &passes, const TargetOptions &options) {
  passes.addPass(createMarkStagePass(*target, stage->name));
  stage->addPasses(passes, options);
}

Pipeline::Pipeline(const Target &target) : target(&target) {
  for (const TargetOption &option : target.options)
    options[option.name] = option.choices.empty() ? "" : option.choices.front();
  stages = {
      {"input", "derivatives expanded, calls inlined, shapes refined",
       addInputStage},
      {"primitives", "composite ops decomposed, and the graph simplified",
       addPrimitivesStage},
      {"linalg", "linalg on tensors", std::bind_front(addLinalgStage, &target)},
      {"plan", "sweeps and their phases",
       std::bind_front(addPlanStage, &target)},
      {"buffers", "sweeps on memrefs", addBuffersStage}};
  for (const Stage &stage : target.stages)
    stages.push_back({stage.name, stage.description,
                      std::bind_front(addOwnStage, &target, &stage)});
}

llvm::Expected<Pipeline> Pipeline::get(StringRef name, StringRef arch) {
  const Target *target = name.empty() ? &getDefaultTarget() : findTarget(name);
  if (!target)
    return makeError("unknown target '{0}': the targets are {1}", name,
                     listTargets(std::mem_fn(&Target::name)));
  Pipeline pipeline(*target);
  if (!arch.empty())
    if (llvm::Error error = pipeline.setOption(kArchOption, arch))
      return error;
  return pipeline;
}

llvm::Error Pipeline::setOption(StringRef name, StringRef value) {
  const TargetOption *option = target->findOption(name);
  if (!option)
    return makeError("the target {0} has no {1}", target->name, name);
  if (!llvm::is_contained(option->choices, value))
    return makeError("unknown {0} '{1}': the target {2} has {3}", name, value,
                     target->name, llvm::join(option->choices, ", "));
  options[name] = value;
  return llvm::Error::success();
}

std::string Pipeline::str() const {
  std::string text = target->name.str();
  for (const TargetOption &option : target->options)
    text += llvm::formatv(" {0}={1}", option.name, options.at(option.name));
  return text;
}

const Stage *Pipeline::findStage(StringRef name) const {
  auto found = llvm::find_if(
      stages, [&](const Stage &stage) { return stage.name == name; });
  return found == stages.end() ? nullptr : &*found;
}

llvm::Expected<ArrayRef<Stage>> Pipeline::getStagesUpTo(StringRef last) const {
  if (const Stage *found = findStage(last))
    return ArrayRef(stages.data(), found + 1);
  return makeError(
      "unknown stage '{0}': the stages are {1}", last,
      llvm::join(llvm::map_to_vector(stages, std::mem_fn(&Stage::name)), ", "));
}

void Pipeline::addStage(OpPassManager &passes, const Stage &stage) const {
  stage.addPasses(passes, options);
  if (isExtended)
    addExtensions(passes, *target, stage.name);
}

llvm::Expected<Pipeline> scull::findPipeline(StringRef family,
                                             const TargetOptions &options) {
  SmallVector<std::string> refusals;
  for (const Target *target : getTargets()) {
    if (target->family != family)
      continue;
    Pipeline pipeline(*target);
    llvm::Error errors = llvm::Error::success();
    for (const auto &[name, value] : options)
      errors =
          llvm::joinErrors(std::move(errors), pipeline.setOption(name, value));
    if (!errors)
      return pipeline;
    refusals.push_back(llvm::toString(std::move(errors)));
  }
  return makeError("{0}", llvm::join(refusals, "; "));
}

void scull::registerDialects(DialectRegistry &registry) {
  registry.insert<ScullDialect, plan::PlanDialect, rt::RTDialect,
                  affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect,
                  linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                  memref::MemRefDialect, scf::SCFDialect, tensor::TensorDialect,
                  ub::UBDialect, vector::VectorDialect>();
  registerForeignDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  for (const Target *target : getTargets())
    target->registerDialects(registry);
  getPluginDialects().appendTo(registry);
}

namespace {
/// The options of a family's pipeline, as the command line has them.
struct PipelineFlags : PassPipelineOptions<PipelineFlags> {
  explicit PipelineFlags(StringRef family) {
    llvm::MapVector<StringRef, TargetOption> all;
    for (const Target *target : getTargets())
      if (target->family == family)
        for (const TargetOption &option : target->options)
          if (auto [known, isNew] = all.try_emplace(option.name, option);
              !isNew)
            llvm::append_range(known->second.choices, option.choices);
    for (const auto &[name, option] : all) {
      descriptions.push_back(llvm::formatv("{0}: {1}", option.description,
                                           llvm::join(option.choices, ", ")));
      own.emplace_back(*this, name, llvm::cl::desc(descriptions.back()));
    }
  }

  Option<std::string> compileTo{*this, "compile-to",
                                llvm::cl::desc("The last stage to run")};
  std::list<std::string> descriptions;
  std::list<Option<std::string>> own;
};
} // namespace

static llvm::Error addPipeline(OpPassManager &passes, StringRef family,
                               const PipelineFlags &flags) {
  TargetOptions options;
  for (const auto &flag : flags.own)
    if (flag.hasValue())
      options[flag.ArgStr] = flag.getValue();
  llvm::Expected<Pipeline> pipeline = findPipeline(family, options);
  if (!pipeline)
    return pipeline.takeError();
  auto stages = pipeline->getStagesUpTo(
      flags.compileTo.hasValue() ? StringRef(flags.compileTo.getValue())
                                 : pipeline->getStages().back().name);
  if (!stages)
    return stages.takeError();
  for (const Stage &stage : *stages)
    pipeline->addStage(passes, stage);
  return llvm::Error::success();
}

static void registerPipeline(StringRef family) {
  std::string members = listTargets([&](const Target &target) {
    return target.family == family ? target.name : StringRef();
  });
  registerPassPipeline(
      ("scull-" + family + "-pipeline").str(), "Run the stages for " + members,
      [family](OpPassManager &passes, StringRef text,
               function_ref<LogicalResult(const Twine &)> fail) {
        PipelineFlags flags(family);
        if (failed(flags.parseFromString(text)))
          return failure();
        if (llvm::Error error = addPipeline(passes, family, flags))
          return fail(llvm::toString(std::move(error)));
        return success();
      },
      [family](function_ref<void(const mlir::detail::PassOptions &)> describe) {
        describe(PipelineFlags(family));
      });
}

void scull::registerPassesAndPipelines() {
  registerScullPasses();
  registerConversionPasses();
  registerPlannerPasses();
  registerPlanPasses();
  registerRTPasses();
  registerCommonTargetPasses();
  registerMarkStagePass();
  SetVector<StringRef> families;
  for (const Target *target : getTargets()) {
    target->registerPasses();
    families.insert(target->family);
  }
  llvm::for_each(families, registerPipeline);
}
