//===- Steps.h - How often an op runs in one call ---------------*- C++ -*-===//

#ifndef SCULL_LIB_EXPLAIN_STEPS_H
#define SCULL_LIB_EXPLAIN_STEPS_H

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {

/// The steps of the counted loops around `op`. Any other region counts once.
inline double countSteps(Operation *op) {
  double steps = 1;
  for (auto loop = op->getParentOfType<LoopOp>(); loop;
       loop = loop->getParentOfType<LoopOp>())
    steps *=
        static_cast<double>(getConstantIntValue(loop.getSteps()).value_or(1));
  return steps;
}

} // namespace mlir::scull

#endif // SCULL_LIB_EXPLAIN_STEPS_H
