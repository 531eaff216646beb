//===- Donation.cpp - Which results can overwrite an argument -------------===//

#include "scull/Compiler/Donation.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Whether `use`, of all of an argument in order, reads each element in the
/// slice that writes it to `result`, and no later.
static bool readsInStep(OpOperand &use, OpResult result) {
  auto sweep = cast<SweepOp>(result.getOwner());
  size_t input = use.getOperandNumber() - sweep.getDynamicDomain().size();
  SmallVector<SweepOperand> operands = sweep.getSweepOperands();
  const SweepOperand &output =
      operands[sweep.getInputs().size() + result.getResultNumber()];
  Operation *writer = sweep.getBody()
                          ->back()
                          .getOperand(result.getResultNumber())
                          .getDefiningOp();
  return writer && !output.isReduction() &&
         operands[input].dims == output.dims &&
         llvm::all_of(sweep.getBody()->getArgument(input).getUsers(),
                      [&](Operation *reader) {
                        return reader == writer ||
                               reader->isBeforeInBlock(writer);
                      });
}

static bool isDeadBy(Value tensor, bool isInOrder, OpResult result) {
  Operation *sweep = result.getOwner();
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto view = dyn_cast<ViewOp>(user))
      return isDeadBy(view, isInOrder && view.getReshape(), result);
    if (user == sweep)
      return isInOrder && readsInStep(use, result);
    return isa<tensor::DimOp>(user) ||
           sweep->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(
               sweep);
  });
}

std::vector<Donation> scull::findDonations(func::FuncOp function) {
  DenseMap<Type, SmallVector<BlockArgument>> arguments;
  for (BlockArgument argument : function.getArguments())
    arguments[argument.getType()].push_back(argument);
  Operation *lastCheck = nullptr;
  for (auto check : function.getOps<rt::CheckOp>())
    lastCheck = check;
  std::vector<Donation> donations;
  for (OpOperand &returned :
       function.front().getTerminator()->getOpOperands()) {
    auto result = dyn_cast<OpResult>(getViewBase(returned.get()));
    auto sweep = result ? dyn_cast<SweepOp>(result.getOwner()) : nullptr;
    // With a condition, another sweep may be the one that writes it.
    if (!sweep || sweep.getCondition())
      continue;
    // A call that fails leaves its arguments as they were.
    if (lastCheck && sweep->isBeforeInBlock(lastCheck))
      continue;
    for (BlockArgument argument : arguments[returned.get().getType()])
      if (isDeadBy(argument, /*isInOrder=*/true, result))
        donations.push_back(
            {argument.getArgNumber(), returned.getOperandNumber()});
  }
  return donations;
}
