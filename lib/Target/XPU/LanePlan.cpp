//===- LanePlan.cpp - Share a phase between two units ---------------------===//

#include "LanePlan.h"

#include "VectorUnit.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// The operands of `op`, and what its regions use from outside.
static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

bool xpu::hasLanes(OpOperand &operand) {
  auto phase = cast<linalg::GenericOp>(operand.getOwner());
  return phase.getNumLoops() > 0 &&
         phase.getMatchingIndexingMap(&operand).isFunctionOfDim(
             phase.getNumLoops() - 1);
}

size_t LanePlan::getFirstRun(Value value) const {
  auto [unit, run] = getPlace(value);
  return std::max<size_t>(run + (unit == Unit::Vector), 1);
}

LanePlan::Run &LanePlan::getRun(size_t number) {
  runs.resize(std::max(runs.size(), number));
  return runs[number - 1];
}

LanePlan::Place LanePlan::place(Operation *op, bool hasVectors) const {
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    unsigned loops = cast<linalg::GenericOp>(op->getParentOp()).getNumLoops();
    return index.getDim() + 1 == loops ? Place{Unit::Scalar, 1} : Place();
  }
  Place vector = {Unit::Vector}, scalar = {Unit::Scalar};
  bool varies = false, hasVectorInput = false;
  for (Value input : getInputs(op)) {
    auto [unit, run] = getPlace(input);
    varies |= unit != Unit::Uniform;
    hasVectorInput |= unit == Unit::Vector;
    vector.run = std::max(vector.run, run);
    scalar.run = std::max(scalar.run, getFirstRun(input));
  }
  if (!varies)
    return {};
  // Logic on what a run has computed is cheaper than another run after it.
  bool isLogic = isa<arith::SelectOp, arith::BitcastOp>(op) ||
                 op->getOperand(0).getType().isInteger();
  return hasVectors && VectorUnit::supports(op) && (hasVectorInput || !isLogic)
             ? vector
             : scalar;
}

void LanePlan::needVector(Value value) {
  if (auto [unit, run] = getPlace(value); unit == Unit::Scalar)
    getRun(run).results.insert(value);
}

/// What cannot pass through a slot, such as an i64, is computed again.
void LanePlan::fillRun(size_t number) {
  Run &run = getRun(number);
  DenseSet<Value> needed;
  auto need = [&](Value value) {
    auto [unit, first] = getPlace(value);
    if (unit == Unit::Uniform || isa<BlockArgument>(value))
      return;
    if (unit == Unit::Scalar &&
        (first == number || !(fitsLane(value.getType()) || isMask(value)))) {
      needed.insert(value);
      return;
    }
    run.inputs.insert(value);
    needVector(value);
  };
  llvm::for_each(run.results, need);
  for (unsigned output : run.outputs)
    need(outputs[output].update.element);
  for (Operation *op : llvm::reverse(ops)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    run.ops.push_back(op);
    llvm::for_each(getInputs(op), need);
  }
  std::reverse(run.ops.begin(), run.ops.end());
  for (const SetVector<Value> *values : {&run.inputs, &run.results})
    slots = std::max<int64_t>(slots,
                              values->size() - llvm::count_if(*values, isMask));
}

LanePlan::LanePlan(linalg::GenericOp phase,
                   function_ref<bool(OpOperand &)> isAligned) {

  for (OpOperand *input : phase.getDpsInputOperands())
    if (hasLanes(*input) && phase.payloadUsesValueFromOperand(input))
      places[phase.getMatchingBlockArgument(input)] =
          isAligned && isAligned(*input) ? Place{Unit::Vector, 0}
                                         : Place{Unit::Scalar, 1};
  for (Operation &op : phase.getBody()->without_terminator()) {
    if (plan::isAccumulation(op))
      continue;
    ops.push_back(&op);
    Place chosen = place(&op, static_cast<bool>(isAligned));
    for (Value result : op.getResults())
      places[result] = chosen;
    if (chosen.unit != Unit::Vector)
      continue;
    usesVectors = true;
    for (Value operand : op.getOperands())
      needVector(operand);
  }

  int64_t horizontals = 0;
  for (auto [index, operand] : llvm::enumerate(phase.getDpsInitsMutable())) {
    plan::Update update = *plan::matchUpdate(phase, index);
    bool isStored = update.combiner == plan::Combiner::assign;
    bool isHorizontal = !hasLanes(operand);
    bool isVector =
        isAligned &&
        VectorUnit::supports(update.combiner, update.element.getType()) &&
        (isHorizontal ? !isStored : isAligned(operand)) &&
        (!isStored || getPlace(update.element).unit != Unit::Scalar);
    outputs.push_back({update, isHorizontal, isVector});
    usesVectors |= isVector;
    horizontals += isVector && isHorizontal;
    if (isVector)
      needVector(update.element);
    else
      getRun(getFirstRun(update.element)).outputs.push_back(index);
  }
  slots = std::min(horizontals, kMaxSlots / 2);
  for (size_t number = runs.size(); number > 0; --number)
    fillRun(number);
}
