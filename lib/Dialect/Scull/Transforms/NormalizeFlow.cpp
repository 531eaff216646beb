//===- NormalizeFlow.cpp - One form for each kind of control flow ---------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "ForeignFlow.h"
#include "Scalars.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLNORMALIZEFLOWPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkTypes(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  if (isa<scf::WhileOp>(op))
    llvm::append_range(types, op->getOperandTypes());
  for (Type type : types)
    if (failed(verifyTensorType(type, [&] {
          return emitError(op->getLoc(), "each value that '")
                 << op->getName() << "' carries or gives ";
        })))
      return failure();
  return success();
}

static LogicalResult replaceFor(scf::ForOp op) {
  if (!op.getInductionVar().getType().isIndex() || op.getUnsignedCmp())
    return emitError(op.getLoc(), "'scf.for' must count with a signed index");
  ExprBuilder b(getNamedLocation(op), op);
  Size first(b, op.getLowerBound()), stride = max(Size(b, op.getStep()), 1);
  Size steps = ceilDiv(max(Size(b, op.getUpperBound()) - first, 0), stride);
  SmallVector<Value> inputs;
  if (!op.getInductionVar().use_empty()) {
    auto [shape, sizes] = decomposeMixedValues(steps.toFoldResult(b));
    Expr counts = b.make<IotaOp>(RankedTensorType::get(shape, b.getI64Type()),
                                 sizes, /*axis=*/int64_t(0));
    counts = counts * toTensor(b, stride.toValue(b));
    inputs.push_back(counts + toTensor(b, first.toValue(b)));
  }
  auto step = [&](ValueRange carried, ValueRange rows) {
    for (Value row : rows)
      op.getInductionVar().replaceAllUsesWith(arith::IndexCastOp::create(
          b, b.getIndexType(), tensor::ExtractOp::create(b, row)));
    for (auto [old, value] : llvm::zip_equal(op.getRegionIterArgs(), carried))
      old.replaceAllUsesWith(value);
    for (Operation &inner :
         llvm::make_early_inc_range(op.getBody()->without_terminator()))
      inner.moveBefore(&*b.getInsertionPoint());
    return llvm::to_vector_of<Value>(op.getYieldedValues());
  };
  op.replaceAllUsesWith(buildLoop(b, steps.toValue(b), op.getInitArgs(), inputs,
                                  /*reverse=*/false, step)
                            .getResults());
  op.erase();
  return success();
}

/// Moves the work of the first region to before the loop, and to the end of
/// each step.
static void rotateWhile(scf::WhileOp op) {
  ExprBuilder b(getNamedLocation(op), op);
  auto buildTest = [&](ValueRange arguments) {
    IRMapping values;
    values.map(op.getBeforeArguments(), arguments);
    for (Operation &inner : op.getBeforeBody()->without_terminator())
      b.clone(inner, values);
    SmallVector<Value> carried;
    for (Value operand : op.getConditionOp()->getOperands())
      carried.push_back(values.lookupOrDefault(operand));
    carried.front() = tensor::FromElementsOp::create(
        b, RankedTensorType::get({}, b.getI1Type()), carried.front());
    return carried;
  };
  auto step = [&](ValueRange carried) {
    return buildTest(cloneBody(b, *op.getAfterBody(), carried.drop_front()));
  };
  op.replaceAllUsesWith(
      buildWhile(b, buildTest(op.getInits()), step).drop_front());
  op.erase();
}

static LogicalResult normalize(Region &region) {
  for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
    if (!isFlowOp(&op) && !isa<scf::ForOp>(op))
      continue;
    if (failed(checkTypes(&op)) ||
        llvm::any_of(op.getRegions(),
                     [](Region &body) { return failed(normalize(body)); }))
      return failure();
    if (auto counted = dyn_cast<scf::ForOp>(op)) {
      if (failed(replaceFor(counted)))
        return failure();
    } else if (isa<scf::WhileOp>(op) && !getDecidingMask(&op)) {
      rotateWhile(cast<scf::WhileOp>(op));
    }
  }
  return success();
}

namespace {
struct NormalizeFlowPass
    : scull::impl::ScullNormalizeFlowPassBase<NormalizeFlowPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (rt::isLowered(function) || !function.getBody().hasOneBlock())
      return;
    Block &body = function.front();
    bool isForeign = hasForeignOps(body);
    if (isForeign)
      prepareForeignFlow(body);
    if (failed(normalize(function.getBody())))
      return signalPassFailure();
    if (isForeign)
      sinkScalars(body);
    if ((isForeign || hasFlowOps(body)) && failed(liftScalars(body)))
      signalPassFailure();
  }
};
} // namespace
