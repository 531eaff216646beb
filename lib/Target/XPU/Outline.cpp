//===- Outline.cpp - Turn grids into kernels and launches -----------------===//

#include "PassSupport.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Support/DeadOps.h"
#include "scull/Target/Common/Outliner.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUOUTLINEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// What the emitted source calls the parameter that takes `value`.
static Attribute getParameterName(Value value) {
  Operation *op = value.getDefiningOp();
  Attribute name = op ? op->getAttr(kNameAttr) : nullptr;
  return name ? name : StringAttr::get(value.getContext(), "size");
}

namespace {
class GridOutliner : public Outliner {
public:
  using Outliner::Outliner;

private:
  bool isParallel(Operation *op) const override { return isa<GridOp>(op); }

  OwningOpRef<Operation *> buildKernel(Operation *op, ArrayRef<Value> arguments,
                                       int64_t number) override {
    ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
    auto kernel = KernelOp::create(b, "kernel" + std::to_string(number));
    OwningOpRef<Operation *> owner = kernel.getOperation();
    moveBody(op, kernel.getRegion(), arguments);
    kernel->setAttr(kNameAttr, b.getArrayAttr(llvm::map_to_vector(
                                   arguments, getParameterName)));
    if (failed(kernel.verify()))
      return nullptr;
    return owner;
  }

  void buildLaunch(ImplicitLocOpBuilder &b, Operation *op, Operation *kernel,
                   ArrayRef<Value> arguments) override {
    auto grid = cast<GridOp>(op);
    LaunchOp::create(b, cast<KernelOp>(kernel).getName(), grid.getClusters(),
                     grid.getCondition(), arguments);
  }
};

struct OutlinePass : scull::impl::ScullXPUOutlinePassBase<OutlinePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    // What nothing needs would otherwise become an argument.
    for (auto function : module.getOps<func::FuncOp>())
      if (!getHostOps<GridOp>(function).empty())
        (void)runRegionDCE(rewriter, function->getRegions());
    if (failed(GridOutliner(module).run(module)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      if (!getHostOps<LaunchOp>(function).empty())
        eraseDeadOps(function.front());
  }
};
} // namespace
