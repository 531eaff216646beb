//===- Allocate.cpp - Reuse local memory ----------------------------------===//

#include "PassSupport.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUALLOCATEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// The last op in the block of `array` that uses it or an alias of it.
static Operation *findLastUse(ArrayOp array) {
  Operation *last = array;
  for (SmallVector<Value> aliases = {array}; !aliases.empty();) {
    for (Operation *user : aliases.pop_back_val().getUsers()) {
      llvm::copy_if(
          user->getResults(), std::back_inserter(aliases),
          [](Value result) { return isa<MemRefType>(result.getType()); });
      Operation *ancestor = array->getBlock()->findAncestorOpInBlock(*user);
      if (last->isBeforeInBlock(ancestor))
        last = ancestor;
    }
  }
  return last;
}

/// Gives the arrays that are left.
static SmallVector<ArrayOp> reuseArrays(KernelOp kernel) {
  DenseMap<Operation *, SmallVector<ArrayOp, 1>> endingAt;
  DenseMap<Type, SmallVector<ArrayOp>> free;
  llvm::MapVector<ArrayOp, ArrayOp> homes;
  kernel.walk([&](Operation *op) {
    if (auto array = dyn_cast<ArrayOp>(op)) {
      auto &unused = free[array.getType()];
      homes[array] = unused.empty() ? array : unused.pop_back_val();
      // Another core may still be reading shared memory.
      if (getSpace(array.getType()) == Space::Local)
        endingAt[findLastUse(array)].push_back(homes[array]);
    }
    for (ArrayOp home : endingAt.lookup(op))
      free[home.getType()].push_back(home);
  });

  SmallVector<ArrayOp> kept;
  for (auto [array, home] : homes) {
    if (array == home) {
      kept.push_back(home);
      continue;
    }
    if (home.getName() != array.getName())
      home.setName("reused");
    array.replaceAllUsesWith(home.getResult());
    array.erase();
  }
  return kept;
}

static LogicalResult allocate(KernelOp kernel, const Hardware &target) {
  SmallVector<ArrayOp> arrays = reuseArrays(kernel);
  // The aligned ones come first, so that no padding lies between them.
  std::stable_partition(arrays.begin(), arrays.end(), [](ArrayOp array) {
    return holdsVectors(array.getType());
  });
  int64_t local = 0, shared = 0;
  for (ArrayOp array : llvm::reverse(arrays)) {
    array->moveBefore(kernel.getBody(), kernel.getBody()->begin());
    MemRefType type = array.getType();
    int64_t bytes =
        type.getNumElements() * getDeviceBytes(type.getElementType());
    if (getSpace(type) == Space::Local)
      local += bytes;
    else
      shared += llvm::alignTo(bytes, kVectorBytes);
  }
  if (local > target.localBytes - target.stackBytes)
    return kernel.emitOpError("needs ")
           << local << " bytes of local memory, but the stack leaves "
           << target.localBytes - target.stackBytes;
  if (shared > target.sharedBytes)
    return kernel.emitOpError("needs ")
           << shared << " bytes of shared memory, but a cluster has "
           << target.sharedBytes;
  return success();
}

namespace {
struct AllocatePass : scull::impl::ScullXPUAllocatePassBase<AllocatePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = getHardware(arch, getOperation());
    if (failed(target) || failed(allocate(getOperation(), *target)))
      signalPassFailure();
  }
};
} // namespace
