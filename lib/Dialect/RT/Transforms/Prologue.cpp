//===- Prologue.cpp - Sizes and checks before any work --------------------===//

#include "scull/Dialect/RT/Transforms/Prologue.h"

#include "scull/Dialect/RT/IR/RT.h"

using namespace mlir;
using namespace mlir::scull;

Operation *rt::gatherPrologue(Block &body) {
  DenseSet<Value> early(body.args_begin(), body.args_end()), required;
  Operation *end = nullptr;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    auto require = dyn_cast<RequireOp>(op);
    if (require && !required.insert(require.getCondition()).second) {
      op.erase();
      continue;
    }
    bool movable =
        (require || (isMemoryEffectFree(&op) && op.getNumResults() > 0)) &&
        op.getNumRegions() == 0 &&
        llvm::none_of(op.getResultTypes(), llvm::IsaPred<ShapedType>) &&
        llvm::all_of(op.getOperands(),
                     [&](Value value) { return early.contains(value); });
    if (!movable) {
      end = end ? end : &op;
      continue;
    }
    early.insert_range(op.getResults());
    if (end)
      op.moveBefore(end);
  }
  return end;
}
