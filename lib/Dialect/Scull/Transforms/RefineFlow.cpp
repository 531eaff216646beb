//===- RefineFlow.cpp - The shapes of branches and loops ------------------===//

#include "FlowRules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/Transforms/RefineShapes.h"
#include "scull/Support/Text.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::scull;

using RefineBlock = function_ref<LogicalResult(Block &)>;

static ArrayRef<int64_t> getShape(Value tensor) {
  return getTensorType(tensor).getShape();
}

/// Gives an operand of a terminator exactly `type`, as scf requires.
static void conform(OpOperand &operand, RankedTensorType type) {
  if (operand.get().getType() == type)
    return;
  Operation *terminator = operand.getOwner();
  ExprBuilder b(getNamedLocation(terminator->getParentOp()), terminator);
  Expr value = b(operand.get());
  SmallVector<Size> sizes = b.getSizes(value);
  for (auto [size, stated] : llvm::zip_equal(sizes, type.getShape()))
    if (ShapedType::isStatic(stated))
      size = stated;
  Expr like =
      b.makeSized<BroadcastToOp>(sizes, type.getElementType(), value.number(0));
  operand.set(withType(shapedAs(value, like), type));
}

static LogicalResult refineLoop(LoopOp op, RefineBlock refineBlock) {
  if (failed(op.verify()))
    return failure();
  Block &body = op.getRegion().front();
  size_t numCarried = op.getInits().size();
  for (auto [index, init] : llvm::enumerate(op.getInits())) {
    refineType(body.getArgument(index), getShape(init));
    refineType(op.getResult(index), getShape(init));
  }
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    refineType(body.getArgument(numCarried + index),
               getShape(input).drop_front());
  if (failed(refineBlock(body)) || failed(op.verify()))
    return failure();
  for (size_t index : llvm::seq<size_t>(numCarried, op.getNumResults())) {
    SmallVector<int64_t> shape = {
        getConstantIntValue(op.getSteps()).value_or(ShapedType::kDynamic)};
    llvm::append_range(shape, getShape(body.back().getOperand(index)));
    refineType(op.getResult(index), shape);
  }
  return success();
}

static LogicalResult refineWhile(scf::WhileOp op, RefineBlock refineBlock) {
  if (!getDecidingMask(op))
    return op.emitOpError("must carry its mask first: run "
                          "scull-normalize-flow first");
  for (auto [index, init] : llvm::enumerate(op.getInits()))
    for (Value value : std::array<Value, 3>{op.getBeforeArguments()[index],
                                            op.getAfterArguments()[index],
                                            op.getResult(index)})
      refineType(value, getShape(init));
  if (failed(refineBlock(*op.getAfterBody())))
    return failure();
  for (auto [index, init, next] :
       llvm::enumerate(op.getInits(), op.getYieldOp()->getOpOperands())) {
    if (!fits(next.get(), init.getType()))
      return ShapeRule(op).fail("carried value ", index, " starts as ",
                                init.getType(), ", and must not become ",
                                next.get().getType());
    conform(next, getTensorType(init));
  }
  return success();
}

namespace {
struct Fault {
  Location loc;
  std::string message;
};
} // namespace

static std::optional<Fault> tryToRefine(Block &branch,
                                        RefineBlock refineBlock) {
  Fault fault = {branch.getParentOp()->getLoc(), ""};
  uint64_t thread = llvm::get_threadid();
  ScopedDiagnosticHandler handler(fault.loc.getContext(), [&](Diagnostic &it) {
    if (llvm::get_threadid() != thread)
      return failure();
    if (fault.message.empty())
      fault = {it.getLocation(), it.str()};
    return success();
  });
  if (succeeded(refineBlock(branch)))
    return std::nullopt;
  return fault;
}

/// Sizes that break a rule of one branch are an error only if that is taken. It
/// becomes a check that fails, and gives what the other branch gives.
static void failWhenTaken(scf::IfOp op, unsigned broken, Fault fault) {
  Region &region = op->getRegion(broken);
  region.dropAllReferences();
  region.getBlocks().clear();
  IRMapping values;
  op->getRegion(1 - broken).cloneInto(&region, values);
  Operation &yield = region.front().back();
  ExprBuilder b(fault.loc, &yield);
  for (size_t at; (at = fault.message.find("{}")) != std::string::npos;)
    fault.message.insert(at + 1, " ");
  Expr condition = b.number(1 - broken, b.getI32Type());
  Expr check = condition.apply<CheckOp>(
      b.number(0, b.getI1Type()), ValueRange(),
      StringRef(fault.message + ", in the branch for a condition of {}"));
  for (OpOperand &result : yield.getOpOperands())
    result.set(b.make<AfterChecksOp>(result.get(), check));
}

/// TOSA decides so whether to stretch a `?`, and the sides have other shapes.
static LogicalResult takeKnownBranch(scf::IfOp op, Block &taken,
                                     RefineBlock refineBlock) {
  if (failed(refineBlock(taken)))
    return failure();
  Operation *yield = taken.getTerminator();
  for (auto [result, given] :
       llvm::zip_equal(op.getResults(), yield->getOpOperands())) {
    refineType(result, getShape(given.get()));
    conform(given, getTensorType(result));
  }
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(&taken, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

static LogicalResult refineIf(scf::IfOp op, RefineBlock refineBlock) {
  if (op.getNumResults() == 0)
    return success();
  if (std::optional<int64_t> known = getConstantIntValue(op.getCondition()))
    return takeKnownBranch(op, *known ? *op.thenBlock() : *op.elseBlock(),
                           refineBlock);
  std::optional<Fault> first = tryToRefine(*op.thenBlock(), refineBlock),
                       second = tryToRefine(*op.elseBlock(), refineBlock);
  if (first && second)
    return emitError(first->loc, first->message);
  if (first || second)
    failWhenTaken(op, first ? 0 : 1, first ? *first : *second);
  for (auto [index, result, one, other] :
       llvm::enumerate(op.getResults(), op.thenYield()->getOpOperands(),
                       op.elseYield()->getOpOperands())) {
    if (!fits(one.get(), other.get().getType()))
      return ShapeRule(op).fail(
          "result ", index, " is ", formatShape(getShape(one.get())),
          " in one branch and ", formatShape(getShape(other.get())),
          " in the other, but they must be equal");
    refineType(result, getShape(one.get()));
    refineType(result, getShape(other.get()));
    conform(one, getTensorType(result));
    conform(other, getTensorType(result));
  }
  return success();
}

LogicalResult scull::refineFlow(Operation *op, RefineBlock refineBlock) {
  if (!llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return success();
  if (auto loop = dyn_cast<LoopOp>(op))
    return refineLoop(loop, refineBlock);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return refineIf(branch, refineBlock);
  return refineWhile(cast<scf::WhileOp>(op), refineBlock);
}
