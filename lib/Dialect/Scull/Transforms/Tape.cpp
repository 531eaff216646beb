//===- Tape.cpp - Differentiate ops as they are built ---------------------===//

#include "scull/Dialect/Scull/Transforms/Tape.h"

#include "FlowRules.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Tool.h"

using namespace mlir;
using namespace mlir::scull;

void Tape::findVarying(Pullback &pullback, Operation *after, Operation *end) {
  for (Operation *op = after->getNextNode(); op != end;
       op = op->getNextNode()) {
    bool varies = op->walk([&](Operation *inner) {
                      return llvm::any_of(inner->getOperands(),
                                          [&](Value value) {
                                            return pullback.varies(value);
                                          })
                                 ? WalkResult::interrupt()
                                 : WalkResult::advance();
                    }).wasInterrupted();
    for (Value result : op->getResults())
      if (varies && isa<FloatType>(getElementTypeOrSelf(result)) &&
          !isa<StopGradientOp>(op))
        pullback.setVarying(result);
  }
}

LogicalResult Tape::pullBackCustom(Pullback &pullback, CustomGradientOp op) {
  SetVector<Value> sources(llvm::from_range, op.getOutputs());
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    if (!pullback.varies(value) || llvm::is_contained(op.getInputs(), value))
      continue;
    if (value.getDefiningOp() == inputs)
      return emitError(op.getLoc(),
                       "a function with its own gradient closes over a value "
                       "that is being differentiated: pass it as an argument");
    sources.insert_range(getOperandsAndCaptures(value.getDefiningOp()));
  }
  auto seeds = llvm::map_to_vector(op.getResults(), [&](Value result) -> Value {
    return pullback.of(result);
  });
  for (auto [input, cotangent] : llvm::zip_equal(
           op.getInputs(), cloneBody(b, op.getRegion().front(), seeds)))
    pullback.add(input, b(cotangent));
  return success();
}

LogicalResult Tape::pullBack(Pullback &pullback, Operation *op) {
  b.setLoc(getNamedLocation(op));
  // These are the inputs of another tape.
  if (isa<UnrealizedConversionCastOp>(op) &&
      op->getOperandTypes() == op->getResultTypes()) {
    for (auto [operand, result] :
         llvm::zip_equal(op->getOperands(), op->getResults()))
      if (pullback.has(result))
        pullback.add(operand, pullback.of(result));
    return success();
  }
  if (auto custom = dyn_cast<CustomGradientOp>(op))
    return pullBackCustom(pullback, custom);
  if (isFlowOp(op))
    return pullBackFlow(op, pullback, b);
  if (auto rule = dyn_cast<DifferentiableOpInterface>(op)) {
    CrashNote note([&] {
      return ("the fault is in the derivative rule of " +
              op->getName().getStringRef())
          .str();
    });
    rule.pullBack(pullback);
    return success();
  }
  auto composite = dyn_cast<DecomposableOpInterface>(op);
  if (!composite)
    return emitError(op->getLoc(), "cannot differentiate '")
           << op->getName()
           << "': it has no derivative rule and no decomposition";
  // The op stays, with its users and its shape rule. The backward pass goes on
  // through its decomposition, which it meets next.
  Operation *previous = op->getPrevNode();
  ExprBuilder before(b.getLoc(), op);
  if (++decompositions > kMaxOps)
    return op->emitOpError("has a decomposition that never ends");
  FailureOr<SmallVector<Value>> results = decompose(composite, before);
  if (failed(results))
    return failure();
  findVarying(pullback, previous, op);
  for (auto [result, old] : llvm::zip_equal(*results, op->getResults()))
    if (pullback.has(old))
      pullback.add(result, pullback.of(old));
  return success();
}

FailureOr<SmallVector<Value>>
Tape::pullBack(ValueRange outputs, ValueRange seeds, Progress progress) {
  Operation *end = &*b.getInsertionPoint(), *last = end->getPrevNode();
  Pullback pullback(b);
  for (Value input : getInputs())
    pullback.setVarying(input);
  findVarying(pullback, inputs, end);
  for (auto [output, seed] : llvm::zip_equal(outputs, seeds))
    pullback.add(output, b(seed));
  assert(!pullback.getMisfit() && "a seed must have its output's type");

  for (Operation *op = last; op != inputs; op = op->getPrevNode()) {
    if (llvm::any_of(op->getResults(),
                     [&](Value result) { return pullback.has(result); }) &&
        (failed(pullBack(pullback, op)) || (progress && failed(progress()))))
      return failure();
    if (auto misfit = pullback.getMisfit())
      return op->emitOpError("has a derivative rule that gives a ")
             << misfit->second << " for an operand that is a " << misfit->first;
  }

  b.setLoc(inputs.getLoc());
  return llvm::map_to_vector(
      getInputs(), [&](Value input) -> Value { return pullback.of(input); });
}
