//===- Windows.h - Slices and insertions as indexing ------------*- C++ -*-===//

#ifndef SCULL_LIB_PLANNER_WINDOWS_H
#define SCULL_LIB_PLANNER_WINDOWS_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::plan {

/// Evenly spaced indices of one dimension.
struct Range {
  Size start, size, step;
  bool isWhole;
};
using Window = SmallVector<Range>;

/// The `window` of a tensor in normal form. A short chain of maps is redone on
/// the window alone, so that its whole result need never exist.
Value buildWindow(ImplicitLocOpBuilder &builder, Value tensor,
                  const Window &window);

/// A map that gives `part` inside `window`, and `base` elsewhere.
Value buildPlacement(ImplicitLocOpBuilder &builder, Value part, Value base,
                     const Window &window);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_WINDOWS_H
