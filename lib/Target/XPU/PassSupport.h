//===- PassSupport.h - What the XPU passes share ----------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_PASSSUPPORT_H
#define SCULL_LIB_TARGET_XPU_PASSSUPPORT_H

#include "View.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Target/XPU/Hardware.h"
#include "scull/Target/XPU/Passes.h"

namespace mlir::scull::xpu {

/// Reports an unknown `arch` at `op`.
inline FailureOr<Hardware> getHardware(StringRef arch, Operation *op) {
  llvm::Expected<Hardware> target = Hardware::get(arch);
  if (!target)
    return emitError(op->getLoc(), llvm::toString(target.takeError()));
  return *target;
}

/// The ops of one kind in the grids and kernels under `root`, so that they can
/// be replaced one by one.
template <typename Op>
SmallVector<Op> collectOnDevice(Operation *root) {
  SmallVector<Op> ops;
  root->walk([&](Op op) {
    if (isOnDevice(op))
      ops.push_back(op);
  });
  return ops;
}

/// What the user would call the buffer of the host that `part` is in.
inline std::string getSourceName(Value part) {
  Value base = getBase(part);
  if (auto argument = dyn_cast<BlockArgument>(base)) {
    // A sweep that serves several places is given other buffers in each.
    bool isShared = argument.getOwner()->getParentOp()->hasAttr(rt::kSweepAttr);
    return (isShared ? "buffer" : "arg") +
           std::to_string(argument.getArgNumber());
  }
  if (auto result = base.getDefiningOp<rt::ResultOp>())
    return "result" + std::to_string(result.getIndex());
  return base.getDefiningOp<memref::GetGlobalOp>() ? "table" : "temp";
}

/// Gives `value` a name in the emitted source, if it has an op of its own.
inline void setName(Value value, const Twine &name) {
  Operation *op = value.getDefiningOp();
  if (op && !matchPattern(op, m_Constant()) && !op->hasAttr(kNameAttr))
    op->setAttr(kNameAttr, StringAttr::get(op->getContext(), name));
}

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_PASSSUPPORT_H
