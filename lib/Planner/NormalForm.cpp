//===- NormalForm.cpp - What the planner takes for granted ----------------===//

#include "NormalForm.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Dialect/RT/IR/RT.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

static bool isNormal(linalg::GenericOp op) {
  if (op.getNumResults() != 1 || failed(matchUpdate(op, 0)))
    return false;
  Operation *init = op.getOutputs().front().getDefiningOp();
  bool reduces = matchUpdate(op, 0)->combiner != Combiner::assign;
  return (reduces ? isa_and_nonnull<linalg::FillOp>(init)
                  : isa_and_nonnull<tensor::EmptyOp>(init)) &&
         hasPlainIndexing(op);
}

LogicalResult plan::checkNormalForm(Block &body) {
  auto isComputed = [](Value tensor) {
    Operation *op = getViewBase(tensor).getDefiningOp();
    return isa_and_nonnull<linalg::GenericOp>(op) || isLineOp(op);
  };
  for (Operation &op : body) {
    bool normal =
        llvm::none_of(op.getOperandTypes(), llvm::IsaPred<TensorType>) ||
        isa<ViewOp, linalg::FillOp, tensor::DimOp>(op);
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      normal = isNormal(generic);
    if (isLineOp(&op))
      normal = llvm::none_of(getLineInputs(&op), [](OpOperand &input) {
        return isa_and_nonnull<ViewOp, tensor::EmptyOp, linalg::FillOp>(
            input.get().getDefiningOp());
      });
    if (isa<func::ReturnOp>(op))
      normal = llvm::all_of(op.getOperands(), isComputed);
    if (auto check = dyn_cast<rt::CheckOp>(op))
      normal = check.getCount().getDefiningOp<linalg::GenericOp>() &&
               check.getValue().getDefiningOp<linalg::GenericOp>();
    if (!normal)
      return op.emitOpError("cannot be planned: run scull-normalize-linalg "
                            "first");
  }
  return success();
}
