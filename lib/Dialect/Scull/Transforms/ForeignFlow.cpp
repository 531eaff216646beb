//===- ForeignFlow.cpp - The loops of other compilers ---------------------===//

#include "ForeignFlow.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Flow.h"

using namespace mlir;
using namespace mlir::scull;

static bool isScalar(Type type) { return type.isIntOrIndexOrFloat(); }

static bool isStructured(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

static bool isForeign(Operation *op) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return !extract.getIndices().empty() ||
           !(extract.getType().isInteger(1) || extract.getType().isInteger(64));
  if (isa<scf::YieldOp>(op) || isStructured(op))
    return llvm::any_of(isStructured(op) ? TypeRange(op->getResults())
                                         : TypeRange(op->getOperands()),
                        isScalar);
  return isa_and_nonnull<affine::AffineDialect, cf::ControlFlowDialect,
                         linalg::LinalgDialect, math::MathDialect,
                         tensor::TensorDialect>(op->getDialect()) &&
         !isa<tensor::CastOp, tensor::FromElementsOp>(op);
}

bool scull::hasForeignOps(Block &body) {
  return body
      .walk<WalkOrder::PreOrder>([](Operation *op) {
        return isForeign(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Gives the outermost loop.
static Operation *replaceForall(scf::ForallOp op) {
  ImplicitLocOpBuilder b(getNamedLocation(op), op);
  auto step = [&](OpBuilder &body, Location, ValueRange counters,
                  ValueRange carried) {
    IRMapping values;
    values.map(op.getInductionVars(), counters);
    values.map(op.getRegionIterArgs(), carried);
    for (Operation &inner : op.getBody()->without_terminator())
      body.clone(inner, values);
    for (auto part :
         op.getTerminator().getOps<tensor::ParallelInsertSliceOp>()) {
      auto copy =
          cast<tensor::ParallelInsertSliceOp>(body.clone(*part, values));
      values.map(part.getDest(),
                 tensor::InsertSliceOp::create(
                     body, part.getLoc(), copy.getSource(), copy.getDest(),
                     copy.getMixedOffsets(), copy.getMixedSizes(),
                     copy.getMixedStrides()));
      copy.erase();
    }
    scf::ValueVector next;
    for (Value output : op.getRegionIterArgs())
      next.push_back(values.lookup(output));
    return next;
  };
  SmallVector<Value> firsts = op.getLowerBound(b), ends = op.getUpperBound(b);
  scf::LoopNest nest = scf::buildLoopNest(b, b.getLoc(), firsts, ends,
                                          op.getStep(b), op.getOutputs(), step);
  op.replaceAllUsesWith(nest.results);
  op.erase();
  return nest.loops.front();
}

/// The value of `size` in the step of `loop` that has the given counter.
static std::optional<int64_t> evaluate(affine::AffineMinOp size,
                                       scf::ForOp loop, int64_t counter) {
  AffineMap map = size.getMap();
  SmallVector<Value> operands(size.getOperands());
  affine::fullyComposeAffineMapAndOperands(&map, &operands);
  bool isLinear = true;
  map.walkExprs([&](AffineExpr term) {
    isLinear &= !isa<AffineBinaryOpExpr>(term) ||
                term.getKind() == AffineExprKind::Add ||
                term.getKind() == AffineExprKind::Mul;
  });
  if (!isLinear ||
      !llvm::all_of(map.getResults(), std::mem_fn(&AffineExpr::isPureAffine)) ||
      operands != SmallVector<Value>{loop.getInductionVar()})
    return std::nullopt;
  SmallVector<int64_t> terms;
  map.partialConstantFold(Builder(loop).getIndexAttr(counter), &terms);
  return terms.empty() ? std::nullopt
                       : std::optional(*llvm::min_element(terms));
}

static void replaceByConstant(Operation *op, int64_t value) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(arith::ConstantIndexOp::create(b, value));
  op->erase();
}

static void peelLastTile(scf::ForOp loop) {
  auto first = getConstantIntValue(loop.getLowerBound()),
       end = getConstantIntValue(loop.getUpperBound()),
       step = getConstantIntValue(loop.getStep());
  if (!first || !end || !step || *step < 1 || *end <= *first)
    return;
  int64_t last = *first + (*end - *first - 1) / *step * *step;
  struct Tile {
    Operation *size;
    int64_t full, last;
  };
  SmallVector<Tile> tiles;
  loop.walk([&](affine::AffineMinOp size) {
    // A minimum of linear terms is constant between two steps at which its
    // constant term is the least.
    std::optional<int64_t> full = evaluate(size, loop, *first);
    if (full &&
        (last == *first ||
         (full == evaluate(size, loop, last - *step) &&
          llvm::any_of(size.getMap().getResults(),
                       [&](AffineExpr term) { return term == *full; }))))
      tiles.push_back({size, *full, *evaluate(size, loop, last)});
  });
  if (tiles.empty())
    return;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value counter = arith::ConstantIndexOp::create(b, last);
  loop.setUpperBound(counter);
  auto uses = llvm::to_vector(llvm::make_pointer_range(loop->getUses()));
  b.setInsertionPointAfter(loop);
  IRMapping values;
  values.map(loop.getInductionVar(), counter);
  values.map(loop.getRegionIterArgs(), loop.getResults());
  for (Operation &inner : loop.getBody()->without_terminator())
    b.clone(inner, values);
  for (OpOperand *use : uses)
    use->set(values.lookupOrDefault(
        loop.getYieldedValues()[cast<OpResult>(use->get()).getResultNumber()]));
  for (Tile tile : tiles) {
    replaceByConstant(values.lookup(tile.size), tile.last);
    replaceByConstant(tile.size, tile.full);
  }
}

/// Tensors hold no index.
static RankedTensorType getBoxType(Type scalar) {
  return RankedTensorType::get(
      {},
      scalar.isIndex() ? IntegerType::get(scalar.getContext(), 64) : scalar);
}

static void box(OpOperand &use) {
  Value scalar = use.get();
  if (!isScalar(scalar.getType()))
    return;
  ImplicitLocOpBuilder b(use.getOwner()->getLoc(), use.getOwner());
  if (scalar.getType().isIndex())
    scalar = arith::IndexCastOp::create(b, b.getI64Type(), scalar);
  use.set(
      tensor::FromElementsOp::create(b, getBoxType(scalar.getType()), scalar));
}

static void unbox(Value value) {
  Type type = value.getType();
  if (!isScalar(type))
    return;
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  value.setType(getBoxType(type));
  Value scalar = tensor::ExtractOp::create(b, value, ValueRange());
  if (type.isIndex())
    scalar = arith::IndexCastOp::create(b, type, scalar);
  for (OpOperand *use : uses)
    use->set(scalar);
}

static void boxCarriedScalars(Operation *op) {
  bool isCounted = isa<scf::ForOp>(op);
  size_t controls = isCounted ? 3 : isa<scf::IfOp>(op);
  llvm::for_each(op->getOpOperands().drop_front(controls), box);
  llvm::for_each(op->getResults(), unbox);
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      llvm::for_each(block.getArguments().drop_front(isCounted), unbox);
      Operation *end = block.getTerminator();
      llvm::for_each(
          end->getOpOperands().drop_front(isa<scf::ConditionOp>(end)), box);
    }
}

void scull::prepareForeignFlow(Block &body) {
  for (Operation *op = &body.front(); op; op = op->getNextNode()) {
    if (auto parallel = dyn_cast<scf::ForallOp>(op);
        parallel && parallel.getRank() > 0)
      op = replaceForall(parallel);
    if (auto loop = dyn_cast<scf::ForOp>(op))
      peelLastTile(loop);
    if (isStructured(op))
      boxCarriedScalars(op);
    else if (!isFlowOp(op))
      continue;
    for (Region &region : op->getRegions())
      llvm::for_each(region, prepareForeignFlow);
  }
}
