//===- MergeLoops.cpp - Run equal loops once ------------------------------===//

#include "FlowRules.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::scull;

/// Whether the loops take equal steps. `values` then leads from those of
/// `second` to those of `first`.
static bool matchSteps(LoopOp first, LoopOp second, IRMapping &values) {
  Block &one = first.getRegion().front(), &other = second.getRegion().front();
  if (first.getReverse() != second.getReverse() ||
      first.getInits().size() != second.getInits().size() ||
      !llvm::equal(first->getOperands(), second->getOperands()) ||
      one.getArgumentTypes() != other.getArgumentTypes() ||
      one.getOperations().size() != other.getOperations().size())
    return false;
  values.map(other.getArguments(), one.getArguments());
  auto isSame = [&](Value x, Value y) {
    return success(x == values.lookupOrDefault(y));
  };
  for (auto [x, y] :
       llvm::zip_equal(one.without_terminator(), other.without_terminator()))
    if (!OperationEquivalence::isEquivalentTo(
            &x, &y, isSame, [&](Value x, Value y) { values.map(y, x); },
            OperationEquivalence::IgnoreLocations))
      return false;
  return llvm::all_of(llvm::seq(first.getInits().size()), [&](size_t index) {
    return first.getResult(index).getType() ==
               second.getResult(index).getType() &&
           succeeded(isSame(one.back().getOperand(index),
                            other.back().getOperand(index)));
  });
}

static LoopOp merge(LoopOp first, LoopOp second, const IRMapping &values) {
  Operation &next = first.getRegion().front().back();
  SmallVector<Type> types(first.getResultTypes());
  size_t numCarried = first.getInits().size();
  auto places = llvm::to_vector(llvm::seq(numCarried));
  for (OpResult result : second.getResults().drop_front(numCarried)) {
    Value row = values.lookupOrDefault(
        second.getRegion().front().back().getOperand(result.getResultNumber()));
    size_t place = numCarried;
    while (place < types.size() &&
           (next.getOperand(place) != row || types[place] != result.getType()))
      ++place;
    if (place == types.size()) {
      next.insertOperands(place, row);
      types.push_back(result.getType());
    }
    places.push_back(place);
  }
  ImplicitLocOpBuilder b(first.getLoc(), first);
  auto both = LoopOp::create(b, types, first.getSteps(), first.getInits(),
                             first.getInputs(), first.getReverse());
  both.getRegion().takeBody(first.getRegion());
  first.replaceAllUsesWith(both.getResults().take_front(first.getNumResults()));
  for (auto [result, place] : llvm::zip_equal(second.getResults(), places))
    result.replaceAllUsesWith(both.getResult(place));
  first.erase();
  second.erase();
  return both;
}

void scull::mergeLoops(Block &block) {
  SmallVector<LoopOp> earlier;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!isFlowOp(&op))
      continue;
    for (Region &region : op.getRegions())
      llvm::for_each(region, mergeLoops);
    auto loop = dyn_cast<LoopOp>(op);
    if (!loop || !isMemoryEffectFree(loop))
      continue;
    IRMapping values;
    LoopOp *equal = llvm::find_if(earlier, [&](LoopOp first) {
      values.clear();
      return matchSteps(first, loop, values);
    });
    if (equal == earlier.end())
      earlier.push_back(loop);
    else
      *equal = merge(*equal, loop, values);
  }
}
