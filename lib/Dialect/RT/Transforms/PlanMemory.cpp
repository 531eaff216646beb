//===- PlanMemory.cpp - Place all temporaries in one arena ----------------===//

#include "scull/Dialect/RT/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Prologue.h"
#include "scull/Support/Size.h"

#include <map>

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLPLANMEMORYPASS
#include "scull/Dialect/RT/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

namespace {
/// Hands out slots, each of which holds one temporary at a time and is as large
/// as the largest.
class Slots {
public:
  size_t take(Size bytes) {
    // The smallest free slot that is large enough, or else the largest.
    auto found = free.lower_bound(estimate(bytes));
    if (found == free.end() && !free.empty())
      --found;
    if (found == free.end()) {
      sizes.push_back(bytes);
      return sizes.size() - 1;
    }
    size_t slot = found->second;
    free.erase(found);
    sizes[slot] = max(sizes[slot], bytes);
    return slot;
  }
  void release(size_t slot) { free.emplace(estimate(sizes[slot]), slot); }

  /// Where each slot starts, and then where the last one ends.
  SmallVector<Size> getOffsets() const {
    SmallVector<Size> offsets = {0};
    for (Size size : sizes)
      offsets.push_back(offsets.back() + roundUp(size, rt::kAlignment));
    return offsets;
  }

private:
  static int64_t estimate(Size bytes) { return bytes.getStaticOr(INT64_MAX); }

  SmallVector<Size> sizes;
  std::multimap<int64_t, size_t> free;
};
} // namespace

/// The ops of its block that use `alloc` or a view of it, other than the views.
static SmallVector<Operation *> findUsers(memref::AllocOp alloc) {
  SmallVector<Operation *> users;
  for (SmallVector<Operation *> aliases = {alloc}; !aliases.empty();)
    for (Operation *user : aliases.pop_back_val()->getUsers())
      (isa<ViewLikeOpInterface>(user) ? aliases : users)
          .push_back(alloc->getBlock()->findAncestorOpInBlock(*user));
  return users;
}

static Operation *findLastUse(memref::AllocOp alloc) {
  Operation *last = alloc;
  for (Operation *user : findUsers(alloc))
    if (last->isBeforeInBlock(user))
      last = user;
  return last;
}

/// Nothing, if no launch that uses `alloc` has a task: size-generic code must
/// not pay for the plan that it did not choose.
static Size getNeededBytes(ImplicitLocOpBuilder &b, memref::AllocOp alloc) {
  Size tasks = 0;
  for (Operation *user : findUsers(alloc)) {
    auto launch = dyn_cast<rt::LaunchOp>(user);
    tasks = max(tasks, launch ? Size(b, launch.getTasks()) : 1);
  }
  return product(toSizes(b, alloc.getMixedSizes())) *
         getElementBytes(alloc.getType()) * min(tasks, 1);
}

static void planMemory(Block &body) {
  Operation *start = rt::gatherPrologue(body);
  DenseMap<Operation *, SmallVector<memref::AllocOp, 1>> endingAt;
  for (auto alloc : body.getOps<memref::AllocOp>())
    endingAt[findLastUse(alloc)].push_back(alloc);
  if (endingAt.empty())
    return;

  ImplicitLocOpBuilder b(body.getParentOp()->getLoc(), start);
  Slots slots;
  llvm::MapVector<Operation *, size_t> slotOf;
  for (Operation &op : llvm::make_range(start->getIterator(), body.end())) {
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      slotOf[alloc] = slots.take(getNeededBytes(b, alloc));
    for (memref::AllocOp ended : endingAt.lookup(&op))
      slots.release(slotOf[ended]);
  }

  SmallVector<Size> offsets = slots.getOffsets();
  Value arena = rt::ArenaOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()),
      offsets.back().toValue(b));
  for (auto [op, slot] : slotOf) {
    auto alloc = cast<memref::AllocOp>(op);
    b.setInsertionPoint(alloc);
    alloc.replaceAllUsesWith(Value(memref::ViewOp::create(
        b, alloc.getType(), arena, offsets[slot].toValue(b),
        alloc.getDynamicSizes())));
    alloc.erase();
  }
}

namespace {
struct PlanMemoryPass : scull::impl::ScullPlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function->hasAttr(rt::kSignatureAttr) &&
        function.getBody().hasOneBlock())
      planMemory(function.front());
  }
};
} // namespace
