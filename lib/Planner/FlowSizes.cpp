//===- FlowSizes.cpp - All sizes, before any branch or loop ---------------===//

#include "FlowSizes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/DeadOps.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

bool plan::isScalarOp(Operation *op) {
  return isa<tensor::DimOp>(op) ||
         (op->getNumResults() > 0 && op->getNumRegions() == 0 &&
          isMemoryEffectFree(op) &&
          llvm::none_of(
              llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
              llvm::IsaPred<ShapedType>));
}

bool plan::isStoredConstant(Operation *op) {
  auto constant = dyn_cast<arith::ConstantOp>(op);
  auto elements =
      constant ? dyn_cast<DenseElementsAttr>(constant.getValue()) : nullptr;
  return elements && !elements.isSplat();
}

/// A branch may have been all that kept a divisor from being 0.
static void guardDivision(ImplicitLocOpBuilder &b, Operation *op) {
  if (!isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
           arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
    return;
  Value divisor = op->getOperand(1);
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        b, b.getIntegerAttr(divisor.getType(), value));
  };
  Value isZero = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                               divisor, number(0));
  op->setOperand(1,
                 b.createOrFold<arith::SelectOp>(isZero, number(1), divisor));
}

LogicalResult plan::gatherSizes(func::FuncOp function) {
  Block &body = function.front(), prologue;
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  b.setInsertionPointToEnd(&prologue);
  walkFlow(body, [&](Operation *op) {
    b.setLoc(op->getLoc());
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      std::optional<int64_t> index = dim.getConstantIndex();
      if (index && *index >= 0 &&
          *index < getTensorType(dim.getSource()).getRank()) {
        dim.replaceAllUsesWith(
            traceSizes(b, dim.getSource())[*index].toValue(b));
        return dim.erase();
      }
    }
    if (!isScalarOp(op) && !isStoredConstant(op))
      return;
    if (op->getBlock() != &body)
      guardDivision(b, op);
    op->moveBefore(&prologue, prologue.end());
  });
  eraseDeadOps(prologue);
  auto isEarly = [&](Value value) {
    return value.getParentBlock() ==
           (isa<BlockArgument>(value) ? &body : &prologue);
  };
  auto late = llvm::find_if(prologue, [&](Operation &op) {
    return !llvm::all_of(op.getOperands(), isEarly);
  });
  Operation *unknown = late == prologue.end() ? nullptr : &*late;
  body.getOperations().splice(body.begin(), prologue.getOperations());
  if (unknown)
    return unknown->emitOpError("must follow from the arguments' shapes, in a "
                                "function with control flow");
  // Tensors stay apart, since a phase may write to an empty one.
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> seen;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isScalarOp(&op))
      continue;
    auto &similar = seen[OperationEquivalence::computeHash(
        &op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations)];
    Operation **equal = llvm::find_if(similar, [&](Operation *other) {
      return OperationEquivalence::isEquivalentTo(
          other, &op, OperationEquivalence::exactValueMatch, nullptr,
          OperationEquivalence::IgnoreLocations);
    });
    if (equal == similar.end()) {
      similar.push_back(&op);
      continue;
    }
    op.replaceAllUsesWith(*equal);
    op.erase();
  }
  return success();
}

static void requireSame(ImplicitLocOpBuilder &b, ArrayRef<Size> sizes,
                        Value other, const Twine &message) {
  for (auto [size, actual] : llvm::zip_equal(sizes, traceSizes(b, other)))
    requireEqual(b, size, actual, message);
}

static void requireCarried(ImplicitLocOpBuilder &b, Operation *op,
                           ValueRange inits, Block &step) {
  for (auto [index, init] : llvm::enumerate(inits)) {
    std::string message = "carried value " + std::to_string(index) +
                          " starts with a size of {}, and must not get one "
                          "of {}";
    SmallVector<Size> sizes = traceSizes(b, init);
    requireSame(b, sizes, step.getArgument(index), message);
    requireSame(b, sizes, op->getResult(index), message);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(&step.back());
    requireSame(b, sizes, step.back().getOperand(index), message);
  }
}

static void requireLoop(ImplicitLocOpBuilder &b, LoopOp op) {
  Block &step = op.getRegion().front();
  Size steps(b, op.getSteps());
  requireAtMost(b, 0, steps, "steps must be at least {}, but is {}");
  requireCarried(b, op, op.getInits(), step);
  auto requireRows = [&](Value all, Value row) {
    SmallVector<Size> sizes = traceSizes(b, all);
    requireEqual(b, steps, sizes.front(),
                 "takes {} steps, but a tensor has {} rows for them");
    requireSame(b, ArrayRef(sizes).drop_front(), row,
                "has rows with a size of {}, where its body has {}");
  };
  size_t numCarried = op.getInits().size();
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    requireRows(input, step.getArgument(numCarried + index));
  for (size_t index : llvm::seq<size_t>(numCarried, op.getNumResults()))
    requireRows(op.getResult(index), step.back().getOperand(index));
}

void plan::requireFlowSizes(Block &body) {
  walkFlow(body, [](Operation *op) {
    if (!isFlowOp(op))
      return;
    ImplicitLocOpBuilder b(getNamedLocation(op), op);
    if (auto loop = dyn_cast<LoopOp>(op))
      requireLoop(b, loop);
    else if (auto repeat = dyn_cast<scf::WhileOp>(op))
      requireCarried(b, op, repeat.getInits(), *repeat.getAfterBody());
    for (OpResult result : op->getResults()) {
      SmallVector<Size> sizes = traceSizes(b, result);
      // The rules of a region that does not run are not checked.
      requireShape(b, sizes);
      if (auto branch = dyn_cast<scf::IfOp>(op))
        requireSame(b, sizes,
                    branch.elseYield().getOperand(result.getResultNumber()),
                    "result " + Twine(result.getResultNumber()) +
                        " has a size of {} in one branch and {} in the other, "
                        "but they must be equal");
    }
  });
}
