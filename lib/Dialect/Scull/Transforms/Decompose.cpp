//===- Decompose.cpp - Rewrite composite ops as primitives ----------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Dialect/Scull/IR/Flow.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLDECOMPOSEEXTERNALPASS
#define GEN_PASS_DEF_SCULLDECOMPOSEPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static LogicalResult replace(DecomposableOpInterface op,
                             RewriterBase &rewriter) {
  rewriter.setInsertionPoint(op);
  ExprBuilder builder(getNamedLocation(op), rewriter);
  FailureOr<SmallVector<Value>> results = decompose(op, builder);
  if (failed(results))
    return failure();
  for (auto [result, old] : llvm::zip_equal(*results, op->getResults()))
    result = withType(builder(result), getTensorType(old));
  rewriter.replaceOp(op, *results);
  return success();
}

/// Also replaces the external ops that the decomposition has.
static LogicalResult replaceExternal(Operation *op, int depth = 0) {
  constexpr int kMaxDepth = 64;
  auto composite = dyn_cast<DecomposableOpInterface>(op);
  if (!composite || isa<ScullDialect>(op->getDialect()))
    return success();
  if (depth == kMaxDepth)
    return op->emitOpError("has a decomposition that never ends");
  Operation *previous = op->getPrevNode(), *end = op->getNextNode();
  IRRewriter rewriter(op);
  if (failed(replace(composite, rewriter)))
    return failure();
  for (Operation *next = previous ? previous->getNextNode()
                                  : &end->getBlock()->front();
       next != end;)
    if (failed(replaceExternal(std::exchange(next, next->getNextNode()),
                               depth + 1)))
      return failure();
  return success();
}

namespace {
struct DecomposeExternalPass
    : scull::impl::ScullDecomposeExternalPassBase<DecomposeExternalPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    for (Block &block : getOperation().getBody())
      walkFlow(block, [&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      if (failed(replaceExternal(op)))
        return signalPassFailure();
  }
};

struct Decompose : OpInterfaceRewritePattern<DecomposableOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(DecomposableOpInterface op,
                                PatternRewriter &rewriter) const override {
    return replace(op, rewriter);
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
