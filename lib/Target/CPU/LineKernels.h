//===- LineKernels.h - The tasks of scatters, scans and sorts ---*- C++ -*-===//
//
// No two tasks write one element, and a line is always gone through in the same
// order, so no cut changes a bit.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_CPU_LINEKERNELS_H
#define SCULL_LIB_TARGET_CPU_LINEKERNELS_H

#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull::cpu {

/// How the lines of an op are shared out among tasks.
struct LineSharing {
  /// What one line costs, in elements of a simple map.
  Size work;
  /// A task takes a multiple of so many neighbouring lines.
  int64_t grain;
  /// How many tasks take the same lines, each for a part of their elements.
  Size owners = 1;
};

/// Neighbouring lines, whose elements lie side by side.
struct LineGroup {
  /// Where element `index` of the first line is, if lines have `length`.
  Size locate(Size length, Size index) const {
    return (outer * length + index) * inner + column;
  }

  Size outer, column, width, inner, owner;
};

/// Builds tasks that between them run `body` on every line, once for each
/// owner.
void buildLineTasks(ImplicitLocOpBuilder &b, const plan::Lines &lines,
                    const LineSharing &sharing, const Hardware &target,
                    function_ref<void(const LineGroup &)> body);

/// `count` elements of a dense buffer of any shape, from `offset`.
Value viewFlat(ImplicitLocOpBuilder &b, Value buffer, Size offset, Size count);
/// All of such a buffer.
Value viewFlat(ImplicitLocOpBuilder &b, Value buffer);

/// Each builds the tasks of its op, which is on buffers.
void buildScatter(ImplicitLocOpBuilder &b, plan::ScatterOp op,
                  const Hardware &target);
void buildScan(ImplicitLocOpBuilder &b, plan::ScanOp op,
               const Hardware &target);
void buildSort(ImplicitLocOpBuilder &b, plan::SortOp op,
               const Hardware &target);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_LINEKERNELS_H
