//===- Decompose.cpp - Rewrite framework ops as primitives ----------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLDECOMPOSEPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Decompose : OpInterfaceRewritePattern<DecomposableOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(DecomposableOpInterface op,
                                PatternRewriter &rewriter) const override {
    ExprBuilder builder(getNamedLocation(op), rewriter);
    SmallVector<Value> results = op.decompose(builder);
    for (auto [result, old] : llvm::zip_equal(results, op->getResults()))
      result = withType(builder(result), getTensorType(old));
    rewriter.replaceOp(op, results);
    return success();
  }
};

struct DecomposePass : scull::impl::ScullDecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<Decompose>(&getContext());
    FromIndexOp::getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
