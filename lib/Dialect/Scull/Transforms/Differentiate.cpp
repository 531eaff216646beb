//===- Differentiate.cpp - Expand grad, vjp and jvp -----------------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "Calls.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/Transforms/Tape.h"
#include "scull/Support/Limits.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLDIFFERENTIATEPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

static LogicalResult expand(DerivativeOpInterface op, SymbolTable &symbols) {
  ExprBuilder b(getNamedLocation(op), op);
  SmallVector<Value> arguments(op.getArguments());
  auto varied = llvm::map_to_vector(
      op.getWrt(), [&](int64_t index) { return arguments[index]; });
  // A result may be a tape's input, so it is put to use while the tape lasts.
  auto deliver = [&](FailureOr<SmallVector<Value>> results) {
    if (succeeded(results))
      for (auto [old, result] : llvm::zip_equal(op->getResults(), *results))
        old.replaceAllUsesWith(withType(b(result), getTensorType(old)));
    return LogicalResult(results);
  };

  Tape tape(b, varied);
  for (auto [index, input] : llvm::zip_equal(op.getWrt(), tape.getInputs()))
    arguments[index] = input;
  SmallVector<Value> outputs = llvm::filter_to_vector(
      inlineBody(b, symbols.lookup<func::FuncOp>(op.getCallee()), arguments,
                 symbols),
      [](Value value) {
        return isa<TensorType>(value.getType()) && isFloat(value);
      });
  auto matchShapes = [&](ValueRange vectors, ValueRange likes) {
    SmallVector<Value> matched;
    for (auto [vector, like] : llvm::zip_equal(vectors, likes))
      matched.push_back(shapedAs(b(vector), like));
    return matched;
  };

  if (isa<GradOp>(op)) {
    Value one = reshapeLike(b(outputs.front()).number(1), outputs.front());
    return deliver(tape.pullBack(outputs.front(), one));
  }
  if (auto vjp = dyn_cast<VJPOp>(*op))
    return deliver(
        tape.pullBack(outputs, matchShapes(vjp.getVectors(), outputs)));

  // The backward pass is linear in its seeds, so its own backward pass is the
  // Jacobian, whatever the seeds are.
  SmallVector<Value> tangents =
      matchShapes(cast<JVPOp>(op).getVectors(), varied);
  Tape seeds(b, llvm::map_to_vector(outputs, [&](Value output) -> Value {
               return zerosLike(b(output));
             }));
  FailureOr<SmallVector<Value>> cotangents =
      tape.pullBack(outputs, seeds.getInputs());
  return failed(cotangents) ? failure()
                            : deliver(seeds.pullBack(*cotangents, tangents));
}

static LogicalResult expandAll(func::FuncOp function, SymbolTable &symbols) {
  auto derivatives = llvm::to_vector(function.getOps<DerivativeOpInterface>());
  for (DerivativeOpInterface op : derivatives) {
    if (failed(expand(op, symbols)))
      return failure();
    op.erase();
  }
  // Each order multiplies the size, so a deep nest must stop early.
  if (!derivatives.empty() && llvm::hasNItemsOrMore(function.front(), kMaxOps))
    return emitError(function.getLoc())
           << "@" << function.getName() << " has more than " << kMaxOps
           << " ops once it is differentiated";
  return success();
}

namespace {
struct DifferentiatePass
    : scull::impl::ScullDifferentiatePassBase<DifferentiatePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto entry : getOperation().getOps<func::FuncOp>()) {
      if (!entry.isPublic() || rt::isLowered(entry))
        continue;
      auto functions = findReachable(entry, symbols);
      if (failed(functions) || llvm::any_of(*functions, [&](func::FuncOp each) {
            return failed(expandAll(each, symbols));
          }))
        return signalPassFailure();
    }
  }
};
} // namespace
