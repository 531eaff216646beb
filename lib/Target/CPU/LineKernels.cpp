//===- LineKernels.cpp - The tasks of scatters, scans and sorts -----------===//

#include "scull/Target/CPU/Passes.h"

#include "LineKernels.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Loops.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPULINEKERNELSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;

/// Of a simple map, with its loads and its store.
constexpr int64_t kElementsPerCycle = 2;

Value cpu::viewFlat(ImplicitLocOpBuilder &b, Value buffer, Size offset,
                    Size count) {
  return memref::ReinterpretCastOp::create(b, buffer, offset.toFoldResult(b),
                                           toFoldResults(b, count),
                                           toFoldResults(b, Size(1)));
}

Value cpu::viewFlat(ImplicitLocOpBuilder &b, Value buffer) {
  return viewFlat(b, buffer, 0, product(getSizes(b, buffer)));
}

void cpu::buildLineTasks(ImplicitLocOpBuilder &b, const plan::Lines &lines,
                         const LineSharing &sharing, const Hardware &target,
                         function_ref<void(const LineGroup &)> body) {
  Size wanted = max(target.taskElements / max(sharing.work, 1), 1);
  bool isNarrow = lines.inner.getStaticOr(INT64_MAX) <= sharing.grain;
  Size width = max(lines.inner, 1);
  if (!isNarrow)
    width = min(width, roundUp(wanted, sharing.grain));
  Size height = max(wanted / width, 1), across = ceilDiv(lines.inner, width);
  Value count =
      (ceilDiv(lines.outer, height) * across * sharing.owners).toValue(b);
  Size cycles = lines.outer * lines.inner * sharing.work / kElementsPerCycle;
  auto tasks = rt::TasksOp::create(b, count, cycles.toValue(b));
  OpBuilder::InsertionGuard guard(b);
  Size task(b,
            b.createBlock(&tasks.getRegion(), {}, b.getIndexType(), b.getLoc())
                ->getArgument(0));
  // Takes the next digit of the task's number.
  auto take = [&](Size base) {
    if (base.getStaticOr(2) <= 1)
      return Size(0);
    Size digit = task % base;
    task = task / base;
    return digit;
  };
  LineGroup group = {.inner = lines.inner, .owner = take(sharing.owners)};
  group.column = take(across) * width;
  group.width = across.is(1)
                    ? lines.inner
                    : getTileExtent(b, lines.inner, group.column, width);
  Size first = task * height;
  buildLoop(b, 0, getTileExtent(b, lines.outer, first, height), 1,
            [&](Size row) {
              group.outer = first + row;
              body(group);
            });
}

namespace {
struct LineKernelsPass
    : scull::impl::ScullCPULineKernelsPassBase<LineKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    SmallVector<Operation *> ops = getHostOps(getOperation());
    for (Operation &op : llvm::make_pointee_range(ops)) {
      if (!plan::isLineOp(&op))
        continue;
      if (!cast<DestinationStyleOpInterface>(op).hasPureBufferSemantics()) {
        op.emitOpError("must work on buffers: run scull-bufferize first");
        return signalPassFailure();
      }
      ImplicitLocOpBuilder b(op.getLoc(), &op);
      TypeSwitch<Operation *>(&op)
          .Case([&](plan::ScatterOp op) { buildScatter(b, op, *target); })
          .Case([&](plan::ScanOp op) { buildScan(b, op, *target); })
          .Case([&](plan::SortOp op) { buildSort(b, op, *target); });
      op.erase();
    }
  }
};
} // namespace
