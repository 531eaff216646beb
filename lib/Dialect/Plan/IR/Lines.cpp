//===- Lines.cpp - Gathers, scatters, scans and sorts ---------------------===//

#include "scull/Dialect/Plan/IR/Lines.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "scull/Dialect/Plan/IR/Weights.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

Lines Lines::of(ImplicitLocOpBuilder &builder, Operation *op) {
  return {Size(builder, op->getOperand(0)), Size(builder, op->getOperand(1)),
          Size(builder, op->getOperand(2))};
}

MutableArrayRef<OpOperand> plan::getLineInputs(Operation *op) {
  return op->getOpOperands().drop_back().drop_while(
      [](OpOperand &operand) { return operand.get().getType().isIndex(); });
}

/// Whether `use` is the last one of its tensor, and of every view of that.
static bool isLastUse(OpOperand &use) {
  Operation *reader = use.getOwner();
  for (SmallVector<Value> aliases = {use.get()}; !aliases.empty();) {
    for (OpOperand &other : aliases.pop_back_val().getUses()) {
      Operation *user = other.getOwner();
      // Bufferisation leaves a region's terminator behind.
      Operation *beside = reader->getBlock()->findAncestorOpInBlock(*user);
      if (isa<ViewOp, tensor::CastOp>(user))
        aliases.push_back(user->getResult(0));
      else if (&other != &use && !isa<tensor::DimOp>(user) &&
               (!beside || !beside->isBeforeInBlock(reader)))
        return false;
    }
  }
  return true;
}

Value plan::getUpdatedInPlace(Value result) {
  auto scatter = result.getDefiningOp<ScatterOp>();
  if (!scatter)
    return {};
  Operation *producer = scatter.getX().getDefiningOp();
  bool isOwned = (isa_and_nonnull<SweepOp>(producer) || isLineOp(producer)) &&
                 producer->getBlock() == scatter->getBlock() &&
                 !isFixed(scatter.getX());
  return isOwned && isLastUse(scatter.getXMutable()) ? scatter.getX() : Value();
}

bool plan::isCarriedInPlace(BlockArgument carried) {
  Value next = carried.getOwner()->back().getOperand(carried.getArgNumber());
  if (auto view = next.getDefiningOp<ViewOp>(); view && view.getReshape())
    next = view.getSource();
  while (Value earlier = getUpdatedInPlace(next))
    next = earlier;
  auto first = next.getDefiningOp<ScatterOp>();
  return first && first.getX() == carried && isLastUse(first.getXMutable());
}

//===----------------------------------------------------------------------===//
// Effects and verifiers
//===----------------------------------------------------------------------===//

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static void getLineEffects(Operation *op, Effects &effects) {
  OpOperand &output = op->getOpOperands().back();
  if (!isa<MemRefType>(output.get().getType()))
    return;
  for (OpOperand &input : getLineInputs(op))
    effects.emplace_back(MemoryEffects::Read::get(), &input);
  effects.emplace_back(MemoryEffects::Write::get(), &output);
}

void ScatterOp::getEffects(Effects &effects) { getLineEffects(*this, effects); }
void ScanOp::getEffects(Effects &effects) { getLineEffects(*this, effects); }
void SortOp::getEffects(Effects &effects) { getLineEffects(*this, effects); }

/// Checks that `operand` holds `element`s, and as many as the product of those
/// `sizes` that are not null.
static LogicalResult verifyOperand(Operation *op, StringRef name, Value operand,
                                   Type element, ArrayRef<Value> sizes) {
  auto type = cast<ShapedType>(operand.getType());
  if (type.getElementType() != element)
    return op->emitOpError() << name << " must have elements of " << element;
  int64_t count = 1;
  for (Value size : sizes) {
    std::optional<int64_t> known = size ? getConstantIntValue(size) : 1;
    if (!known || !type.hasStaticShape())
      return success();
    if (*known < 0 || llvm::MulOverflow(count, *known, count))
      return op->emitOpError("has sizes that no tensor can have");
  }
  if (count == type.getNumElements())
    return success();
  return op->emitOpError() << name << " must have " << count
                           << " elements, but has " << type.getNumElements();
}

static LogicalResult verifyIndices(Operation *op, Value index) {
  Type type = getElementTypeOrSelf(index);
  if (type.isSignlessInteger(32) || type.isSignlessInteger(64))
    return success();
  return op->emitOpError("index must have elements of i32 or i64");
}

LogicalResult GatherOp::verify() {
  int64_t rank = getX().getType().getRank();
  if (getAxis() >= static_cast<uint64_t>(rank) ||
      getType().getRank() < rank - 1 ||
      getType().getRank() != getIndex().getType().getRank() ||
      getType().getElementType() != getX().getType().getElementType())
    return emitOpError("needs an axis of x, and a result that has the elements "
                       "of x, its other dimensions and the rank of index");
  return verifyIndices(*this, getIndex());
}

LogicalResult ScatterOp::verify() {
  Type type = getElementTypeOrSelf(getX());
  Value outer = getOuter(), inner = getInner();
  bool takesFloats = llvm::is_contained(
      {Combiner::addf, Combiner::maximumf, Combiner::minimumf}, getCombiner());
  bool takesIntegers =
      llvm::is_contained({Combiner::addi, Combiner::maxs, Combiner::mins,
                          Combiner::maxu, Combiner::minu},
                         getCombiner());
  if (getCombiner() != Combiner::assign &&
      !(type.isInteger() ? takesIntegers : takesFloats))
    return emitOpError("must assign, or add or take an extremum of ") << type;
  return success(
      succeeded(verifyIndices(*this, getIndex())) &&
      succeeded(verifyOperand(*this, "x", getX(), type,
                              {outer, getLength(), inner})) &&
      succeeded(verifyOperand(*this, "index", getIndex(),
                              getElementTypeOrSelf(getIndex()),
                              {getSharedOuter() ? Value() : outer, getCount(),
                               getSharedInner() ? Value() : inner})) &&
      succeeded(verifyOperand(*this, "updates", getUpdates(), type,
                              {outer, getCount(), inner})) &&
      succeeded(verifyOperand(*this, "output", getOutput(), type,
                              {outer, getLength(), inner})));
}

LogicalResult ScanOp::verify() {
  Type type = getElementTypeOrSelf(getX());
  std::array<Value, 3> sizes = {getOuter(), getLength(), getInner()};
  return success(
      succeeded(verifyOperand(*this, "x", getX(), type, sizes)) &&
      succeeded(verifyOperand(*this, "output", getOutput(), type, sizes)));
}

LogicalResult SortOp::verify() {
  return success(
      succeeded(verifyOperand(*this, "x", getX(), getElementTypeOrSelf(getX()),
                              {getOuter(), getLength(), getInner()})) &&
      succeeded(verifyOperand(*this, "output", getOutput(),
                              IntegerType::get(getContext(), 64),
                              {getOuter(), getCount(), getInner()})));
}
