//===- Windows.h - Slices, insertions and gathers as indexing ---*- C++ -*-===//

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

/// One of so many `windows` of a tensor in normal form. A short chain of maps
/// is redone on the window alone, so that its whole result need never exist,
/// and so is a reduction that nothing else needs.
Value buildWindow(ImplicitLocOpBuilder &builder, Value tensor,
                  const Window &window, size_t windows, bool keepsHalos);

/// Replaces each view by the first that equals it. Windows of windows reach the
/// same elements by several routes.
void mergeEqualViews(Block &body);

/// A map that gives `part` inside `window`, and `base` elsewhere.
Value buildPlacement(ImplicitLocOpBuilder &builder, Value part, Value base,
                     const Window &window);

/// A map of `sizes` that does what `plan.gather` does. Like a window, it may
/// redo a short chain of maps for the elements that it takes.
Value buildGather(ImplicitLocOpBuilder &builder, Value x, Value index,
                  size_t axis, ArrayRef<Size> sizes);

} // namespace mlir::scull::plan

#endif // SCULL_LIB_PLANNER_WINDOWS_H
