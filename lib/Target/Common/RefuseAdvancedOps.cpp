//===- RefuseAdvancedOps.cpp - Name what a target does not have -----------===//

#include "scull/Target/Common/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLREFUSEADVANCEDOPSPASS
#include "scull/Target/Common/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static std::optional<std::string> findLack(TypeRange types) {
  for (Type type : types) {
    Type element = getElementTypeOrSelf(type);
    if (isa<TensorType>(type) && element.isInteger() &&
        !element.isSignlessInteger(1) && !element.isSignlessInteger(32) &&
        !element.isSignlessInteger(64))
      return llvm::formatv("the element type {0}", element);
  }
  return std::nullopt;
}

/// What `op` needs that is advanced, if anything.
static std::optional<std::string> findLack(Operation *op) {
  if (op->hasTrait<Advanced>())
    return llvm::formatv("the primitive '{0}'", op->getName());
  if (std::optional<std::string> lack = findLack(op->getOperandTypes()))
    return lack;
  return findLack(op->getResultTypes());
}

namespace {
struct RefusePass : scull::impl::ScullRefuseAdvancedOpsPassBase<RefusePass> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation &op : getOperation().getOps()) {
      std::optional<std::string> lack =
          op.hasTrait<CommonRules>() ? findLack(&op) : std::nullopt;
      if (lack)
        return refuse(op.getLoc(),
                      cast<NameLoc>(getNamedLocation(&op)).getName(), *lack);
    }
    func::FuncOp function = getOperation();
    if (auto lack = findLack(TypeRange(function.getArgumentTypes())))
      refuse(function.getLoc(), function.getOperationName(), *lack);
  }

  void refuse(Location loc, StringRef name, StringRef lack) {
    emitError(loc) << "'" << name << "' op needs " << lack
                   << ", which the target " << target.getValue()
                   << " does not have";
    signalPassFailure();
  }
};
} // namespace
