//===- RefuseAdvancedOps.cpp - Name what a target does not have -----------===//

#include "scull/Target/Common/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLREFUSEADVANCEDOPSPASS
#include "scull/Target/Common/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

namespace {
struct RefusePass : scull::impl::ScullRefuseAdvancedOpsPassBase<RefusePass> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation &op : getOperation().getOps()) {
      if (isFlowOp(&op) && !rt::isLowered(getOperation())) {
        emitError(op.getLoc())
            << "'" << cast<NameLoc>(getNamedLocation(&op)).getName().strref()
            << "' op needs control flow, which the target " << target.getValue()
            << " does not have";
        return signalPassFailure();
      }
      if (!op.hasTrait<Advanced>())
        continue;
      emitError(op.getLoc())
          << "'" << cast<NameLoc>(getNamedLocation(&op)).getName().strref()
          << "' op needs the primitive '" << op.getName()
          << "', which the target " << target.getValue() << " does not have";
      return signalPassFailure();
    }
  }
};
} // namespace
