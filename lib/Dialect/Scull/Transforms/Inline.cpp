//===- Inline.cpp - Flatten a program into its entry functions ------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "Calls.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLINLINEPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkSignature(func::FuncOp entry) {
  for (auto [kind, types] : {std::pair("argument ", entry.getArgumentTypes()),
                             std::pair("result ", entry.getResultTypes())})
    for (auto [index, type] : llvm::enumerate(types))
      if (failed(verifyTensorType(type, [&] {
            return emitError(entry.getLoc())
                   << kind << index << " of @" << entry.getName() << " ";
          })))
        return failure();
  return success();
}

/// Until derivatives are expanded, they refer to private functions.
static bool hasDerivatives(func::FuncOp function) {
  return !function.getOps<DerivativeOpInterface>().empty();
}

namespace {
struct InlinePass : scull::impl::ScullInlinePassBase<InlinePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<func::FuncOp> helpers;
    bool keepHelpers = false;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (rt::isLowered(function))
        continue;
      if (!function.isPublic()) {
        helpers.push_back(function);
        continue;
      }
      if (failed(checkSignature(function)))
        return signalPassFailure();
      auto reached = findReachable(function, symbols);
      if (failed(reached) || failed(InlinedSizes(symbols).measureAll(*reached)))
        return signalPassFailure();
      inlineCalls(function, symbols);
      keepHelpers |= hasDerivatives(function);
    }
    if (!keepHelpers)
      for (func::FuncOp helper : helpers)
        helper.erase();
  }
};
} // namespace
