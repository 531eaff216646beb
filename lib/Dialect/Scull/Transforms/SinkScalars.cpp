//===- SinkScalars.cpp - Kernels compute scalars that depend on data ------===//

#include "ForeignFlow.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/Transforms/Generate.h"

using namespace mlir;
using namespace mlir::scull;

/// Each user gets a copy of a scalar's ops. One that has more is stored.
constexpr int64_t kMostCopiedOps = 32;

namespace {
class Sinker {
public:
  void visit(Operation *op);
  void eraseUnused();

private:
  bool varies(Value value) const {
    return varying.contains(value.getDefiningOp());
  }
  bool usesVarying(Operation *op) const {
    return llvm::any_of(op->getOperands(),
                        [&](Value operand) { return varies(operand); });
  }
  /// Builds a tensor of rank 0 before `user`.
  Value buildBox(Operation *user, Value scalar);
  void sinkInto(Block &body);
  void addVarying(Operation *op);

  /// In the order of the program, each with how many ops it takes.
  llvm::MapVector<Operation *, int64_t> varying;
};
} // namespace

void Sinker::sinkInto(Block &body) {
  SetVector<Operation *> needed;
  auto addOperands = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (varies(operand))
        needed.insert(operand.getDefiningOp());
  };
  body.walk(addOperands);
  for (size_t next = 0; next < needed.size(); ++next)
    addOperands(needed[next]);
  auto b = OpBuilder::atBlockBegin(&body);
  IRMapping clones;
  for (Operation *op : topologicalSort(needed))
    op->replaceUsesWithIf(b.clone(*op, clones)->getResults(),
                          [&](OpOperand &use) {
                            return body.getParent()->isAncestor(
                                use.getOwner()->getParentRegion());
                          });
}

Value Sinker::buildBox(Operation *user, Value scalar) {
  if (auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
      extract && extract.getIndices().empty())
    return extract.getTensor();
  ImplicitLocOpBuilder b(user->getLoc(), user);
  tensor::GenerateOp boxed = replaceByGenerate(tensor::FromElementsOp::create(
      b, RankedTensorType::get({}, scalar.getType()), scalar));
  sinkInto(boxed.getBody().front());
  return boxed;
}

void Sinker::addVarying(Operation *op) {
  int64_t count = 1;
  for (Value operand : op->getOperands())
    count += varying.lookup(operand.getDefiningOp());
  varying[op] = std::min(count, kMostCopiedOps);
  Value scalar = op->getResult(0);
  if (count <= kMostCopiedOps || isa<tensor::ExtractOp>(op) ||
      !llvm::is_contained({1U, 32U, 64U},
                          scalar.getType().isIndex()
                              ? 0
                              : scalar.getType().getIntOrFloatBitWidth()))
    return;
  auto uses = llvm::to_vector(llvm::make_pointer_range(scalar.getUses()));
  Operation *next = op->getNextNode();
  ImplicitLocOpBuilder b(op->getLoc(), next);
  auto stored =
      tensor::ExtractOp::create(b, buildBox(next, scalar), ValueRange());
  varying[stored] = 1;
  for (OpOperand *use : uses)
    use->set(stored);
}

void Sinker::visit(Operation *op) {
  if (isa<tensor::ExtractOp>(op) ||
      (usesVarying(op) && op->getNumResults() > 0 && !op->getNumRegions() &&
       llvm::all_of(op->getResultTypes(),
                    std::mem_fn(&Type::isIntOrIndexOrFloat))))
    return addVarying(op);
  ImplicitLocOpBuilder b(getNamedLocation(op), op);
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && usesVarying(op) && !getDecidingMask(op))
    branch.getConditionMutable().assign(tensor::ExtractOp::create(
        b, buildBox(op, branch.getCondition()), ValueRange()));
  if (isFlowOp(op))
    return;
  if (auto choice = dyn_cast<arith::SelectOp>(op); choice && usesVarying(op)) {
    auto mask = tensor::SplatOp::create(
        b, choice.getCondition(),
        tensor::getMixedSizes(b, b.getLoc(), choice.getTrueValue()));
    choice.getConditionMutable().assign(mask);
    op = replaceByGenerate(mask);
  } else if (isa<cf::AssertOp>(op) && usesVarying(op)) {
    b.setInsertionPointAfter(op);
    op = tensor::GenerateOp::create(
        b, RankedTensorType::get({}, b.getI1Type()), ValueRange(),
        [&](OpBuilder &body, Location loc, ValueRange) {
          op->moveBefore(tensor::YieldOp::create(body, loc, op->getOperand(0)));
        });
  } else if (isa<linalg::GenericOp>(op)) {
    for (OpOperand &operand : op->getOpOperands())
      if (varies(operand.get()))
        operand.set(buildBox(op, operand.get()));
  } else if (usesVarying(op)) {
    Operation *previous = op->getPrevNode();
    Block *block = op->getBlock();
    if (Operation *generate = replaceByGenerate(op)) {
      // What it has built may depend on data too.
      for (Operation *next = previous ? previous->getNextNode()
                                      : &block->front();
           next != generate;)
        visit(std::exchange(next, next->getNextNode()));
      op = generate;
    }
  }
  for (Region &region : op->getRegions())
    if (region.hasOneBlock() && !varying.empty())
      sinkInto(region.front());
}

void Sinker::eraseUnused() {
  for (Operation *op : llvm::make_first_range(llvm::reverse(varying)))
    if (op->use_empty())
      op->erase();
}

void scull::sinkScalars(Block &body) {
  Sinker sinker;
  walkFlow(body, [&](Operation *op) { sinker.visit(op); });
  sinker.eraseUnused();
}
