//===- Flow.cpp - What branches and loops hand on -------------------------===//

#include "Flow.h"

#include "scull/Dialect/Scull/IR/Flow.h"

using namespace mlir;
using namespace mlir::scull;

/// Null if `value` is computed in its own type.
static Type getWideType(Value value) {
  Type element = getElementTypeOrSelf(value), wide = getComputeType(element);
  return wide == element ? Type() : getTensorType(value).clone(wide);
}

static void widenDefinition(Value value) {
  Type narrow = value.getType(), wide = getWideType(value);
  if (!wide)
    return;
  value.setType(wide);
  auto isInside = [](OpOperand &use) {
    return !isFlowBoundary(use.getOwner());
  };
  if (llvm::none_of(value.getUses(), isInside))
    return;
  ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  auto retype = RetypeOp::create(b, narrow, value);
  value.replaceUsesWithIf(retype, [&](OpOperand &use) {
    return use.getOwner() != retype && isInside(use);
  });
}

void scull::widenFlow(Block &body) {
  walkFlow(body, [](Operation *op) {
    if (!isFlowBoundary(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    for (OpOperand &operand : op->getOpOperands())
      if (Type wide = getWideType(operand.get()))
        operand.set(RetypeOp::create(b, wide, operand.get()));
    llvm::for_each(op->getResults(), widenDefinition);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), widenDefinition);
  });
}
