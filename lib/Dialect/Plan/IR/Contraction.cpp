//===- Contraction.cpp - Sums of products that stay whole -----------------===//

#include "scull/Dialect/Plan/IR/Contraction.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

Indexed Factor::getIndexed() const {
  auto op = cast<linalg::GenericOp>(input->getOwner());
  return {input->get(), op.getMatchingIndexingMap(input)};
}

static std::optional<Factor> matchFactor(linalg::GenericOp op, Value value) {
  SmallVector<Operation *, 2> casts;
  while (isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp,
                         arith::BitcastOp>(value.getDefiningOp())) {
    casts.insert(casts.begin(), value.getDefiningOp());
    value = casts.front()->getOperand(0);
  }
  if (!llvm::is_contained(op.getRegionInputArgs(), value) ||
      value.getType().isInteger(1))
    return std::nullopt;
  return Factor{op.getMatchingOpOperand(cast<BlockArgument>(value)), casts};
}

/// The multiplication that `op` sums, if it does nothing else.
static Operation *getProduct(linalg::GenericOp op) {
  if (op.getNumDpsInits() != 1)
    return nullptr;
  FailureOr<Update> update = matchUpdate(op, 0);
  if (failed(update) || (update->combiner != Combiner::addf &&
                         update->combiner != Combiner::addi))
    return nullptr;
  Operation *product = update->element.getDefiningOp();
  return isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product) ? product
                                                                : nullptr;
}

std::optional<Factors> plan::matchContraction(linalg::GenericOp op) {
  Operation *product = getProduct(op);
  if (!product || !product->hasAttr(kProductAttr) ||
      product->getResult(0).getType().getIntOrFloatBitWidth() < 32)
    return std::nullopt;
  std::optional<Factor> lhs = matchFactor(op, product->getOperand(0)),
                        rhs = matchFactor(op, product->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  return Factors{*lhs, *rhs};
}

void plan::markContraction(linalg::GenericOp op) {
  Operation *product = getProduct(op);
  if (product && llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
        return op.getRank(input) < op.getNumLoops();
      }))
    product->setAttr(kProductAttr, UnitAttr::get(op.getContext()));
}

bool plan::isConversion(linalg::GenericOp op) {
  return op.getRegionOutputArgs().front().use_empty() &&
         matchFactor(op, op.getBody()->getTerminator()->getOperand(0));
}
