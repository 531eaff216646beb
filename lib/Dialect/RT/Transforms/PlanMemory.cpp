//===- PlanMemory.cpp - Place all temporaries in one arena ----------------===//

#include "scull/Dialect/RT/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/Transforms/Prologue.h"
#include "scull/Support/HostOps.h"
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
      if (isa<ViewLikeOpInterface, UnrealizedConversionCastOp>(user))
        aliases.push_back(user);
      else
        users.push_back(alloc->getBlock()->findAncestorOpInBlock(*user));
  return users;
}

static Operation *findLastUse(memref::AllocOp alloc) {
  Operation *last = alloc;
  for (Operation *user : findUsers(alloc))
    if (last->isBeforeInBlock(user))
      last = user;
  return last;
}

/// Whether `value` is known where `b` builds.
static bool isKnown(ImplicitLocOpBuilder &b, Value value) {
  Operation *op = value.getDefiningOp();
  return value.getParentBlock() == b.getInsertionBlock() &&
         (!op || op->isBeforeInBlock(&*b.getInsertionPoint()));
}

/// 1 if the rules of the regions around `block` hold. Otherwise its sizes may
/// be anything, and it either does not run or fails the call.
static Size mayRun(ImplicitLocOpBuilder &b, Block *block,
                   DenseMap<Block *, Size> &known) {
  if (block == b.getInsertionBlock())
    return 1;
  if (known.contains(block))
    return known[block];
  Size holds = mayRun(b, block->getParentOp()->getBlock(), known);
  for (auto require : block->getOps<rt::RequireOp>())
    if (isKnown(b, require.getCondition()))
      holds = holds * Size(b, b.createOrFold<arith::IndexCastUIOp>(
                                  b.getIndexType(), require.getCondition()));
  return known[block] = holds;
}

/// Nothing, if no launch that uses `alloc` has a task: size-generic code must
/// not pay for the plan that it did not choose.
static Size getNeededBytes(ImplicitLocOpBuilder &b, memref::AllocOp alloc) {
  Size tasks = 0;
  for (Operation *user : findUsers(alloc)) {
    auto launch = dyn_cast<rt::LaunchOp>(user);
    tasks = max(tasks, launch && isKnown(b, launch.getTasks())
                           ? Size(b, launch.getTasks())
                           : 1);
  }
  return product(toSizes(b, alloc.getMixedSizes())) *
         getElementBytes(alloc.getType()) * min(tasks, 1);
}

static void planMemory(Block &body) {
  Operation *start = rt::gatherPrologue(body);
  DenseMap<Operation *, SmallVector<memref::AllocOp, 1>> endingAt;
  DenseSet<Operation *> allocs;
  for (auto alloc : getHostOps<memref::AllocOp>(body.getParentOp())) {
    endingAt[findLastUse(alloc)].push_back(alloc);
    allocs.insert(alloc);
  }
  if (endingAt.empty())
    return;

  ImplicitLocOpBuilder b(body.getParentOp()->getLoc(), start);
  Slots slots;
  llvm::MapVector<Operation *, size_t> slotOf;
  DenseMap<Block *, Size> runs;
  // A branch or a loop is met after its ops, so what it uses outlasts them.
  for (Operation &outer : llvm::make_range(start->getIterator(), body.end())) {
    outer.walk([&](Operation *op) {
      if (auto alloc = dyn_cast<memref::AllocOp>(op); allocs.contains(op))
        slotOf[alloc] = slots.take(getNeededBytes(b, alloc) *
                                   mayRun(b, op->getBlock(), runs));
      for (memref::AllocOp ended : endingAt.lookup(op))
        slots.release(slotOf[ended]);
    });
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
