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

static LogicalResult expand(DerivativeOpInterface op, SymbolTable &symbols,
                            OpCounter &built, Tape::Progress progress) {
  ExprBuilder b(getNamedLocation(op), op);
  b.setListener(&built);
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
    return deliver(tape.pullBack(outputs.front(), one, progress));
  }
  if (auto vjp = dyn_cast<VJPOp>(*op))
    return deliver(tape.pullBack(
        outputs, matchShapes(vjp.getVectors(), outputs), progress));

  // The backward pass is linear in its seeds, so its own backward pass is the
  // Jacobian, whatever the seeds are.
  SmallVector<Value> tangents =
      matchShapes(cast<JVPOp>(op).getVectors(), varied);
  Tape seeds(b, llvm::map_to_vector(outputs, [&](Value output) -> Value {
               return zerosLike(b(output));
             }));
  FailureOr<SmallVector<Value>> cotangents =
      tape.pullBack(outputs, seeds.getInputs(), progress);
  return failed(cotangents) || failed(seeds.checkLinear(*cotangents))
             ? failure()
             : deliver(seeds.pullBack(*cotangents, tangents, progress));
}

/// Each order multiplies the size, so the limit is watched as ops are built.
static LogicalResult expandAll(func::FuncOp function, SymbolTable &symbols,
                               InlinedSizes &sizes) {
  constexpr StringLiteral kWhen = "once it is differentiated";
  // What it calls may have grown.
  FailureOr<int64_t> size = sizes.measure(function, kWhen);
  if (failed(size))
    return failure();
  auto derivatives = llvm::to_vector(function.getOps<DerivativeOpInterface>());
  OpCounter built;
  built.count = *size;
  auto checkLimit = [&] {
    return built.count > kMaxOps ? reportTooManyOps(function, kWhen)
                                 : success();
  };
  for (DerivativeOpInterface op : derivatives) {
    // The callee's ops are counted again as they are cloned.
    built.count -= sizes.getOps(symbols.lookup<func::FuncOp>(op.getCallee()));
    if (failed(expand(op, symbols, built, checkLimit)))
      return failure();
    op.erase();
  }
  return derivatives.empty() ? success()
                             : LogicalResult(sizes.measure(function, kWhen));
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
      InlinedSizes sizes(symbols);
      if (failed(functions) || failed(sizes.measureAll(*functions)) ||
          llvm::any_of(*functions, [&](func::FuncOp each) {
            return failed(expandAll(each, symbols, sizes));
          }))
        return signalPassFailure();
    }
  }
};
} // namespace
