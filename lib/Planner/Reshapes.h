//===- Reshapes.h - Move reshapes out from between ops ----------*- C++ -*-===//
//
// An op that treats a run of dimensions alike can work on them in any shape. So
// a reshape can often move to an argument or a result, where it costs nothing.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_PLANNER_RESHAPES_H
#define SCULL_LIB_PLANNER_RESHAPES_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// How many dimensions two shapes of equally many elements share at their start
/// and at their end. A reshape mixes those between.
struct SharedDims {
  SharedDims(ArrayRef<Size> from, ArrayRef<Size> to);

  size_t outer = 0, inner = 0;
};

/// `tensor` with other `sizes`, if the maps that compute it can be redone on
/// reshaped inputs that are in memory anyway. Otherwise null.
Value hoistReshape(ImplicitLocOpBuilder &builder, Value tensor,
                   ArrayRef<Size> sizes);

/// Moves each reshape of a computed value to the results, if all ops that
/// follow it can work in the shape that it started from.
void sinkReshapes(Block &body);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_RESHAPES_H
