//===- RecurrentOps.cpp - Recurrent layers --------------------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

LogicalResult RnnOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.fail("is not written yet");
}

SmallVector<Value> RnnOp::decompose(ExprBuilder &b) { return {}; }
