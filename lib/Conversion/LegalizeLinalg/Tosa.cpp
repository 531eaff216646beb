//===- Tosa.cpp - TOSA, through upstream's passes -------------------------===//

#include "scull/Conversion/Passes.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLIMPORTTOSAPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static bool isTosa(Operation *op) {
  return isa_and_nonnull<tosa::TosaDialect>(op->getDialect());
}

/// Some of upstream's lowerings compute with the index dialect.
static void replaceIndexOp(Operation *op) {
  static const llvm::StringMap<StringRef> kNames = {
      {"index.add", "arith.addi"},
      {"index.sub", "arith.subi"},
      {"index.mul", "arith.muli"},
      {"index.divu", "arith.divui"},
      {"index.remu", "arith.remui"},
      {"index.casts", "arith.index_cast"},
      {"index.castu", "arith.index_castui"},
      {"index.constant", "arith.constant"}};
  StringRef name = kNames.lookup(op->getName().getStringRef());
  if (name.empty())
    return;
  IRRewriter rewriter(op);
  rewriter.replaceOp(op,
                     rewriter.create(op->getLoc(), rewriter.getStringAttr(name),
                                     op->getOperands(), op->getResultTypes(),
                                     op->getAttrs()));
}

namespace {
struct ImportTosaPass : scull::impl::ScullImportTosaPassBase<ImportTosaPass> {
  void runOnOperation() override {
    MLIRContext &context = getContext();
    bool hasTosa = false;
    if (context.getLoadedDialect<tosa::TosaDialect>())
      getOperation().walk([&](Operation *op) {
        hasTosa |= isTosa(op);
        if (isTosa(op))
          op->setLoc(getNamedLocation(op));
      });
    if (!hasTosa)
      return;
    OpPassManager passes(ModuleOp::getOperationName());
    passes.addNestedPass<func::FuncOp>(createTosaToSCFPass());
    tosa::addTosaToLinalgPasses(passes, {}, {},
                                /*validationOptions=*/std::nullopt);
    OpPassManager &functions = passes.nest<func::FuncOp>();
    functions.addPass(createTosaToArithPass({.includeApplyRescale = true}));
    functions.addPass(createTosaToTensorPass());
    functions.addPass(createCanonicalizerPass());
    // Loading these for every program would slow each first call down.
    DialectRegistry needed;
    passes.getDependentDialects(needed);
    tensor::registerInferTypeOpInterfaceExternalModels(needed);
    context.appendDialectRegistry(needed);
    for (StringRef name : needed.getDialectNames())
      context.getOrLoadDialect(name);
    if (failed(runPipeline(passes, getOperation())))
      return signalPassFailure();
    getOperation().walk(replaceIndexOp);
  }
};
} // namespace
