//===- FlowOps.cpp - Branches and loops on tensors ------------------------===//

#include "scull/Dialect/Scull/IR/Flow.h"

#include "Rules.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

bool scull::isFlowOp(Operation *op) {
  return isa<LoopOp, scf::IfOp, scf::WhileOp>(op);
}

bool scull::isFlowBoundary(Operation *op) {
  return isFlowOp(op) ||
         (op->hasTrait<OpTrait::IsTerminator>() && isFlowOp(op->getParentOp()));
}

bool scull::hasFlowOps(Block &block) {
  return llvm::any_of(llvm::make_pointer_range(block), isFlowOp);
}

Value scull::getDecidingMask(Operation *op) {
  auto loop = dyn_cast<scf::WhileOp>(op);
  Value condition =
      loop ? loop.getConditionOp().getCondition() : op->getOperand(0);
  auto extract = condition.getDefiningOp<tensor::ExtractOp>();
  if (!extract || !extract.getIndices().empty())
    return {};
  if (!loop)
    return extract.getTensor();
  ValueRange carried = loop.getBeforeArguments();
  bool isPlain = llvm::hasNItems(*loop.getBeforeBody(), 2) &&
                 extract->getBlock() == loop.getBeforeBody() &&
                 !carried.empty() && extract.getTensor() == carried.front() &&
                 llvm::equal(carried, loop.getConditionOp().getArgs());
  return isPlain ? carried.front() : Value();
}

void scull::walkFlow(Block &block, function_ref<void(Operation *)> visit) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    bool hasBodies = isFlowOp(&op);
    visit(&op);
    if (hasBodies)
      for (Region &region : op.getRegions())
        for (Block &body : region)
          walkFlow(body, visit);
  }
}

SetVector<Value> scull::getOperandsAndCaptures(Operation *op) {
  SetVector<Value> values(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

SmallVector<Value> scull::cloneBody(OpBuilder &b, Block &body,
                                    ValueRange arguments) {
  IRMapping values;
  values.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    b.clone(op, values);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value value) {
    return values.lookupOrDefault(value);
  });
}

/// Gives `region` a block that takes `types`, and whose ops `fill` builds.
template <typename Terminator>
static Operation *
fillRegion(ExprBuilder &b, Region &region, TypeRange types,
           function_ref<SmallVector<Value>(ValueRange)> fill) {
  OpBuilder::InsertionGuard guard(b);
  Location loc = b.getLoc();
  Block *body = b.createBlock(&region, {}, types,
                              SmallVector<Location>(types.size(), loc));
  auto end = Terminator::create(b, ValueRange());
  b.setInsertionPoint(end);
  end->setOperands(fill(body->getArguments()));
  b.setLoc(loc);
  return end;
}

ValueRange scull::buildIf(ExprBuilder &b, Value mask,
                          function_ref<SmallVector<Value>(bool)> side) {
  b.getContext()->loadDialect<scf::SCFDialect, tensor::TensorDialect>();
  Value condition = tensor::ExtractOp::create(b, mask);
  // The types of the results are known only once a side is built.
  auto draft = scf::IfOp::create(b, TypeRange(), condition, false, false);
  Operation *yield = fillRegion<scf::YieldOp>(
      b, draft.getThenRegion(), {}, [&](ValueRange) { return side(true); });
  auto branch =
      scf::IfOp::create(b, yield->getOperandTypes(), condition, false, false);
  branch.getThenRegion().takeBody(draft.getThenRegion());
  draft.erase();
  fillRegion<scf::YieldOp>(b, branch.getElseRegion(), {},
                           [&](ValueRange) { return side(false); });
  return branch.getResults();
}

ValueRange
scull::buildWhile(ExprBuilder &b, ValueRange inits,
                  function_ref<SmallVector<Value>(ValueRange)> step) {
  b.getContext()->loadDialect<scf::SCFDialect, tensor::TensorDialect>();
  auto loop = scf::WhileOp::create(
      b, inits.getTypes(), inits,
      [](OpBuilder &before, Location loc, ValueRange carried) {
        scf::ConditionOp::create(
            before, loc, tensor::ExtractOp::create(before, loc, carried[0]),
            carried);
      },
      nullptr);
  loop.getAfterBody()->erase();
  fillRegion<scf::YieldOp>(b, loop.getAfter(), inits.getTypes(), step);
  return loop.getResults();
}

ValueRange
scull::buildCustomGradient(ExprBuilder &b, ValueRange outputs,
                           ValueRange inputs,
                           function_ref<SmallVector<Value>(ValueRange)> rule) {
  auto op = CustomGradientOp::create(b, outputs.getTypes(), outputs, inputs);
  fillRegion<NextOp>(b, op.getRegion(), outputs.getTypes(), rule);
  return op.getResults();
}

//===----------------------------------------------------------------------===//
// loop
//===----------------------------------------------------------------------===//

static RankedTensorType stack(Value row, std::optional<int64_t> steps) {
  return RankedTensorType::Builder(getTensorType(row))
      .insertDim(steps.value_or(ShapedType::kDynamic), 0);
}

LogicalResult LoopOp::verify() {
  ShapeRule rule(*this);
  Block &body = getRegion().front();
  size_t numCarried = getInits().size();
  if (body.empty() || !isa<NextOp>(body.back()))
    return rule.fail("body must end with scull.next");
  ValueRange given = body.back().getOperands();
  if (size_t wanted = numCarried + getInputs().size();
      body.getNumArguments() != wanted)
    return rule.fail("body must take each carried value and a row of each ",
                     "input: ", countOf(wanted, "argument"), ", not ",
                     body.getNumArguments());
  if (getNumResults() < numCarried || given.size() != getNumResults())
    return rule.fail("carries ", countOf(numCarried, "value"), " and has ",
                     countOf(getNumResults(), "result"),
                     ", but its body gives ", given.size());
  std::optional<int64_t> steps = getConstantIntValue(getSteps());
  if (steps && *steps < 0)
    return rule.fail("steps must not be negative, but is ", *steps);
  for (Value value :
       llvm::concat<Value>(ValueRange(body.getArguments()), given))
    if (failed(verifyTensorType(value.getType(), [&] {
          return emitOpError("each value that the body takes or gives ");
        })))
      return failure();

  for (auto [index, init] : llvm::enumerate(getInits()))
    for (Value later :
         {Value(body.getArgument(index)), given[index], getResult(index)})
      if (!fits(later, init.getType()))
        return rule.fail("carried value ", index, " starts as ", init.getType(),
                         ", and must not become ", later.getType());
  for (auto [index, input] : llvm::enumerate(getInputs()))
    if (Type wanted = stack(body.getArgument(numCarried + index), steps);
        !fits(input, wanted))
      return rule.fail("input ", index, " is ", input.getType(),
                       ", but a row for each step makes ", wanted);
  for (size_t index : llvm::seq(numCarried, given.size()))
    if (Type wanted = stack(given[index], steps);
        !fits(getResult(index), wanted))
      return rule.fail("result ", index, " is ", getResult(index).getType(),
                       ", but a row for each step makes ", wanted);
  return success();
}

LoopOp scull::buildLoop(
    ExprBuilder &b, Value steps, ValueRange inits, ValueRange inputs,
    bool reverse,
    function_ref<SmallVector<Value>(ValueRange, ValueRange)> step) {
  // The types of the results are known only once the body is built.
  auto draft = LoopOp::create(b, TypeRange(), steps, inits, inputs, reverse);
  Block &body = draft.getRegion().emplaceBlock();
  for (Value init : inits)
    body.addArgument(init.getType(), b.getLoc());
  for (Value input : inputs)
    body.addArgument(dropDimension(getTensorType(input), 0), b.getLoc());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(&body);
  auto next = NextOp::create(b, ValueRange());
  b.setInsertionPoint(next);
  next->setOperands(step(body.getArguments().take_front(inits.size()),
                         body.getArguments().drop_front(inits.size())));

  SmallVector<Type> types(inits.getTypes());
  for (Value row : next.getValues().drop_front(inits.size()))
    types.push_back(stack(row, getConstantIntValue(steps)));
  b.setInsertionPoint(draft);
  b.setLoc(draft.getLoc());
  auto loop = LoopOp::create(b, types, steps, inits, inputs, reverse);
  loop.getRegion().takeBody(draft.getRegion());
  IRRewriter(b).eraseOp(draft);
  return loop;
}

void scull::addCarriedSources(LoopOp loop, BitVector &results,
                              function_ref<bool(Value)> follows) {
  Block &body = loop.getRegion().front();
  SetVector<Value> reached;
  for (unsigned index : results.set_bits())
    reached.insert(body.back().getOperand(index));
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (value.getParentBlock() != &body || !follows(value))
      continue;
    if (Operation *op = value.getDefiningOp()) {
      reached.insert_range(getOperandsAndCaptures(op));
    } else if (unsigned index = cast<BlockArgument>(value).getArgNumber();
               index < loop.getInits().size()) {
      results.set(index);
      reached.insert(body.back().getOperand(index));
    }
  }
}

//===----------------------------------------------------------------------===//
// What nothing needs
//===----------------------------------------------------------------------===//

/// Makes an op like `op` that has only the results that are not `dropped`.
static void dropResults(Operation *op, const BitVector &dropped) {
  if (dropped.none())
    return;
  SmallVector<Value> kept;
  for (OpResult result : op->getResults())
    if (!dropped.test(result.getResultNumber()))
      kept.push_back(result);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       ValueRange(kept).getTypes(),
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *smaller = OpBuilder(op).create(state);
  for (auto [old, result] : llvm::zip_equal(kept, smaller->getResults()))
    old.replaceAllUsesWith(result);
  op->erase();
}

static BitVector findUsedResults(Operation *op) {
  BitVector used;
  for (Value result : op->getResults())
    used.push_back(!result.use_empty());
  return used;
}

static void pruneLoop(LoopOp loop) {
  Block &body = loop.getRegion().front();
  unsigned numCarried = loop.getInits().size();
  BitVector needed = findUsedResults(loop);
  // A lowered check may read any carried value.
  if (!isMemoryEffectFree(loop))
    needed.set(0, numCarried);
  addCarriedSources(loop, needed, [](Value) { return true; });
  BitVector dropped = needed.flip();
  body.back().eraseOperands(dropped);
  pruneFlow(body);
  for (unsigned index : llvm::reverse(llvm::seq(body.getNumArguments()))) {
    if (index < numCarried ? !dropped.test(index)
                           : !body.getArgument(index).use_empty())
      continue;
    body.eraseArgument(index);
    if (index < numCarried)
      loop.getInitsMutable().erase(index);
    else
      loop.getInputsMutable().erase(index - numCarried);
  }
  dropResults(loop, dropped);
}

void scull::pruneFlow(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
    } else if (auto loop = dyn_cast<LoopOp>(op)) {
      pruneLoop(loop);
    } else if (auto repeat = dyn_cast<scf::WhileOp>(op)) {
      pruneFlow(*repeat.getAfterBody());
    } else if (isa<scf::IfOp>(op)) {
      BitVector dropped = findUsedResults(&op).flip();
      for (Region &region : op.getRegions()) {
        for (Block &branch : region) {
          branch.back().eraseOperands(dropped);
          pruneFlow(branch);
        }
      }
      dropResults(&op, dropped);
    }
  }
}
