//===- Redo.cpp - Build an op again at other indices ----------------------===//

#include "Redo.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Planner/CostModel.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

bool plan::isMap(linalg::GenericOp op) {
  return op.getRegionOutputArgs().front().use_empty() &&
         op.getIndexingMapsArray().back().isIdentity();
}

Value plan::cloneBody(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                      ValueRange elements, IndexFn getIndex, Value mask) {
  IRMapping values;
  values.map(op.getRegionInputArgs(), elements);
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      values.map(index.getResult(), getIndex(b, index.getDim()));
      continue;
    }
    if (isAccumulation(inner))
      continue;
    auto read = dyn_cast<ReadOp>(b.clone(inner, values));
    if (!read || !mask)
      continue;
    OpBuilder before(read);
    read.getMaskMutable().assign(
        arith::AndIOp::create(before, b.getLoc(), read.getMask(), mask));
  }
  return values.lookupOrDefault(matchUpdate(op, 0)->element);
}

Value plan::redoOp(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                   ArrayRef<Indexed> inputs, AffineMap outputMap,
                   ArrayRef<Size> sizes, IndexFn getIndex) {
  ImplicitLocOpBuilder here(op.getLoc(), b);
  return buildTensor(here, inputs, outputMap, sizes,
                     getElementTypeOrSelf(op.getResult(0)),
                     matchUpdate(op, 0)->combiner,
                     [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                       return cloneBody(body, op, elements, getIndex);
                     });
}

static auto getReaders(Value tensor) {
  return llvm::make_filter_range(tensor.getUsers(), [](Operation *user) {
    return !isa<tensor::DimOp>(user);
  });
}

bool plan::hasOneReader(Value tensor) {
  return llvm::hasNItemsOrLess(getReaders(tensor), 1);
}

bool plan::isOnlyReadBy(Value tensor, const DenseSet<Operation *> &ops) {
  return llvm::all_of(getReaders(tensor),
                      [&](Operation *user) { return ops.contains(user); });
}

DenseSet<Operation *> plan::findExclusiveOps(Value tensor,
                                             bool withReductions) {
  DenseSet<Operation *> found;
  SmallVector<linalg::GenericOp> pending;
  auto add = [&](Value value) {
    if (auto op = value.getDefiningOp<linalg::GenericOp>();
        op && (withReductions || isMap(op)) && found.insert(op).second)
      pending.push_back(op);
  };
  add(tensor);
  while (!pending.empty() && found.size() <= kMaxRedoneOps)
    for (Value input : pending.pop_back_val().getInputs())
      if (isOnlyReadBy(input, found))
        add(input);
  return found;
}
