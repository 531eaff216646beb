//===- RareSums.cpp - Sums that most slices can skip ----------------------===//

#include "scull/Dialect/Plan/IR/RareSums.h"

#include "scull/Dialect/Plan/IR/Phase.h"

using namespace mlir;
using namespace mlir::scull;

OpOperand *plan::getUnlikelyMask(linalg::GenericOp op, Value element) {
  auto select = element.getDefiningOp<arith::SelectOp>();
  if (!select || !select->hasAttr(kUnlikelyAttr))
    return nullptr;
  Value condition = select.getCondition();
  // A buffer holds a mask as bytes.
  if (auto test = condition.getDefiningOp<arith::CmpIOp>();
      test && test.getPredicate() == arith::CmpIPredicate::ne &&
      test.getLhs().getType().isInteger(8) &&
      matchPattern(test.getRhs(), m_Zero()))
    condition = test.getLhs();
  auto mask = dyn_cast<BlockArgument>(condition);
  return mask && mask.getOwner() == op.getBody() ? op.getMatchingOpOperand(mask)
                                                 : nullptr;
}

OpOperand *plan::getRareMask(linalg::GenericOp phase) {
  OpOperand *common = nullptr;
  for (unsigned output : llvm::seq<unsigned>(phase.getNumDpsInits())) {
    FailureOr<Update> update = matchUpdate(phase, output);
    if (failed(update) || update->combiner != Combiner::addf)
      return nullptr;
    OpOperand *mask = getUnlikelyMask(phase, update->element);
    if (!mask || (common && mask != common) ||
        !matchPattern(
            update->element.getDefiningOp<arith::SelectOp>().getFalseValue(),
            m_AnyZeroFloat()))
      return nullptr;
    common = mask;
  }
  return common;
}
