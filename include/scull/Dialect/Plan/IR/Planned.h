//===- Planned.h - The mark of a function that is planned -------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_PLANNED_H
#define SCULL_DIALECT_PLAN_IR_PLANNED_H

#include "llvm/ADT/StringRef.h"

namespace mlir::scull::plan {

/// Marks a planned function with control flow, which may need no sweep at all.
constexpr llvm::StringLiteral kPlannedAttr = "plan.planned";

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_PLANNED_H
