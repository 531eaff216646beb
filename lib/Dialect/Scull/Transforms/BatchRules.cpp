//===- BatchRules.cpp - The batched form of each primitive ----------------===//
//
// Also of the composite ops whose own derivatives must be kept.
//
//===----------------------------------------------------------------------===//

#include "Batcher.h"

#include "scull/Dialect/Scull/IR/Sliding.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using Values = Batcher::Values;
using Ints = SmallVector<int64_t>;

static Expr reshapeTo(Expr x, ArrayRef<int64_t> shape) {
  return x.getBuilder().make<ReshapeOp>(x.getType().clone(shape), x,
                                        ValueRange());
}

static Expr insertAxis(Expr x, int64_t axis) {
  return x.apply<ExpandDimsOp>(ArrayRef(axis));
}

static Ints shiftAxes(ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(
      axes, [](int64_t axis) { return axis < 0 ? axis : axis + 1; });
}

/// `shape` among ones, as it lies when it is placed at `axis` of `rank`.
static Ints padShape(ArrayRef<int64_t> shape, int64_t rank, int64_t axis) {
  Ints padded(rank, 1);
  llvm::copy(shape,
             padded.begin() + getPlacementStart(std::ssize(shape), rank, axis));
  return padded;
}

/// Makes one dimension of the batch and of `axis` of an example.
static Expr mergeInto(Expr batched, int64_t axis) {
  Ints shape(batched.getType().getShape().drop_front());
  shape[axis] *= batched.getType().getDimSize(0);
  return reshapeTo(moveAxis(batched, 0, axis), shape);
}

/// The reverse, for examples of `type`.
static Expr splitFrom(Expr merged, int64_t axis, RankedTensorType type,
                      int64_t size) {
  Ints shape(type.getShape());
  shape.insert(shape.begin() + axis, size);
  return moveAxis(reshapeTo(merged, shape), axis, 0);
}

Operation *Batcher::rebuild(Operation *op, ValueRange operands) {
  auto types = llvm::map_to_vector(op->getResults(), [&](Value old) -> Type {
    return getTensorType(old).clone(withBatch(getTensorType(old).getShape()));
  });
  return clone(b, op, types, operands);
}

Expr Batcher::align(Value old, int64_t rank, int64_t axis) {
  Ints shape = padShape(getTensorType(old).getShape(), rank, axis);
  if (isBatched(old))
    return reshapeTo(get(old), withBatch(shape));
  return axis == -1 ? get(old) : reshapeTo(get(old), shape);
}

Values Batcher::batchElementwise(Operation *op) {
  int64_t rank = getTensorType(op->getResult(0)).getRank();
  int64_t axis = op->hasTrait<Pointwise>() ? getPlacementAxis(op) : -1;
  Operation *batched = rebuild(
      op, llvm::map_to_vector(op->getOperands(), [&](Value old) -> Value {
        return align(old, rank, axis);
      }));
  if (axis != -1)
    batched->setAttr("axis", b.getI64IntegerAttr(-1));
  return batched->getResults();
}

Values Batcher::batchAlongAxes(Operation *op, ValueRange operands) {
  Operation *batched = rebuild(op, operands);
  for (StringRef name : {"axis", "axes"}) {
    Attribute axes = op->getAttr(name);
    if (auto one = dyn_cast_if_present<IntegerAttr>(axes))
      batched->setAttr(name, b.getI64IntegerAttr(shiftAxes(one.getInt())[0]));
    else if (axes)
      batched->setAttr(name,
                       b.getDenseI64ArrayAttr(shiftAxes(unpackAxes(axes))));
  }
  return batched->getResults();
}

/// The examples become more images, for one `filter`.
Values Batcher::batchImages(Operation *op, Value filter) {
  auto operands =
      llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &use) -> Value {
        return filter && use.getOperandNumber() == 1
                   ? get(filter)
                   : mergeInto(getBatched(use.get()), 0);
      });
  RankedTensorType type = getTensorType(op->getResult(0));
  Ints shape(type.getShape());
  shape[0] *= size;
  return {splitFrom(b(clone(b, op, type.clone(shape), operands)->getResult(0)),
                    0, type, size)};
}

/// The examples become more groups, each with its own filter.
Values Batcher::batchFilters(Operation *op, bool isChannelsLast) {
  int64_t groups = op->getAttrOfType<IntegerAttr>("groups").getInt() * size;
  if (groups < 1 || groups > kMaxExtent)
    return {};
  RankedTensorType type = getTensorType(op->getResult(0));
  int64_t channels = isChannelsLast ? type.getRank() - 1 : 1;
  auto operands =
      llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &use) -> Value {
        return mergeInto(getBatched(use.get()),
                         use.getOperandNumber() == 1 ? 0 : channels);
      });
  int64_t axis = isa<ConvFilterGradOp>(op) ? 0 : channels;
  Ints shape(type.getShape());
  shape[axis] *= size;
  Operation *grouped = clone(b, op, type.clone(shape), operands);
  grouped->setAttr("groups", b.getI64IntegerAttr(groups));
  return {splitFrom(b(grouped->getResult(0)), axis, type, size)};
}

Value Batcher::batchContraction(ContractOp op) {
  bool left = isBatched(op.getLhs()), right = isBatched(op.getRhs());
  auto shift = [](bool moves, ArrayRef<int64_t> axes) {
    return moves ? shiftAxes(axes) : Ints(axes);
  };
  Ints lhsBatch = shift(left, op.getLhsBatch()),
       rhsBatch = shift(right, op.getRhsBatch());
  // An operand's own batch is the first of its free dimensions.
  int64_t place = left ? std::ssize(lhsBatch)
                       : getTensorType(op.getLhs()).getRank() -
                             std::ssize(op.getLhsSummed());
  if (left && right) {
    lhsBatch.insert(lhsBatch.begin(), 0);
    rhsBatch.insert(rhsBatch.begin(), 0);
    place = 0;
  }
  return moveAxis(contract(get(op.getLhs()), get(op.getRhs()), lhsBatch,
                           rhsBatch, shift(left, op.getLhsSummed()),
                           shift(right, op.getRhsSummed())),
                  place, 0);
}

Value Batcher::batchSumTo(SumToOp op) {
  RankedTensorType type = op.getType();
  Ints kept = padShape(type.getShape(), getTensorType(op.getX()).getRank(),
                       op.getAxis());
  return reshapeTo(b.make<SumToOp>(type.clone(withBatch(kept)), get(op.getX()),
                                   ValueRange()),
                   withBatch(type.getShape()));
}

Value Batcher::batchGather(GatherOrZeroOp op) {
  int64_t axis = wrapAxis(op.getAxis(), getTensorType(op.getX()).getRank());
  Expr x = get(op.getX()), index = get(op.getIndex());
  if (!isBatched(op.getX()))
    return moveAxis(x.apply<GatherOrZeroOp>(moveAxis(index, 0, axis), axis),
                    axis, 0);
  return x.apply<GatherOrZeroOp>(
      isBatched(op.getIndex()) ? index : insertAxis(index, 0), axis + 1);
}

Value Batcher::batchScatter(ScatterOrDropOp op) {
  Expr x = getBatched(op.getX()), index = get(op.getIndex());
  if (!isBatched(op.getIndex()))
    index = insertAxis(index, 0);
  return batchAlongAxes(op, Values{x, index, getBatched(op.getUpdates())})[0];
}

Value Batcher::batchWindow(Operation *op, ValueRange tensors,
                           ValueRange offsets) {
  Values operands = getAllBatched(tensors);
  Values starts = {Size(0).toValue(b)};
  llvm::append_range(starts, getAll(offsets));
  Ints steps = {1};
  llvm::append_range(
      steps, op->getAttrOfType<DenseI64ArrayAttr>("steps").asArrayRef());
  if (isa<PlaceOp>(op))
    return b.make<PlaceOp>(operands[0], operands[1], starts, steps);
  RankedTensorType type = getTensorType(op->getResult(0));
  return b.make<WindowOp>(type.clone(withBatch(type.getShape())), operands[0],
                          starts, steps, ValueRange());
}

Value Batcher::batchCheck(CheckOp op) {
  Expr holds = getBatched(op.getHolds());
  if (!active.isNull())
    holds = choose(active, holds, holds.number(1));
  Values sizes = getAll(op.getSizes());
  return getBatched(op.getX()).apply<CheckOp>(holds, sizes, op.getMessage());
}

Values Batcher::applyRule(Operation *op) {
  // Only their decompositions can leave examples out of a check.
  if (!isa<CheckOp>(op) && mayCheckValues(op) && op->hasTrait<Elementwise>())
    return {};
  if (op->hasTrait<Pointwise>() || op->hasTrait<Elementwise>())
    return batchElementwise(op);
  auto one = [](Value value) { return Values{value}; };
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](UnrealizedConversionCastOp) -> Values {
        Values operands = getAll(op->getOperands());
        return clone(b, op, ValueRange(operands).getTypes(), operands)
            ->getResults();
      })
      .Case<ReshapeOp, SameShapeOp, StraightThroughOp, HuberLossOp>(
          [&](Operation *) -> Values {
            return rebuild(op, getAllBatched(op->getOperands()))->getResults();
          })
      .Case<ExpandDimsOp, ReduceSumOp, ReduceProdOp, ReduceMaxOp, ReduceMinOp,
            PrefixSumOp, SortIndicesOp, ProdOfOthersOp, SoftmaxOp, StdOp,
            VarianceOp, VectorNormOp>([&](Operation *) {
        return batchAlongAxes(op, Value(get(op->getOperand(0))));
      })
      .Case([&](StandardizeOp norm) {
        Values operands = {getBatched(norm.getX())};
        for (Value old : op->getOperands().drop_front())
          operands.push_back(align(old, getTensorType(norm.getX()).getRank()));
        return batchAlongAxes(op, operands);
      })
      .Case([&](TransposeOp transpose) {
        Ints perm = shiftAxes(transpose.getPerm());
        perm.insert(perm.begin(), 0);
        return one(get(transpose.getX()).apply<TransposeOp>(perm));
      })
      .Case([&](BroadcastToOp broadcast) {
        RankedTensorType type = broadcast.getType();
        return one(b.make<BroadcastToOp>(
            type.clone(withBatch(type.getShape())),
            align(broadcast.getX(), type.getRank(), broadcast.getAxis()),
            ValueRange()));
      })
      .Case([&](SumToOp sum) { return one(batchSumTo(sum)); })
      .Case([&](WindowOp window) {
        return one(batchWindow(op, window.getX(), window.getOffsets()));
      })
      .Case([&](PlaceOp place) {
        return one(batchWindow(op, op->getOperands().take_front(2),
                               place.getOffsets()));
      })
      .Case([&](CheckOp check) { return one(batchCheck(check)); })
      .Case([&](AfterChecksOp after) {
        return one(
            get(after.getX()).apply<AfterChecksOp>(get(after.getOther())));
      })
      .Case([&](GatherOrZeroOp gather) { return one(batchGather(gather)); })
      .Case([&](ScatterOrDropOp scatter) { return one(batchScatter(scatter)); })
      .Case([&](ContractOp product) { return one(batchContraction(product)); })
      .Case<ConvOp, ConvInputGradOp, ConvFilterGradOp>([&](auto conv) {
        return isBatched(conv.getFilter()) || isa<ConvFilterGradOp>(op)
                   ? batchFilters(op, Sliding::of(conv).isChannelsLast())
                   : batchImages(op, conv.getFilter());
      })
      .Case<ReduceWindowSumOp, ReduceWindowMaxOp, FindInWindowOp,
            SpreadWindowOp, PoolOp, InterpolateOp, InterpolateGradOp>(
          [&](Operation *) { return batchImages(op); })
      .Default(Values());
}
