//===- Outline.cpp - Turn tasks into kernel launches ----------------------===//

#include "scull/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Size.h"
#include "scull/Target/Common/Outliner.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLOUTLINEKERNELSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static bool isOutside(rt::TasksOp loop, Value value) {
  return !loop.getRegion().isAncestor(value.getParentRegion());
}

/// A bound on `size` that is known before `loop` starts.
static std::optional<Size>
getBoundOutside(ImplicitLocOpBuilder &b, OpFoldResult size, rt::TasksOp loop) {
  auto value = dyn_cast<Value>(size);
  if (!value || getConstantIntValue(size) || isOutside(loop, value))
    return Size(b, size);
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::MinSIOp>(op))
    return std::nullopt;
  std::optional<Size> first = getBoundOutside(b, op->getOperand(0), loop);
  std::optional<Size> second = getBoundOutside(b, op->getOperand(1), loop);
  if (isa<arith::AddIOp>(op))
    return first && second ? std::optional(*first + *second) : std::nullopt;
  return first && second ? min(*first, *second) : first ? first : second;
}

/// Places the buffers of a task in `scratch`. Returns how many bytes it needs.
static FailureOr<Size> placeInScratch(ImplicitLocOpBuilder &b, rt::TasksOp loop,
                                      Value scratch) {
  Size end = 0;
  WalkResult walk = loop.walk([&](memref::AllocOp alloc) -> WalkResult {
    Size bytes = getElementBytes(alloc.getType());
    for (OpFoldResult size : alloc.getMixedSizes()) {
      std::optional<Size> bound = getBoundOutside(b, size, loop);
      if (!bound)
        return alloc.emitOpError("has a size with no bound outside its task");
      bytes = bytes * *bound;
    }
    OpBuilder inside(alloc);
    alloc.replaceAllUsesWith(Value(
        memref::ViewOp::create(inside, alloc.getLoc(), alloc.getType(), scratch,
                               end.toValue(b), alloc.getDynamicSizes())));
    alloc.erase();
    // The extra line keeps equal buffers from competing for the same cache
    // sets.
    end = end + roundUp(bytes, rt::kAlignment) + rt::kAlignment;
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return end;
}

namespace {
class TasksOutliner : public Outliner {
public:
  using Outliner::Outliner;

private:
  bool isParallel(Operation *op) const override { return isa<rt::TasksOp>(op); }

  LogicalResult prepare(Operation *op) override {
    auto loop = cast<rt::TasksOp>(op);
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value scratch = loop.getBody()->addArgument(
        MemRefType::get({ShapedType::kDynamic}, b.getI8Type()), b.getLoc());
    FailureOr<Size> bytes = placeInScratch(b, loop, scratch);
    if (succeeded(bytes))
      scratchBytes = bytes->toValue(b);
    return bytes;
  }

  OwningOpRef<Operation *> buildKernel(Operation *op, ArrayRef<Value> arguments,
                                       int64_t number) override {
    ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
    auto kernel = func::FuncOp::create(b, "kernel_" + std::to_string(number),
                                       b.getFunctionType({}, {}));
    kernel.setPrivate();
    kernel->setAttr(rt::kKernelAttr, b.getUnitAttr());
    moveBody(op, kernel.getBody(), arguments);
    kernel.setType(b.getFunctionType(kernel.front().getArgumentTypes(), {}));
    b.setInsertionPointToEnd(&kernel.front());
    func::ReturnOp::create(b);
    return kernel.getOperation();
  }

  void buildLaunch(ImplicitLocOpBuilder &b, Operation *op, Operation *kernel,
                   ArrayRef<Value> arguments) override {
    auto loop = cast<rt::TasksOp>(op);
    rt::LaunchOp::create(b, cast<func::FuncOp>(kernel).getName(),
                         loop.getCount(), loop.getCycles(), scratchBytes,
                         arguments);
  }

  Value scratchBytes;
};

struct OutlinePass : scull::impl::ScullOutlineKernelsPassBase<OutlinePass> {
  void runOnOperation() override {
    if (failed(TasksOutliner(getOperation()).run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
