//===- Phase.cpp - Reading the linalg ops of a plan -----------------------===//

#include "scull/Dialect/Plan/IR/Phase.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

ArrayRef<int64_t> plan::getPhaseDims(linalg::GenericOp phase) {
  auto dims = phase->getAttrOfType<DenseI64ArrayAttr>(kPhaseDimsAttr);
  return dims ? dims.asArrayRef() : ArrayRef<int64_t>();
}

bool plan::isMathFunction(Operation &op) {
  return isa<math::MathDialect>(op.getDialect()) &&
         !isa<math::AbsFOp, math::AbsIOp, math::CopySignOp,
              math::CountLeadingZerosOp, math::CountTrailingZerosOp,
              math::CtPopOp, math::FloorOp, math::FmaOp, math::SqrtOp>(op);
}

bool plan::hasPlainIndexing(linalg::GenericOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return map.dropZeroResults().isProjectedPermutation();
  });
}

std::optional<Combiner> plan::getCombiner(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Combiner>>(op)
      .Case([](arith::AddFOp) { return Combiner::addf; })
      .Case([](arith::AddIOp) { return Combiner::addi; })
      .Case([](arith::MulFOp) { return Combiner::mulf; })
      .Case([](arith::MulIOp) { return Combiner::muli; })
      .Case([](arith::MaximumFOp) { return Combiner::maximumf; })
      .Case([](arith::MinimumFOp) { return Combiner::minimumf; })
      .Case([](arith::MaxNumFOp) { return Combiner::maxnumf; })
      .Case([](arith::MinNumFOp) { return Combiner::minnumf; })
      .Case([](arith::MaxSIOp) { return Combiner::maxs; })
      .Case([](arith::MinSIOp) { return Combiner::mins; })
      .Case([](arith::MaxUIOp) { return Combiner::maxu; })
      .Case([](arith::MinUIOp) { return Combiner::minu; })
      .Case([](arith::AndIOp) { return Combiner::andi; })
      .Case([](arith::OrIOp) { return Combiner::ori; })
      .Default(std::nullopt);
}

FailureOr<Update> plan::matchUpdate(linalg::GenericOp op, unsigned output) {
  Value yielded = op.getBody()->getTerminator()->getOperand(output);
  Value old = op.getRegionOutputArgs()[output];
  if (old.use_empty())
    return Update{yielded, Combiner::assign};
  Operation *user = *old.user_begin();
  std::optional<Combiner> combiner = getCombiner(user);
  if (!old.hasOneUse() || !combiner || user->getResult(0) != yielded ||
      !yielded.hasOneUse())
    return failure();
  return Update{user->getOperand(user->getOperand(0) == old ? 1 : 0),
                *combiner};
}

bool plan::isAccumulation(Operation &op) {
  auto phase = cast<linalg::GenericOp>(op.getParentOp());
  return llvm::any_of(op.getOperands(), [&](Value operand) {
    return llvm::is_contained(phase.getRegionOutputArgs(), operand);
  });
}

SmallVector<Size> plan::getLoopSizes(ImplicitLocOpBuilder &builder,
                                     linalg::GenericOp op) {
  SmallVector<std::optional<Size>> found(op.getNumLoops());
  for (bool wantStatic : {true, false}) {
    for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
      ArrayRef<int64_t> shape = op.getShape(&operand);
      AffineMap map = op.getMatchingIndexingMap(&operand);
      for (auto [dim, index] : llvm::enumerate(map.getResults())) {
        auto loop = dyn_cast<AffineDimExpr>(index);
        if (!loop || found[loop.getPosition()] ||
            ShapedType::isStatic(shape[dim]) != wantStatic)
          continue;
        found[loop.getPosition()] =
            wantStatic ? shape[dim] : getSizes(builder, operand.get())[dim];
      }
    }
  }
  return llvm::map_to_vector(
      found, [](std::optional<Size> size) { return size.value_or(1); });
}
