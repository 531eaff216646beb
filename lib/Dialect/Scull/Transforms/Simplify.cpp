//===- Simplify.cpp - Keep graphs small, and every bit the same -----------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "FlowRules.h"
#include "Placements.h"
#include "SparseSums.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLSIMPLIFYPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static bool isStatic(Operation *op) {
  return llvm::all_of(
      llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
      [](Type type) {
        auto tensor = dyn_cast<RankedTensorType>(type);
        return tensor && tensor.hasStaticShape();
      });
}

/// The operand of a static broadcast that follows NumPy's rule, or `value`.
static Value skipBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastToOp>();
  return broadcast && broadcast.getAxis() == -1 && isStatic(broadcast)
             ? broadcast.getX()
             : value;
}

namespace {
/// Computes on the small operands, and broadcasts afterwards if at all.
struct SinkBroadcasts : OpTraitRewritePattern<Pointwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto operands = llvm::map_to_vector(op->getOperands(), skipBroadcast);
    if (!isStatic(op) || getPlacementAxis(op) != -1 ||
        llvm::equal(operands, op->getOperands()))
      return failure();
    RankedTensorType type = getTensorType(op->getResult(0));
    RankedTensorType small = type.clone(ArrayRef<int64_t>());
    for (Value operand : operands)
      small = ShapeRule(op).broadcastShapes({"", small}, {"", operand}, -1);
    Operation *copy = mlir::clone(rewriter, op, small, operands);
    rewriter.replaceOp(
        op, rewriter.createOrFold<BroadcastToOp>(
                op->getLoc(), type, copy->getResult(0), ValueRange()));
    return success();
  }
};

/// Arithmetic on numbers, rounded as the program would round it.
struct FoldNumbers : OpTraitRewritePattern<Pointwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    RankedTensorType type = getTensorType(op->getResult(0));
    if (type.getRank() != 0 || !isa<FloatType>(type.getElementType()))
      return failure();
    std::optional<double> x = matchUniformNumber(op->getOperands().front());
    std::optional<double> y = matchUniformNumber(op->getOperands().back());
    if (!x || !y)
      return failure();
    // f64 is wide enough that rounding these again to f32 changes nothing.
    auto value = TypeSwitch<Operation *, std::optional<double>>(op)
                     .Case([&](AddOp) { return *x + *y; })
                     .Case([&](SubOp) { return *x - *y; })
                     .Case([&](MulOp) { return *x * *y; })
                     .Case([&](DivOp) { return *x / *y; })
                     .Case([&](NegOp) { return -*x; })
                     .Default(std::nullopt);
    if (!value)
      return failure();
    rewriter.replaceOpWithNewOp<ScalarOp>(op, type,
                                          rewriter.getF64FloatAttr(*value));
    return success();
  }
};
} // namespace

static LogicalResult mergeBroadcasts(BroadcastToOp op,
                                     PatternRewriter &rewriter) {
  Value source = skipBroadcast(op.getX());
  if (op.getAxis() != -1 || source == op.getX() || !isStatic(op))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getXMutable().assign(source); });
  return success();
}

/// Chains of reshapes fold, so this joins them.
static LogicalResult expandDimsAsReshape(ExpandDimsOp op,
                                         PatternRewriter &rewriter) {
  if (!isStatic(op))
    return failure();
  rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getType(), op.getX(),
                                         ValueRange());
  return success();
}

namespace {
struct SimplifyPass : scull::impl::ScullSimplifyPassBase<SimplifyPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add<SinkBroadcasts, FoldNumbers>(context);
    set.add(mergeBroadcasts);
    set.add(expandDimsAsReshape);
    set.add(addRowsInPlace);
    FromIndexOp::getCanonicalizationPatterns(set, context);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    // Folds find the operands that CSE has made equal, and the other way round.
    eliminateCommonSubExpressions(rewriter, dominance, function);
    auto config = GreedyRewriteConfig().setUseTopDownTraversal();
    (void)applyPatternsGreedily(function, patterns, config);
    if (simplifyPlacements(function))
      (void)applyPatternsGreedily(function, patterns, config);
    eliminateCommonSubExpressions(rewriter, dominance, function);
    if (function.getBody().hasOneBlock() && !rt::isLowered(function) &&
        hasFlowOps(function.front())) {
      mergeLoops(function.front());
      pruneFlow(function.front());
    }
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
