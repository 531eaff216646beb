//===- NormalForm.h - What the planner takes for granted --------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_NORMALFORM_H
#define SCULL_LIB_PLANNER_NORMALFORM_H

#include "mlir/IR/Block.h"

namespace mlir::scull::plan {

/// Checks that `body` is as scull-normalize-linalg leaves it.
LogicalResult checkNormalForm(Block &body);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_NORMALFORM_H
