//===- Prologue.cpp - Sizes and checks before any work --------------------===//

#include "scull/Dialect/RT/Transforms/Prologue.h"

#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"

using namespace mlir;
using namespace mlir::scull;

/// Whether `op` needs no memory, and no value but those that are `early`.
static bool isMovable(Operation &op, const DenseSet<Value> &early) {
  return (isa<rt::RequireOp>(op) ||
          (isMemoryEffectFree(&op) && op.getNumResults() > 0)) &&
         op.getNumRegions() == 0 &&
         llvm::none_of(op.getResultTypes(), llvm::IsaPred<ShapedType>) &&
         llvm::all_of(op.getOperands(),
                      [&](Value value) { return early.contains(value); });
}

/// A region's rules hold only if it runs, so they go no further than its start.
static void gatherFromRegions(Operation *flow, DenseSet<Value> &early,
                              Operation *end) {
  for (Region &region : flow->getRegions()) {
    Operation *start = nullptr;
    for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
      if (!isMovable(op, early)) {
        start = start ? start : &op;
        if (isHostFlow(&op))
          gatherFromRegions(&op, early, end);
      } else if (!isa<rt::RequireOp>(op)) {
        early.insert_range(op.getResults());
        op.moveBefore(end);
      } else if (start) {
        op.moveBefore(start);
      }
    }
  }
}

Operation *rt::gatherPrologue(Block &body) {
  DenseSet<Value> early(body.args_begin(), body.args_end()), required;
  Operation *end = nullptr;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    auto require = dyn_cast<RequireOp>(op);
    if (require && !required.insert(require.getCondition()).second) {
      op.erase();
      continue;
    }
    if (!isMovable(op, early)) {
      end = end ? end : &op;
      if (isHostFlow(&op))
        gatherFromRegions(&op, early, end);
      continue;
    }
    early.insert_range(op.getResults());
    if (end)
      op.moveBefore(end);
  }
  return end;
}
