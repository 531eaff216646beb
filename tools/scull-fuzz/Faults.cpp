//===- Faults.cpp - Compiler faults to test the fuzzer with ---------------===//

#include "Faults.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Scull/IR/Scull.h"

namespace mlir::scull::fuzz {

/// A CPU without fast masked stores has a branch around each part of a tail.
static void dropTail(Operation *op) {
  auto branch = dyn_cast_if_present<scf::IfOp>(op->getParentOp());
  if (isa<vector::MaskedStoreOp>(op) ||
      (isa<vector::StoreOp>(op) && branch && !branch.elseBlock()))
    op->erase();
}

/// The reference runs the same derived graph, so only finite differences see
/// it.
static void flipSignInRule(Operation *op) {
  auto origin = dyn_cast<NameLoc>(op->getLoc());
  if (isa<NegOp>(op) && origin && origin.getName() == SubOp::getOperationName())
    op->replaceAllUsesWith(op->getOperands());
}

static void swapShuffledLanes(Operation *op) {
  auto shuffle = dyn_cast<vector::ShuffleOp>(op);
  if (!shuffle)
    return;
  SmallVector<int64_t> mask(shuffle.getMask());
  std::swap(mask.front(), mask.back());
  shuffle.setMask(mask);
}

static void dropPartialResults(Operation *op) {
  if (isa<linalg::GenericOp>(op) && isa<scf::WhileOp>(op->getParentOp()))
    op->erase();
}

static void startMaximumAtZero(Operation *op) {
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (constant && matchPattern(op, m_NegInfFloat()))
    constant.setValueAttr(Builder(op).getZeroAttr(constant.getType()));
}

static void skipRoundingInCast(Operation *op) {
  auto widen = dyn_cast<arith::ExtFOp>(op);
  auto narrow =
      widen ? widen.getIn().getDefiningOp<arith::TruncFOp>() : nullptr;
  if (narrow && narrow.getIn().getType() == widen.getType())
    widen.replaceAllUsesWith(narrow.getIn());
}

ArrayRef<Fault> getFaults() {
  static constexpr std::array<Fault, 6> faults = {{
      {"dropped-tail", "vectors", dropTail},
      {"wrong-sign", "input", flipSignInRule},
      {"swapped-lanes", "vectors", swapShuffledLanes},
      {"lost-partials", "tiles", dropPartialResults},
      {"wrong-identity", "linalg", startMaximumAtZero},
      {"skipped-rounding", "linalg", skipRoundingInCast},
  }};
  return faults;
}

} // namespace mlir::scull::fuzz
