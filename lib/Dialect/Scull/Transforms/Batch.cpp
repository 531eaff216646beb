//===- Batch.cpp - Run ops on many examples at once -----------------------===//

#include "scull/Dialect/Scull/Transforms/Batch.h"

#include "Batcher.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Scull/Transforms/Passes.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLBATCHPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

FailureOr<SmallVector<Value>> scull::buildBatched(ExprBuilder &b, int64_t size,
                                                  ArrayRef<Operation *> ops,
                                                  ValueRange examples,
                                                  ValueRange batches,
                                                  ValueRange results) {
  Batcher batcher(b, size);
  batcher.map(examples, batches);
  for (Operation *op : ops)
    batcher.visit(op);
  if (batcher.hasFailed())
    return failure();
  return batcher.getAll(results);
}

static bool isStaticTensor(Type type) {
  return isa<RankedTensorType>(type) &&
         cast<RankedTensorType>(type).hasStaticShape();
}

static LogicalResult batchFunction(func::FuncOp function, int64_t size,
                                   ArrayRef<unsigned> chosen) {
  if (size < 0 || !function.getBody().hasOneBlock() ||
      llvm::any_of(
          chosen,
          [&](unsigned index) {
            return index >= function.getNumArguments();
          }) ||
      !llvm::all_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                             function.getResultTypes()),
                    isStaticTensor))
    return function.emitError("batching needs a size that is not negative, and "
                              "one block that takes the chosen "
                              "arguments and has only tensors of known sizes");
  OwningOpRef<func::FuncOp> holder = function.cloneWithoutRegions();
  Region &old = holder->getBody();
  old.takeBody(function.getBody());
  Block &body = function.getBody().emplaceBlock();
  for (BlockArgument argument : old.getArguments()) {
    RankedTensorType::Builder type(getTensorType(argument));
    if (llvm::is_contained(chosen, argument.getArgNumber()))
      type.insertDim(size, 0);
    body.addArgument(RankedTensorType(type), argument.getLoc());
  }
  ExprBuilder b(function.getLoc(), &body, body.end());
  Batcher batcher(b, size);
  batcher.map(old.getArguments(), body.getArguments());
  for (Operation &op : old.front().without_terminator())
    batcher.visit(&op);
  if (batcher.hasFailed()) {
    function.getBody().takeBody(old);
    return failure();
  }
  auto end = func::ReturnOp::create(
      b, batcher.getAllBatched(old.front().back().getOperands()));
  function.setType(
      b.getFunctionType(body.getArgumentTypes(), end.getOperandTypes()));
  return success();
}

namespace {
struct BatchPass : scull::impl::ScullBatchPassBase<BatchPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(batchFunction(getOperation(), size, arguments)))
      signalPassFailure();
  }
};
} // namespace
