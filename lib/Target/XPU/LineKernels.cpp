//===- LineKernels.cpp - The grids of scatters, scans and sorts -----------===//

#include "Limits.h"
#include "PassSupport.h"
#include "scull/Target/Common/ScalarKernels.h"
#include "scull/Target/Common/Splitting.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPULINEKERNELSPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

namespace {
/// The cores take turns at the threads, and wait for each element that they
/// move.
class Cores : public ScalarDevice {
public:
  explicit Cores(const Hardware &target) : target(target) {}

  void launch(ImplicitLocOpBuilder &b, Size count,
              function_ref<void(Size)> body) override {
    Size clusters = max(min(ceilDiv(count, target.cores), target.clusters), 1);
    Size cores = clusters * target.cores;
    isWithinLimits &= succeeded(checkPoints(b, count));
    grid = GridOp::create(b, clusters.toValue(b), Value());
    places.clear();
    b.setInsertionPointToStart(&grid.getRegion().emplaceBlock());
    Size first = Size(b, ClusterIdOp::create(b).getResult()) * target.cores +
                 Size(b, CoreIdOp::create(b).getResult());
    buildLoop(b, first, count, cores, body);
    b.setInsertionPointAfter(grid);
  }

  Value load(ImplicitLocOpBuilder &b, Value buffer, Size index) override {
    auto [global, local] = getPlace(buffer);
    Value zero = Size(0).toValue(b), one = Size(1).toValue(b);
    DMAOp::create(b, one, global, index.toValue(b), local, zero);
    FenceOp::create(b, FenceScope::All);
    return memref::LoadOp::create(b, local, zero);
  }

  void store(ImplicitLocOpBuilder &b, Value element, Value buffer,
             Size index) override {
    auto [global, local] = getPlace(buffer);
    Value zero = Size(0).toValue(b), one = Size(1).toValue(b);
    memref::StoreOp::create(b, element, local, zero);
    FenceOp::create(b, FenceScope::Local);
    DMAOp::create(b, one, local, zero, global, index.toValue(b));
    FenceOp::create(b, FenceScope::All);
  }

  bool isWithinLimits = true;

private:
  /// `buffer` as the kernel sees it, and local memory for one of its elements.
  std::pair<Value, Value> getPlace(Value buffer) {
    auto &[global, local] = places[buffer];
    if (global)
      return {global, local};
    ImplicitLocOpBuilder b(grid.getLoc(), grid);
    isWithinLimits &= succeeded(checkBytes(b, buffer));
    setName(global = castToGlobal(b, buffer), getSourceName(buffer));
    b.setInsertionPointToStart(grid.getBody());
    local = ArrayOp::create(
        b, getFlatType(1, getElementTypeOrSelf(buffer), Space::Local),
        getSourceName(buffer) + "_element");
    return {global, local};
  }

  const Hardware &target;
  GridOp grid;
  DenseMap<Value, std::pair<Value, Value>> places;
};
} // namespace

/// The runtime's own copy would have to wait for the stream.
static void replaceBySweep(rt::CopyOp copy) {
  ImplicitLocOpBuilder b(copy.getLoc(), copy);
  Size count =
      Size(b, copy.getBytes()) / getElementBytes(copy.getSource().getType());
  auto flatten = [&](Value buffer) {
    return plan::SweepOperand{
        View::dense(getBase(buffer), 0, count).materialize(b), {0}};
  };
  plan::SweepOperand from = flatten(copy.getSource());
  buildCopySweep(b, count, from, flatten(copy.getTarget()), Value());
  copy.erase();
}

namespace {
struct LineKernelsPass
    : scull::impl::ScullXPULineKernelsPassBase<LineKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = getHardware(arch, getOperation());
    if (failed(target))
      return signalPassFailure();
    if (Cores cores(*target);
        failed(lowerLineOps(getOperation(), cores)) || !cores.isWithinLimits)
      return signalPassFailure();
    llvm::for_each(getHostOps<rt::CopyOp>(getOperation()), replaceBySweep);
  }
};
} // namespace
