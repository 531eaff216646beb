//===- ResourceGuard.cpp - Stop a compile before it does harm -------------===//

#include "scull/Compiler/ResourceGuard.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scull/Planner/CostModel.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/Headroom.h"

using namespace mlir;
using namespace mlir::scull;

/// Above what any stage, or LLVM, has been seen to take.
constexpr int64_t kBaseBytes = 16 << 20, kBytesPerOp = 4 << 10;

/// About how many ops `root` has once it is lowered.
static int64_t estimateOps(Operation *root) {
  // A phase's body is unrolled, and repeated for the tails of its loops.
  constexpr int64_t kCopiesOfBody = 8, kOpsPerTensorOp = 16;
  int64_t count = 0;
  root->walk([&](Operation *op) {
    if (isa_and_nonnull<linalg::GenericOp>(op->getParentOp()))
      count += kCopiesOfBody * plan::estimateInstructions(*op);
    else if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) &&
             op->getName().getDialectNamespace() == "scull")
      count += kOpsPerTensorOp;
    else
      ++count;
  });
  return count;
}

LogicalResult ResourceGuard::check(Operation *root) {
  auto stop = [&](Verdict why, const Twine &message) -> LogicalResult {
    verdict = why;
    return emitError(UnknownLoc::get(root->getContext()), message);
  };
  if (scullIsInterrupted())
    return stop(Verdict::Interrupted, "interrupted");
  int64_t ops = estimateOps(root);
  if (ops > mostOps)
    return stop(Verdict::TooLarge, "the program is too large");
  if (llvm::Error error = checkHeadroom(kBaseBytes + ops * kBytesPerOp))
    return stop(Verdict::OutOfMemory, llvm::toString(std::move(error)));
  return success();
}
