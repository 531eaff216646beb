//===- Flatten.cpp - Make a kernel one function of plain values -----------===//
//
// No pass that exploits undefined behaviour may run here: it would remove the
// faults that the simulator is there to find.
//
//===----------------------------------------------------------------------===//

#include "Build.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static constexpr int64_t kMaxInstructions = 2'000'000;
/// On a store that only says that a variable has no value yet, and on a
/// function that has such stores.
static constexpr StringLiteral kFresh = "scull.fresh";

static bool holdsArray(Type *type) {
  return type->isArrayTy() || any_of(type->subtypes(), holdsArray);
}

static Function *getDefinedCallee(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() ? callee : nullptr;
}

static void declare(IRBuilder<> &builder, Value *variable) {
  Module *module = builder.GetInsertBlock()->getModule();
  builder.CreateCall(module->getOrInsertFunction(sim::kDeclare,
                                                 builder.getVoidTy(),
                                                 builder.getPtrTy()),
                     variable);
}

/// SROA would fold a plain `undef` into whichever value it meets.
static void storeUndefined(IRBuilder<> &builder, Value *pointer, Type *type) {
  if (!type->isStructTy()) {
    builder.CreateStore(builder.CreateFreeze(PoisonValue::get(type)), pointer)
        ->setMetadata(kFresh, MDNode::get(type->getContext(), {}));
    return;
  }
  for (auto [index, field] : enumerate(type->subtypes()))
    storeUndefined(builder, builder.CreateStructGEP(type, pointer, index),
                   field);
}

/// The call that declares an array also keeps SROA away from it.
static void markVariables(Function &function) {
  // Helpers are shared by the kernels of a file.
  if (function.hasFnAttribute(kFresh))
    return;
  function.addFnAttr(kFresh);
  BasicBlock &entry = function.getEntryBlock();
  IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  for (Instruction &instruction : entry)
    if (auto *variable = dyn_cast<AllocaInst>(&instruction))
      if (variable->isStaticAlloca() &&
          holdsArray(variable->getAllocatedType()) &&
          none_of(variable->users(), IsaPred<LifetimeIntrinsic>))
        declare(builder, variable);

  for (Instruction &marker : make_early_inc_range(instructions(function))) {
    if (!marker.isLifetimeStartOrEnd())
      continue;
    auto *variable = dyn_cast<AllocaInst>(marker.getOperand(0));
    if (variable && cast<IntrinsicInst>(marker).getIntrinsicID() ==
                        Intrinsic::lifetime_start) {
      builder.SetInsertPoint(&marker);
      if (holdsArray(variable->getAllocatedType()))
        declare(builder, variable);
      else
        storeUndefined(builder, variable, variable->getAllocatedType());
    }
    marker.eraseFromParent();
  }
}

namespace {
/// What a function comes to with all that it calls.
struct Extent {
  int64_t arrayBytes = 0, instructions = 0;
};
using Extents = DenseMap<Function *, std::optional<Extent>>;
} // namespace

static Expected<Extent> markAndMeasure(Function &function, Extents &extents) {
  if (auto [known, isNew] = extents.try_emplace(&function); !isNew) {
    if (known->second)
      return *known->second;
    return makeError("'{0}' is recursive, so its stack has no bound",
                     demangle(function.getName()));
  }
  markVariables(function);
  Extent extent;
  int64_t deepest = 0;
  for (Instruction &instruction : instructions(function)) {
    ++extent.instructions;
    if (auto *variable = dyn_cast<AllocaInst>(&instruction)) {
      if (!variable->isStaticAlloca())
        return makeError("the size of an array must be a constant");
      if (holdsArray(variable->getAllocatedType()))
        extent.arrayBytes += alignTo(
            variable->getAllocationSize(function.getDataLayout())
                ->getFixedValue(),
            variable->getAlign() >= sim::kVectorBytes ? sim::kVectorBytes : 4);
    } else if (Function *callee = getDefinedCallee(instruction)) {
      if (sim::isKernel(*callee))
        return makeError("a kernel cannot call a kernel");
      Expected<Extent> inner = markAndMeasure(*callee, extents);
      if (!inner)
        return inner;
      deepest = std::max(deepest, inner->arrayBytes);
      extent.instructions += inner->instructions;
    }
    if (extent.instructions > kMaxInstructions)
      return makeError("it has over {0} instructions once calls are inlined",
                       kMaxInstructions);
  }
  extent.arrayBytes += deepest;
  extents[&function] = extent;
  return extent;
}

static Error inlineCalls(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (getDefinedCallee(instruction))
      calls.push_back(cast<CallBase>(&instruction));
  // From the end, so that splitting a block moves few instructions.
  while (!calls.empty()) {
    InlineFunctionInfo info;
    InlineResult result =
        InlineFunction(*calls.pop_back_val(), info, /*MergeAttributes=*/false,
                       nullptr, /*InsertLifetime=*/false);
    if (!result.isSuccess())
      return makeError("cannot inline a call: {0}", result.getFailureReason());
    for (CallBase *call : info.InlinedCallSites)
      if (getDefinedCallee(*call))
        calls.push_back(call);
  }
  return Error::success();
}

static void promoteVariables(Function &function) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return AssumptionAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  // The second run takes the variables whose address was in another.
  for (int run = 0; run < 2; ++run)
    SROAPass(SROAOptions::PreserveCFG).run(function, analyses);

  unsigned fresh = function.getContext().getMDKindID(kFresh);
  for (Instruction &store : make_early_inc_range(instructions(function))) {
    if (!store.getMetadata(fresh))
      continue;
    IRBuilder<> builder(&store);
    declare(builder, getLoadStorePointerOperand(&store));
    store.eraseFromParent();
  }
}

Expected<int64_t> sim::flatten(Function &function) {
  Extents extents;
  Expected<Extent> extent = markAndMeasure(function, extents);
  if (!extent)
    return extent.takeError();
  if (Error error = inlineCalls(function))
    return error;
  EliminateUnreachableBlocks(function);
  for (BasicBlock &block : make_early_inc_range(function))
    MergeBlockIntoPredecessor(&block);
  promoteVariables(function);
  return extent->arrayBytes;
}
