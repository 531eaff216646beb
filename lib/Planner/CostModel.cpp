//===- CostModel.cpp - What work costs ------------------------------------===//

#include "scull/Planner/CostModel.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "scull/Dialect/Plan/IR/Phase.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

int plan::estimateInstructions(Operation &op) {
  if (isa<arith::ConstantOp, arith::BitcastOp, linalg::YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp, ReadOp>(op))
    return 8;
  return isMathFunction(op) ? 24 : 1;
}
