//===- PlanDialect.cpp - Registration of the plan dialect -----------------===//

#include "scull/Dialect/Plan/IR/Plan.h"

#include "scull/Dialect/Plan/IR/Planned.h"
#include "scull/Dialect/RT/IR/RT.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

#include "scull/Dialect/Plan/IR/PlanDialect.cpp.inc"

void PlanDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "scull/Dialect/Plan/IR/PlanOps.cpp.inc"
      >();
}

#define GET_OP_CLASSES
#include "scull/Dialect/Plan/IR/PlanOps.cpp.inc"

bool plan::needsPlanning(FunctionOpInterface function) {
  Region &body = function.getFunctionBody();
  return !rt::isLowered(function) && body.hasOneBlock() &&
         !function->hasAttr(kPlannedAttr) &&
         !function.walk([](SweepOp) { return WalkResult::interrupt(); })
              .wasInterrupted();
}
