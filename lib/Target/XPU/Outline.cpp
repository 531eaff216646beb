//===- Outline.cpp - Turn grids into kernels and launches -----------------===//

#include "PassSupport.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Support/DeadOps.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUOUTLINEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

static LogicalResult outline(GridOp grid, SymbolTable &symbols, int number) {
  IRRewriter rewriter(grid);
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(grid.getRegion(), captured);
  rewriter.setInsertionPointToStart(grid.getBody());
  SmallVector<Value> arguments;
  for (Value value : captured) {
    Value inside;
    if (matchPattern(value, m_Constant())) {
      inside = rewriter.clone(*value.getDefiningOp())->getResult(0);
    } else {
      arguments.push_back(value);
      inside = grid.getBody()->addArgument(value.getType(), value.getLoc());
    }
    replaceAllUsesInRegionWith(value, inside, grid.getRegion());
  }
  rewriter.clearInsertionPoint();
  auto kernel = KernelOp::create(rewriter, grid.getLoc(),
                                 "kernel" + std::to_string(number));
  kernel.getRegion().takeBody(grid.getRegion());
  kernel->setAttr(
      kNameAttr,
      rewriter.getArrayAttr(llvm::map_to_vector(arguments, [&](Value value) {
        Operation *op = value.getDefiningOp();
        Attribute name = op ? op->getAttr(kNameAttr) : nullptr;
        return name ? name : rewriter.getStringAttr("size");
      })));
  symbols.insert(kernel);
  rewriter.setInsertionPoint(grid);
  rewriter.replaceOpWithNewOp<LaunchOp>(grid, kernel.getName(),
                                        grid.getClusters(), grid.getCondition(),
                                        arguments);
  return kernel.verify();
}

namespace {
struct OutlinePass : scull::impl::ScullXPUOutlinePassBase<OutlinePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    IRRewriter rewriter(&getContext());
    int count = 0;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      auto grids = llvm::to_vector(function.getOps<GridOp>());
      if (grids.empty())
        continue;
      // What nothing needs would otherwise become an argument.
      (void)runRegionDCE(rewriter, function->getRegions());
      for (GridOp grid : grids)
        if (failed(outline(grid, symbols, count++)))
          return signalPassFailure();
      eraseDeadOps(function.front());
    }
  }
};
} // namespace
