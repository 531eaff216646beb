//===- PlanFlow.cpp - Plan the ops between branches and loops -------------===//
//
// A run is a sequence of ops with no control flow. Each is moved to a function
// of its own, planned there like any other, and moved back.
//
//===----------------------------------------------------------------------===//

#include "scull/Planner/Passes.h"

#include "FlowSizes.h"
#include "Preparation.h"
#include "Schedules.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/Plan/IR/Planned.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Planner/CostModel.h"
#include "scull/Planner/Stage.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLPLANFLOWPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Whether `op` belongs to no run.
static bool staysOutside(Operation *op) {
  return isFlowOp(op) || op->hasTrait<OpTrait::IsTerminator>() ||
         isa<tensor::ExtractOp>(op) || isScalarOp(op) || isStoredConstant(op);
}

using Run = SmallVector<Operation *>;

static SmallVector<Run> findRuns(Block &body) {
  SmallVector<Run> runs;
  walkFlow(body, [&](Operation *op) {
    if (staysOutside(op))
      return;
    if (runs.empty() || runs.back().back() != op->getPrevNode())
      runs.emplace_back();
    runs.back().push_back(op);
  });
  return runs;
}

/// Reads each mask just before its branch, where that cuts no run in two.
static void delayConditions(Block &body) {
  walkFlow(body, [](Operation *op) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (Value mask = branch ? getDecidingMask(op) : Value()) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      branch.getConditionMutable().assign(tensor::ExtractOp::create(b, mask));
    }
  });
}

/// Clones the ops that `value` comes from, in order, as far as `isCloned` holds
/// for their results. Chains may be too long for recursion.
static Value cloneSources(OpBuilder &b, Value value, IRMapping &clones,
                          function_ref<bool(Value)> isCloned) {
  auto isMissing = [&](Value each) {
    return !clones.contains(each) && isCloned(each);
  };
  for (SmallVector<Value> stack = {value}; !stack.empty();) {
    if (!isMissing(stack.back())) {
      stack.pop_back();
      continue;
    }
    Operation *op = stack.back().getDefiningOp();
    size_t before = stack.size();
    llvm::copy_if(getOperandsAndCaptures(op), std::back_inserter(stack),
                  isMissing);
    if (stack.size() == before)
      b.clone(*op, clones);
  }
  return clones.lookupOrDefault(value);
}

//===----------------------------------------------------------------------===//
// Values that each run computes for itself
//===----------------------------------------------------------------------===//

namespace {
/// A tensor that comes from no argument but fixed ones.
struct Repeatable {
  /// The run that reads it can then prepare it once, as its sweeps need it.
  bool dependsOnWeight = false;
  /// It takes less time to compute than to read, as a splat does.
  bool isTrivial = true;
};
} // namespace

static bool onlyConverts(Operation *op) {
  auto work = dyn_cast<linalg::LinalgOp>(op);
  if (!work)
    return isa<tensor::EmptyOp, arith::ConstantOp>(op);
  return llvm::all_of(
      work.getBlock()->without_terminator(), [](Operation &inner) {
        return isa<CastOpInterface, arith::ConstantOp, linalg::IndexOp>(inner);
      });
}

static DenseMap<Value, Repeatable> findRepeatable(Block &body) {
  DenseMap<Value, Repeatable> known;
  for (Value argument : body.getArguments())
    if (isFixed(argument))
      known[argument] = {true, false};
  walkFlow(body, [&](Operation *op) {
    if (isStoredConstant(op))
      known[op->getResult(0)] = {true, false};
    if (staysOutside(op) || op->getNumResults() != 1 || !isMemoryEffectFree(op))
      return;
    Repeatable result = {false, onlyConverts(op)};
    bool isSameInEachCall = true;
    for (Value input : getOperandsAndCaptures(op)) {
      if (!isa<TensorType>(input.getType())) {
        isSameInEachCall &= matchPattern(input, m_Constant());
        continue;
      }
      if (!known.contains(input))
        return;
      isSameInEachCall &= cast<ShapedType>(input.getType()).hasStaticShape();
      result.dependsOnWeight |= known[input].dependsOnWeight;
      result.isTrivial &= known[input].isTrivial;
    }
    if (isSameInEachCall || result.isTrivial)
      known[op->getResult(0)] = result;
  });
  return known;
}

static void repeatInRuns(Block &body) {
  DenseMap<Value, Repeatable> known = findRepeatable(body);
  for (const Run &run : findRuns(body)) {
    DenseSet<Operation *> own(llvm::from_range, run);
    auto isCloned = [&](Value value) {
      Operation *op = value.getDefiningOp();
      return op && known.contains(value) && !own.contains(op) &&
             !staysOutside(op);
    };
    OpBuilder b(run.front());
    IRMapping clones;
    for (Operation *op : run) {
      op->walk([&](Operation *user) {
        for (OpOperand &use : user->getOpOperands())
          if (Value value = use.get();
              isCloned(value) &&
              (known[value].dependsOnWeight || known[value].isTrivial))
            use.set(cloneSources(b, value, clones, isCloned));
      });
    }
  }
}

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

namespace {
/// The function that holds a run while it is planned.
class Part {
public:
  Part(const Run &run, SymbolTable &symbols);
  /// Replaces the run by its plan.
  void moveBack();

  func::FuncOp function;

private:
  Value import(Value value);

  Run run;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  IRMapping values;
  SmallVector<Value> inputs, outputs;
};
} // namespace

Value Part::import(Value value) {
  if (Value known = values.lookupOrNull(value))
    return known;
  if (isa<TensorType>(value.getType())) {
    inputs.push_back(value);
    values.map(value,
               function.front().addArgument(value.getType(), value.getLoc()));
    return values.lookup(value);
  }
  return cloneSources(b, value, values, [&](Value source) {
    if (isa<TensorType>(source.getType()))
      import(source);
    return !values.contains(source);
  });
}

Part::Part(const Run &run, SymbolTable &symbols)
    : run(run), symbols(symbols),
      b(getUnmarkedLoc(run.back()), run.back()->getContext()) {
  function = func::FuncOp::create(b, "part", b.getFunctionType({}, {}));
  function.setPrivate();
  symbols.insert(function);
  b.setInsertionPointToEnd(function.addEntryBlock());
  DenseSet<Operation *> own;
  for (Operation *op : run) {
    for (Value input : getOperandsAndCaptures(op))
      import(input);
    b.clone(*op, values);
    op->walk([&](Operation *inner) { own.insert(inner); });
  }
  for (Operation *op : run)
    for (Value result : op->getResults())
      if (!llvm::all_of(result.getUsers(),
                        [&](Operation *user) { return own.contains(user); }))
        outputs.push_back(result);
  func::ReturnOp::create(b, llvm::map_to_vector(outputs, [&](Value output) {
                           return values.lookup(output);
                         }));
  function.setType(b.getFunctionType(ValueRange(inputs).getTypes(),
                                     ValueRange(outputs).getTypes()));
  for (auto [index, input] : llvm::enumerate(inputs))
    if (isFixed(input))
      function.setArgAttr(index, rt::kFixedAttr, b.getUnitAttr());
}

/// Only the first call fills what is kept, whichever regions it runs.
static void hoistPreparation(Block &part, Operation *before) {
  DenseSet<Value> needed;
  SmallVector<Operation *> hoisted;
  for (Operation &op : llvm::reverse(part))
    if (op.hasAttr(kOnceAttr) || llvm::any_of(op.getResults(), [&](Value each) {
          return needed.contains(each);
        }))
      needed.insert_range(getOperandsAndCaptures(hoisted.emplace_back(&op)));
  for (Operation *op : llvm::reverse(hoisted))
    op->moveBefore(before);
}

void Part::moveBack() {
  Block &body = function.front();
  Operation *end = run.back()->getNextNode(), *terminator = &body.back();
  for (auto [argument, input] : llvm::zip_equal(body.getArguments(), inputs))
    replaceTensor(argument, input);
  Block &entry = end->getParentOfType<func::FuncOp>().front();
  hoistPreparation(body, entry.findAncestorOpInBlock(*end));
  end->getBlock()->getOperations().splice(end->getIterator(),
                                          body.getOperations(), body.begin(),
                                          terminator->getIterator());
  for (Operation *op : run)
    op->dropAllReferences();
  b.setInsertionPoint(end);
  for (auto [old, planned] :
       llvm::zip_equal(outputs, terminator->getOperands()))
    old.replaceAllUsesWith(
        planned.getType() == old.getType()
            ? planned
            : tensor::CastOp::create(b, old.getType(), planned));
  for (Operation *op : run)
    op->erase();
  symbols.erase(function);
}

/// The planner names a sweep by its number among those that were planned with
/// it, which are a `group`.
static void renumberSplits(Block &body, ArrayRef<SmallVector<SweepOp>> groups) {
  DenseMap<Operation *, size_t> numbers;
  walkFlow(body, [&](Operation *op) {
    if (isa<SweepOp>(op))
      numbers.try_emplace(op, numbers.size());
  });
  for (ArrayRef<SweepOp> group : groups) {
    for (SweepOp sweep : group) {
      if (!sweep.getSplitsAttr())
        continue;
      Builder b(sweep.getContext());
      SmallVector<Attribute> splits(sweep.getSplitsAttr().getValue());
      for (Attribute &split : splits) {
        StringRef rest = cast<StringAttr>(split);
        if (size_t local = 0; rest.consume_front("kernel ") &&
                              !rest.consumeInteger(10, local) &&
                              local < group.size())
          split = b.getStringAttr("kernel " +
                                  Twine(numbers.lookup(group[local])) + rest);
      }
      sweep.setSplitsAttr(b.getArrayAttr(splits));
    }
  }
}

namespace {
struct PlanFlowPass : scull::impl::ScullPlanFlowPassBase<PlanFlowPass> {
  using Base::Base;

  LogicalResult planRuns(func::FuncOp function, SymbolTable &symbols) {
    Block &body = function.front();
    if (failed(gatherSizes(function)))
      return failure();
    pruneFlow(body);
    requireFlowSizes(body);
    delayConditions(body);
    if (failed(gatherSizes(function)))
      return failure();
    pruneFlow(body);
    repeatInRuns(body);
    pruneFlow(body);

    SmallVector<SmallVector<SweepOp>> groups;
    for (const Run &run : findRuns(body)) {
      Part part(run, symbols);
      if (failed(runPipeline(planner, part.function)))
        return failure();
      for (bool isOnce : {true, false})
        groups.push_back(llvm::filter_to_vector(
            part.function.getOps<SweepOp>(),
            [&](SweepOp sweep) { return runsOnce(sweep) == isOnce; }));
      part.moveBack();
    }
    renumberSplits(body, groups);
    function->setAttr(kPlannedAttr, UnitAttr::get(&getContext()));
    return gatherSizes(function);
  }

  void runOnOperation() override {
    planner.clear();
    addPlanningPasses(planner,
                      {sliceBudget, minSlices, minRun, maxWhole, guardSizes,
                       prepareWeights, productRows, cachedBytes});
    SymbolTable symbols(getOperation());
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (needsPlanning(function) && hasFlowOps(function.front()) &&
          failed(planRuns(function, symbols)))
        return signalPassFailure();
  }

  OpPassManager planner{func::FuncOp::getOperationName()};
};
} // namespace

std::unique_ptr<Pass> plan::createPlanFlowPass(const Budget &budget) {
  return createScullPlanFlowPass({budget.sliceBytes, budget.minSlices,
                                  budget.minRunBytes, budget.maxWholeElements,
                                  budget.guardsSizes, budget.preparesWeights,
                                  budget.productRows, budget.cachedBytes});
}

void plan::addPlanningPasses(OpPassManager &functions, const Budget &budget) {
  functions.addPass(createScullChooseLayoutsPass());
  functions.addPass(
      createScullNormalizeLinalgPass({CostModel(budget).keepsHalos()}));
  functions.addPass(createScullSplitDimsPass());
  functions.addPass(createPlanKernelsPass(budget));
}
