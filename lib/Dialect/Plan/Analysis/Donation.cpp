//===- Donation.cpp - Which results can overwrite an argument -------------===//

#include "scull/Dialect/Plan/Analysis/Donation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Planned.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/IR/Signature.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// Goes through a planned function in the order in which it runs.
class Timeline {
public:
  explicit Timeline(Block &body);

  DenseMap<Value, Lifetime> lifetimes;
  int64_t lastCheck = Lifetime::kNone;

private:
  void read(Value tensor, Lifetime use);
  void visit(SweepOp sweep);
  void visitLineOp(Operation *op);

  int64_t now = 0, numOrders = 0;
};
} // namespace

Timeline::Timeline(Block &body) {
  for (Operation &op : body) {
    // With a condition, another sweep may be the one that writes a result.
    if (auto sweep = dyn_cast<SweepOp>(op); sweep && !sweep.getCondition()) {
      visit(sweep);
      continue;
    }
    if (isLineOp(&op)) {
      visitLineOp(&op);
      continue;
    }
    ++now;
    if (isa<rt::CheckOp>(op))
      lastCheck = now;
    op.walk([&](Operation *user) {
      if (!isa<ViewOp, tensor::DimOp>(user))
        for (Value operand : user->getOperands())
          read(operand, {.time = now, .start = now});
    });
  }
}

void Timeline::read(Value tensor, Lifetime use) {
  while (auto view = tensor.getDefiningOp<ViewOp>()) {
    use.order = view.getReshape() ? use.order : Lifetime::kNone;
    tensor = view.getSource();
  }
  if (!isa<BlockArgument>(tensor))
    return;
  Lifetime &last = lifetimes[tensor];
  if (last.start == use.start) {
    use.time = std::max(use.time, last.time);
    use.order = use.order == last.order ? use.order : Lifetime::kNone;
  }
  last = use;
}

void Timeline::visit(SweepOp sweep) {
  Block &body = *sweep.getBody();
  int64_t start = ++now;
  DenseMap<Operation *, int64_t> times;
  for (Operation &phase : body) {
    times[&phase] = ++now;
    phase.walk([&](Operation *user) {
      if (!isa<tensor::DimOp>(user))
        for (Value operand : user->getOperands())
          if (!sweep->isAncestor(operand.getParentBlock()->getParentOp()))
            read(operand, {.time = now, .start = start});
    });
  }
  std::map<SmallVector<int64_t>, int64_t> orders;
  size_t numInputs = sweep.getInputs().size();
  for (auto [index, operand] : llvm::enumerate(sweep.getSweepOperands())) {
    Lifetime use = {.time = start, .start = start};
    use.order = orders.try_emplace(operand.dims, numOrders++).first->second;
    if (index < numInputs) {
      for (Operation *reader : body.getArgument(index).getUsers())
        use.time = std::max(use.time,
                            times.lookup(body.findAncestorOpInBlock(*reader)));
      read(operand.value, use);
      continue;
    }
    read(operand.value, {.time = now, .start = start});
    Operation *writer =
        body.back().getOperand(index - numInputs).getDefiningOp();
    use.time = std::max(start, times.lookup(writer));
    if (auto phase = dyn_cast_if_present<linalg::GenericOp>(writer);
        !writer || operand.isReduction() || (phase && isContraction(phase)))
      use.order = Lifetime::kNone;
    lifetimes[sweep->getResult(index - numInputs)] = use;
  }
}

/// A scatter starts from a copy of its first input, which may be that input.
void Timeline::visitLineOp(Operation *op) {
  ++now;
  Lifetime use = {.time = now, .start = now};
  if (isa<ScatterOp>(op))
    use.order = numOrders++;
  lifetimes[op->getResult(0)] = use;
  for (OpOperand &input : getLineInputs(op)) {
    read(input.get(), use);
    use.order = Lifetime::kNone;
  }
}

Donations Donations::find(func::FuncOp function) {
  // A loop may read an argument again after it has written a result.
  if (function->hasAttr(kPlannedAttr))
    return {};
  Timeline timeline(function.front());
  Donations donations = {function.getNumArguments()};
  DenseMap<Type, int64_t> types;
  auto add = [&](Lifetime lifetime, Type type) {
    lifetime.type = types.try_emplace(type, types.size()).first->second;
    donations.lifetimes.push_back(lifetime);
  };
  FunctionType signature = rt::getSignature(function);
  for (auto [argument, type] :
       llvm::zip_equal(function.getArguments(), signature.getInputs())) {
    if (isFixed(argument))
      donations.lifetimes.emplace_back();
    else
      add(timeline.lifetimes.lookup(argument), type);
  }
  for (auto [returned, type] :
       llvm::zip_equal(function.front().getTerminator()->getOperands(),
                       signature.getResults())) {
    Value base = getViewBase(returned);
    // Its memory is first written by the kernel whose result it updates.
    while (Value earlier = getUpdatedInPlace(base))
      base = earlier;
    Lifetime written = timeline.lifetimes.lookup(base);
    // A call that fails leaves its arguments as they were.
    if (isa<OpResult>(base) && written.start > timeline.lastCheck)
      add(written, type);
    else
      donations.lifetimes.emplace_back();
  }
  return donations;
}

std::vector<std::pair<size_t, size_t>>
Donations::match(ArrayRef<size_t> arguments, ArrayRef<size_t> results) const {
  std::vector<std::pair<size_t, size_t>> pairs;
  if (lifetimes.empty())
    return pairs;
  for (auto [argument, result] : llvm::zip(arguments, results))
    pairs.emplace_back(argument, result);
  if (llvm::all_of(pairs,
                   [&](auto pair) { return allows(pair.first, pair.second); }))
    return pairs;

  // Each result in turn takes the argument that has been dead longest, of those
  // that are read in step with it or else of all.
  pairs.clear();
  SmallVector<size_t> spare(arguments), waiting(results);
  llvm::stable_sort(spare, [&](size_t a, size_t b) {
    return lifetimes[a].time < lifetimes[b].time;
  });
  llvm::stable_sort(waiting, [&](size_t a, size_t b) {
    return lifetimes[numArguments + a].time < lifetimes[numArguments + b].time;
  });
  std::map<std::pair<int64_t, int64_t>, SmallVector<size_t>> stacks;
  for (size_t argument : llvm::reverse(spare))
    for (int64_t order : {lifetimes[argument].order, Lifetime::kNone})
      stacks[{lifetimes[argument].type, order}].push_back(argument);
  DenseSet<size_t> taken;
  for (size_t result : waiting) {
    const Lifetime &written = lifetimes[numArguments + result];
    for (int64_t order : {written.order, Lifetime::kNone}) {
      SmallVector<size_t> &stack = stacks[{written.type, order}];
      while (!stack.empty() && taken.contains(stack.back()))
        stack.pop_back();
      if (stack.empty() || !allows(stack.back(), result))
        continue;
      taken.insert(pairs.emplace_back(stack.back(), result).first);
      break;
    }
  }
  return pairs;
}
