//===- LegalizeLinalg.cpp - Linalg as other compilers write it ------------===//

#include "scull/Conversion/Passes.h"

#include "Steps.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLLEGALIZELINALGPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::legalize;

/// Whether `op` is of the kinds that Scull's own lowering writes.
static bool isLegal(Operation *op) {
  Dialect *dialect = op->getDialect();
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    return (!generic || hasPlainUpdates(generic)) &&
           !isa<linalg::ReduceOp>(op) &&
           llvm::all_of(structured.getIndexingMapsArray(), [](AffineMap map) {
             return map.isProjectedPermutation(/*allowZeroInResults=*/true);
           });
  }
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && !getDecidingMask(op) &&
      !op->getParentOfType<func::FuncOp>().getOps<tensor::CastOp>().empty())
    return false;
  if (isa<scf::SCFDialect>(dialect))
    return !op->getParentOfType<linalg::LinalgOp>() &&
           !isa<scf::ForOp, scf::ForallOp>(op);
  if (isa<tensor::ExtractOp, tensor::DimOp>(op))
    return !op->getParentOfType<linalg::LinalgOp>() &&
           (isa<tensor::DimOp>(op) ||
            llvm::all_of(op->getUsers(), isFlowBoundary));
  if (isa<tensor::TensorDialect>(dialect))
    return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::EmptyOp,
               tensor::ExpandShapeOp, tensor::ExtractSliceOp,
               tensor::InsertSliceOp>(op);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return !isa<DenseResourceElementsAttr>(constant.getValue());
  if (isa<arith::ArithDialect, math::MathDialect>(dialect))
    return !isRareMath(op) && !isa<TensorType>(op->getResult(0).getType());
  return !isa<affine::AffineDialect, cf::ControlFlowDialect>(dialect) &&
         !isa<linalg::PackOp, linalg::UnPackOp>(op);
}

/// A program that has been specialised still has its `?` behind casts. The
/// patterns of `scf` would undo the form of its loops, and those of `arith` the
/// form of a reduction.
static LogicalResult propagateSizes(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  if (!function.getOps<tensor::CastOp>().empty()) {
    for (RegisteredOperationName name : context->getRegisteredOperations())
      if (isa<linalg::LinalgDialect, tensor::TensorDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(patterns, context);
    for (Dialect *dialect : context->getLoadedDialects())
      if (isa<linalg::LinalgDialect, tensor::TensorDialect>(dialect))
        dialect->getCanonicalizationPatterns(patterns);
  }
  (void)applyPatternsGreedily(
      function, std::move(patterns),
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
  // The sizes may have turned out not to fit each other.
  return verify(function);
}

/// Leaves generics, and the named ops that the planner has rules for.
static void generalize(Operation *op) {
  IRRewriter rewriter(op);
  if (auto pack = dyn_cast<linalg::PackOp>(op))
    (void)linalg::lowerPack(rewriter, pack,
                            /*lowerPadLikeWithInsertSlice=*/false);
  else if (auto unpack = dyn_cast<linalg::UnPackOp>(op))
    (void)linalg::lowerUnPack(rewriter, unpack);
  else if (isa<linalg::LinalgOp>(op) &&
           !isa<linalg::GenericOp, linalg::FillOp,
                linalg::ContractionOpInterface>(op))
    (void)linalg::generalizeNamedOp(rewriter, cast<linalg::LinalgOp>(op));
}

namespace {
struct LegalizePass : scull::impl::ScullLegalizeLinalgPassBase<LegalizePass> {
  using Base::Base;

  /// Visits the ops that there are now, but none in the body of a linalg op.
  template <typename Op = Operation *>
  void forEach(function_ref<void(Op)> visit) {
    SmallVector<Op> ops;
    walkFlow(getOperation().front(), [&](Operation *op) {
      if constexpr (std::is_pointer_v<Op>)
        ops.push_back(op);
      else if (auto wanted = dyn_cast<Op>(op))
        ops.push_back(wanted);
    });
    llvm::for_each(ops, visit);
  }

  template <typename... Passes>
  LogicalResult run(Passes... each) {
    OpPassManager passes(func::FuncOp::getOperationName());
    (passes.addPass(std::move(each)), ...);
    return runPipeline(passes, getOperation());
  }

  LogicalResult legalize();

  void runOnOperation() override {
    auto findIllegal = [](Operation *op) {
      return !op->getDialect() || isLegal(op) ? WalkResult::advance()
                                              : WalkResult::interrupt();
    };
    if (plan::needsPlanning(getOperation()) &&
        getOperation().walk(findIllegal).wasInterrupted() && failed(legalize()))
      signalPassFailure();
  }
};
} // namespace

LogicalResult LegalizePass::legalize() {
  func::FuncOp function = getOperation();
  // A pass that was added to an earlier stage may have made new loops.
  if (failed(run(createScullNormalizeFlowPass())))
    return failure();
  // What an op becomes is then blamed on it.
  forEach<Operation *>([](Operation *op) { op->setLoc(getNamedLocation(op)); });
  if (failed(propagateSizes(function)))
    return failure();
  if (advanced)
    forEach<linalg::LinalgOp>(raiseSliding);
  forEach<Operation *>(generalize);
  forEach<linalg::GenericOp>([](linalg::GenericOp op) {
    flattenBody(op);
    if (op.hasPureTensorSemantics() && !hasPlainUpdates(op) &&
        failed(splitExtremum(op)))
      reduceInLoop(op);
  });
  if (failed(run(createScullNormalizeFlowPass(), createScullDecomposePass())))
    return failure();

  // Before their shapes, which are tensors too.
  forEach<tensor::ReshapeOp>([](auto op) { (void)rewriteTensorOp(op); });
  bool isRewritten = true;
  forEach<Operation *>(
      [&](Operation *op) { isRewritten &= succeeded(rewriteTensorOp(op)); });
  // Rewriting an insertion has built one.
  forEach<cf::AssertOp>([](cf::AssertOp op) { (void)rewriteTensorOp(op); });
  forEach<linalg::GenericOp>([](linalg::GenericOp op) {
    flattenBody(op);
    extractNonLinearInputs(op);
    op.walk([](Operation *inner) {
      if (isRareMath(inner))
        expandRareMath(inner);
    });
    lowerReadsAndAssertions(op);
  });
  if (!isRewritten)
    return failure();
  if (!advanced && hasFlowOps(function.front()))
    return emitError(function.getLoc(), "this program needs a loop, and its "
                                        "target has only maps and reductions");
  return run(createScullToLinalgPass());
}
