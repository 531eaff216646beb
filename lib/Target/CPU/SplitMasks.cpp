//===- SplitMasks.cpp - Keep each mask within one register ----------------===//

#include "scull/Target/CPU/Passes.h"

#include "Shuffles.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/DeadOps.h"
#include "scull/Target/CPU/Hardware.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUSPLITMASKSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;

static bool isMask(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector && vector.getRank() == 1 &&
         vector.getElementType().isInteger(1);
}

namespace {
class MaskSplitter {
public:
  explicit MaskSplitter(const Hardware &target) : target(target) {}
  void visit(Operation *op);

private:
  int64_t chooseLanes(Operation *op) const;
  Value getPart(ImplicitLocOpBuilder &b, Value whole, int64_t first,
                int64_t lanes) const;

  const Hardware &target;
  /// What each value that was split is the concatenation of.
  DenseMap<Value, SmallVector<Value>> parts;
};
} // namespace

int64_t MaskSplitter::chooseLanes(Operation *op) const {
  for (Value operand : op->getOperands())
    if (auto found = parts.find(operand);
        found != parts.end() && isMask(operand.getType()))
      return getLength(found->second.front());
  int64_t bytes = sizeof(float);
  for (Type type : op->getOperandTypes())
    bytes = std::max(bytes, getElementBytes(type));
  return target.vectorBytes / bytes;
}

Value MaskSplitter::getPart(ImplicitLocOpBuilder &b, Value whole, int64_t first,
                            int64_t lanes) const {
  auto type = dyn_cast<VectorType>(whole.getType());
  if (!type)
    return whole;
  if (auto found = parts.find(whole);
      found != parts.end() && getLength(found->second.front()) == lanes)
    return found->second[first / lanes];
  if (auto splat = whole.getDefiningOp<vector::BroadcastOp>();
      splat && !isa<VectorType>(splat.getSourceType()))
    return vector::BroadcastOp::create(
        b, VectorType::get({lanes}, type.getElementType()), splat.getSource());
  return shuffle(b, whole, whole, lanes, [&](int64_t i) { return first + i; });
}

void MaskSplitter::visit(Operation *op) {
  if (!OpTrait::hasElementwiseMappableTraits(op) || op->getNumResults() != 1 ||
      llvm::none_of(
          llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
          isMask))
    return;
  auto type = cast<VectorType>(op->getResult(0).getType());
  int64_t lanes = chooseLanes(op), length = type.getNumElements();
  if (length <= lanes || length % lanes != 0)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  SmallVector<Value> results;
  for (int64_t first = 0; first < length; first += lanes) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value whole) {
      return getPart(b, whole, first, lanes);
    });
    results.push_back(
        clone(b, op, VectorType::get({lanes}, type.getElementType()), operands)
            ->getResult(0));
  }
  Value whole = concatenate(b, results);
  parts[whole] = std::move(results);
  op->getResult(0).replaceAllUsesWith(whole);
  op->erase();
}

namespace {
struct SplitMasksPass
    : scull::impl::ScullCPUSplitMasksPassBase<SplitMasksPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation()->getLoc());
    if (failed(target))
      return signalPassFailure();
    MaskSplitter splitter(*target);
    getOperation()->walk([&](Operation *op) { splitter.visit(op); });
    getOperation()->walk([](Block *block) { eraseDeadOps(*block); });
  }
};
} // namespace
