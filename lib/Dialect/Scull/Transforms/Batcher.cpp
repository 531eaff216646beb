//===- Batcher.cpp - Choose how each op is batched ------------------------===//

#include "Batcher.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Support/Limits.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using Values = Batcher::Values;

Batcher::~Batcher() {
  // After a failure, new ops may use old values.
  for (Block &block : decompositions)
    block.dropAllDefinedValueUses();
}

bool Batcher::isBatched(Value old) const {
  return values.lookupOrDefault(old).getType() != old.getType();
}

SmallVector<int64_t> Batcher::withBatch(ArrayRef<int64_t> shape) const {
  SmallVector<int64_t> batched = {size};
  llvm::append_range(batched, shape);
  return batched;
}

Expr Batcher::repeat(Expr shared) {
  RankedTensorType type = shared.getType();
  return b.make<BroadcastToOp>(type.clone(withBatch(type.getShape())), shared,
                               ValueRange());
}

Expr Batcher::getBatched(Value old) {
  return isBatched(old) ? get(old) : repeat(get(old));
}

Values Batcher::getAll(ValueRange old) {
  return llvm::map_to_vector(old,
                             [&](Value each) -> Value { return get(each); });
}

Values Batcher::getAllBatched(ValueRange old) {
  return llvm::map_to_vector(
      old, [&](Value each) -> Value { return getBatched(each); });
}

Values Batcher::batchDecomposition(DecomposableOpInterface op) {
  if (std::ssize(decompositions) > kMaxOps) {
    op->emitOpError("has a decomposition that never ends");
    return {};
  }
  Block &block = decompositions.emplace_back();
  ExprBuilder scratch(getNamedLocation(op), b.getContext());
  scratch.setInsertionPointToEnd(&block);
  FailureOr<Values> results = decompose(op, scratch);
  if (failed(results))
    return {};
  for (Operation &inner : block)
    visit(&inner);
  return getAll(*results);
}

Values Batcher::batchByLoop(Operation *op) {
  Values varying = llvm::filter_to_vector(
      getOperandsAndCaptures(op), [&](Value old) { return isBatched(old); });
  auto step = [&](ValueRange, ValueRange rows) -> Values {
    IRMapping one;
    for (Value old : getOperandsAndCaptures(op))
      one.map(old, Value(get(old)));
    one.map(varying, rows);
    return b.clone(*op, one)->getResults();
  };
  return buildLoop(b, Size(size).toValue(b), {}, getAllBatched(varying),
                   /*reverse=*/false, step)
      .getResults();
}

/// Whether the decomposition of `op` has the derivatives that `op` has.
static bool isSafeToDecompose(Operation *op) {
  return !isa<DifferentiableOpInterface>(op) ||
         isa<AddGradOp, DropoutOp, L1NormOp, MatmulOp, MatmulGradOp>(op);
}

Values Batcher::batch(Operation *op) {
  Values results =
      TypeSwitch<Operation *, Values>(op)
          .Case([&](LoopOp loop) { return batchLoop(loop); })
          .Case([&](scf::IfOp branch) { return batchIf(branch); })
          .Case([&](scf::WhileOp loop) { return batchWhile(loop); })
          .Case([&](CustomGradientOp custom) {
            return batchCustomGradient(custom);
          })
          .Default([&](Operation *) { return applyRule(op); });
  if (!results.empty())
    return results;
  auto composite = dyn_cast<DecomposableOpInterface>(op);
  bool givesFloats = isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  return composite && (!givesFloats || isSafeToDecompose(op))
             ? batchDecomposition(composite)
             : batchByLoop(op);
}

void Batcher::visit(Operation *op) {
  // A branch reads its mask itself.
  auto read = dyn_cast<tensor::ExtractOp>(op);
  if (isBroken || op->getNumResults() == 0 ||
      (read && read.getIndices().empty() &&
       llvm::all_of(op->getUsers(), llvm::IsaPred<scf::IfOp>)))
    return;
  bool isShared = llvm::none_of(getOperandsAndCaptures(op),
                                [&](Value old) { return isBatched(old); });
  bool mayFail = !active.isNull() && mayCheckValues(op);
  if (isShared && !mayFail && !isFlowOp(op)) {
    b.clone(*op, values);
    return;
  }
  b.setLoc(op->getLoc());
  if (auto dim = dyn_cast<DimOp>(op))
    return values.map(
        dim.getSize(),
        b.getSizes(dim.getX())[wrapAxis(dim.getAxis(),
                                        getTensorType(dim.getX()).getRank())]
            .toValue(b));
  isBroken = llvm::any_of(op->getResultTypes(), [&](Type type) {
    auto refuse = [&] {
      return emitError(op->getLoc(), "cannot batch '")
             << op->getName() << "': its result ";
    };
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || !tensor.hasStaticShape())
      return failed(refuse() << "is no tensor of known sizes");
    return failed(
        verifyTensorType(tensor.clone(withBatch(tensor.getShape())), refuse));
  });
  Values results = isBroken ? Values() : batch(op);
  isBroken |= results.empty();
  if (!isBroken)
    map(op->getResults(), results);
}
