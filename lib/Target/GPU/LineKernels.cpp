//===- LineKernels.cpp - The launches of scatters, scans and sorts --------===//

#include "scull/Target/GPU/Passes.h"

#include "Block.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Target/Common/ScalarKernels.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLGPULINEKERNELSPASS
#include "scull/Target/GPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

/// Such threads wait for memory one by one, so they gain from being spread out.
constexpr int64_t kThreads = 64;

namespace {
class Threads : public ScalarDevice {
public:
  void launch(ImplicitLocOpBuilder &b, Size count,
              function_ref<void(Size)> body) override {
    current = buildLaunch(b, ceilDiv(count, kThreads), kThreads);
    shared.clear();
    Size thread = Size(b, current.getBlockIds().x) * kThreads +
                  Size(b, current.getThreadIds().x);
    buildIf(b, compare(b, arith::CmpIPredicate::ult, thread, count),
            [&] { body(thread); });
    b.setInsertionPointAfter(current);
  }
  Value load(ImplicitLocOpBuilder &b, Value buffer, Size index) override {
    return memref::LoadOp::create(b, share(buffer), index.toValue(b));
  }
  void store(ImplicitLocOpBuilder &b, Value element, Value buffer,
             Size index) override {
    memref::StoreOp::create(b, element, share(buffer), index.toValue(b));
  }

private:
  Value share(Value buffer) {
    Value &flat = shared[buffer];
    if (ImplicitLocOpBuilder host(current.getLoc(), current); !flat)
      flat = viewAsGlobal(host, buffer);
    return flat;
  }

  gpu::LaunchOp current;
  DenseMap<Value, Value> shared;
};

struct LineKernelsPass
    : scull::impl::ScullGPULineKernelsPassBase<LineKernelsPass> {
  void runOnOperation() override {
    if (Threads threads; failed(lowerLineOps(getOperation(), threads)))
      signalPassFailure();
  }
};
} // namespace
