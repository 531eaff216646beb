//===- Differentiate.cpp - Expand grad, vjp and jvp -----------------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "Calls.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Pullback.h"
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

namespace {
/// The ops that are built from its construction on, as a function of its
/// inputs.
class Tape {
public:
  /// Each input is a value of its own, even where `values` repeat.
  Tape(ExprBuilder &builder, ValueRange values)
      : b(builder), inputs(UnrealizedConversionCastOp::create(
                        builder, values.getTypes(), values)) {}
  Tape(const Tape &) = delete;
  ~Tape() {
    inputs.replaceAllUsesWith(inputs.getOperands());
    inputs.erase();
  }

  ValueRange getInputs() { return inputs.getResults(); }

  /// Gives the cotangent of each input.
  FailureOr<SmallVector<Value>> pullBack(ValueRange outputs, ValueRange seeds);

private:
  /// Marks what varies among the ops between these two.
  static void findVarying(Pullback &pullback, Operation *after, Operation *end);
  LogicalResult pullBack(Pullback &pullback, Operation *op);

  ExprBuilder &b;
  UnrealizedConversionCastOp inputs;
};
} // namespace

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
      if (varies && isFloat(result) && !isa<StopGradientOp>(op))
        pullback.setVarying(result);
  }
}

LogicalResult Tape::pullBack(Pullback &pullback, Operation *op) {
  b.setLoc(getNamedLocation(op));
  if (auto rule = dyn_cast<DifferentiableOpInterface>(op)) {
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
  SmallVector<Value> results = composite.decompose(before);
  findVarying(pullback, previous, op);
  for (auto [result, old] : llvm::zip_equal(results, op->getResults()))
    pullback.add(result, pullback.of(old));
  return success();
}

FailureOr<SmallVector<Value>> Tape::pullBack(ValueRange outputs,
                                             ValueRange seeds) {
  Operation *end = &*b.getInsertionPoint(), *last = end->getPrevNode();
  Pullback pullback(b);
  for (Value input : getInputs())
    pullback.setVarying(input);
  findVarying(pullback, inputs, end);
  for (auto [output, seed] : llvm::zip_equal(outputs, seeds))
    pullback.add(output, b(seed));

  for (Operation *op = last; op != inputs; op = op->getPrevNode())
    if (llvm::any_of(
            op->getResults(),
            [&](Value result) { return !pullback.of(result).isNull(); }) &&
        failed(pullBack(pullback, op)))
      return failure();

  b.setLoc(inputs.getLoc());
  return llvm::map_to_vector(getInputs(), [&](Value input) -> Value {
    Expr cotangent = pullback.of(input);
    return cotangent.isNull() ? zerosLike(b(input)) : cotangent;
  });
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
