//===- Requirements.h - What a call checks when it runs ---------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_REQUIREMENTS_H
#define SCULL_DIALECT_PLAN_IR_REQUIREMENTS_H

#include "scull/Support/Size.h"

namespace mlir::scull::plan {

/// Makes the call fail unless `holds`, which does not depend on data.
void requireThat(ImplicitLocOpBuilder &builder, Value holds,
                 const Twine &message, ValueRange values = {});
/// Makes the call fail unless `a` equals `b`. The message has a {} for each.
void requireEqual(ImplicitLocOpBuilder &builder, Size a, Size b,
                  const Twine &message);
/// Makes the call fail unless `a` is at most `b`.
void requireAtMost(ImplicitLocOpBuilder &builder, Size a, Size b,
                   const Twine &message);

/// Makes the call fail unless `sizes` could be those of a tensor, so that no
/// product of them wraps.
void requireShape(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes);

/// Makes the call fail unless all of the mask `holds` is set. The message has a
/// {} for the largest of the integers `x` where it is not, and one for each
/// size.
void requireAll(ImplicitLocOpBuilder &builder, Value x, Value holds,
                const Twine &message, ValueRange sizes);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_REQUIREMENTS_H
