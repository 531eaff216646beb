//===- ScullToLinalg.cpp - Convert primitives to linalg on tensors --------===//

#include "scull/Conversion/Passes.h"

#include "Flow.h"
#include "Images.h"
#include "Indexing.h"
#include "Products.h"
#include "Scalars.h"
#include "Signs.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLTOLINALGPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// Converts the ops of one function in order. Every converted tensor has its
/// compute type, without a sign.
class Converter {
public:
  explicit Converter(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()) {}

  LogicalResult run();

private:
  Value convert(Operation *op);
  Value convertPointwise(Operation *op);
  Value convertConstant(ConstantOp op);
  Value convertFromIndex(FromIndexOp op);
  Value convertTranspose(TransposeOp op);
  Value convertReshape(ReshapeOp op);
  Value convertBroadcast(BroadcastToOp op);
  Value convertSumTo(SumToOp op);
  Value convertExpandDims(ExpandDimsOp op);
  Value convertSameShape(SameShapeOp op);
  Value convertCheck(CheckOp op);
  Value convertIota(IotaOp op);
  Value convertWindow(WindowOp op);
  Value convertPlace(PlaceOp op);
  bool isEmptyWindow(ArrayRef<Size> sizes, Value whole);
  /// Checks the sizes that `type` states and `value` leaves open, and adopts
  /// them.
  Value adoptSizes(Value value, RankedTensorType type);
  SmallVector<OpFoldResult> getOffsets(ValueRange offsets) {
    return getAsOpFoldResult(llvm::map_to_vector(
        offsets, [&](Value offset) { return get(offset); }));
  }
  template <typename Op>
  Value convertReduction(Op op, Combiner floats, Combiner integers);

  /// The converted form of `value`.
  Value get(Value value);
  /// `converted` with the type that an op of another dialect expects.
  Value restore(Value converted, Type type);
  Value castElements(Value tensor, Type elementType);
  /// The sizes that a Sized op gives its result.
  template <typename Op>
  SmallVector<Size> getResultSizes(Op op);
  /// Indexes a tensor of `sizes` that is placed at `axis` of `rank` loops.
  AffineMap getPlacementMap(ArrayRef<Size> sizes, int64_t rank, int64_t axis);
  AffineMap getIdentityMap(size_t rank) {
    return b.getMultiDimIdentityMap(rank);
  }

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  IRMapping converted;
  Images images{b, [this](Value value) { return get(value); }};
};
} // namespace

static Type getResultElement(Operation *op) {
  return getSignless(getComputeType(getElementTypeOrSelf(op->getResult(0))));
}

Value Converter::castElements(Value tensor, Type elementType) {
  if (getElementTypeOrSelf(tensor) == elementType)
    return tensor;
  // It lasts only until the signs are dropped.
  if (getSignless(getElementTypeOrSelf(tensor)) == getSignless(elementType))
    return tensor::BitcastOp::create(
        b, getTensorType(tensor).clone(elementType), tensor);
  return buildMap(b, tensor, elementType,
                  [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                    return buildScalarCast(body, elements[0], elementType);
                  });
}

Value Converter::get(Value value) {
  if (Value known = converted.lookupOrNull(value))
    return known;
  // Later users may lie outside this region.
  OpBuilder::InsertionGuard guard(b);
  if (value.getParentBlock() != b.getInsertionBlock())
    b.setInsertionPointAfterValue(value);
  converted.map(value, castElements(value, getSignless(getComputeType(
                                               getElementTypeOrSelf(value)))));
  return converted.lookup(value);
}

Value Converter::restore(Value value, Type type) {
  value = castElements(value, getElementTypeOrSelf(type));
  if (value.getType() == type)
    return value;
  return tensor::CastOp::create(b, type, value);
}

template <typename Op>
SmallVector<Size> Converter::getResultSizes(Op op) {
  SmallVector<Value> dynamic =
      llvm::map_to_vector(op.getSizes(), [&](Value size) { return get(size); });
  SmallVector<Size> sizes =
      toSizes(b, getMixedValues(op.getType().getShape(), dynamic, b));
  requireShape(b, sizes);
  return sizes;
}

AffineMap Converter::getPlacementMap(ArrayRef<Size> sizes, int64_t rank,
                                     int64_t axis) {
  int64_t loop = getPlacementStart(std::ssize(sizes), rank, axis);
  SmallVector<AffineExpr> indices;
  for (Size size : sizes) {
    if (loop >= rank)
      requireEqual(b, size, 1, "a size that hangs over the end is {}, not {}");
    indices.push_back(size.is(1) || loop >= rank ? b.getAffineConstantExpr(0)
                                                 : b.getAffineDimExpr(loop));
    ++loop;
  }
  return AffineMap::get(rank, 0, indices, b.getContext());
}

Value Converter::convertPointwise(Operation *op) {
  int64_t rank = getTensorType(op->getResult(0)).getRank();
  int64_t axis = getPlacementAxis(op);
  SmallVector<Size> sizes(rank, 1);
  SmallVector<Indexed> inputs;
  for (Value operand : op->getOperands()) {
    SmallVector<Size> own = getSizes(b, get(operand));
    AffineMap map = getPlacementMap(own, rank, axis);
    inputs.push_back({get(operand), map});
    for (auto [size, index] : llvm::zip_equal(own, map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && (size.isStatic() || sizes[loop.getPosition()].is(1)))
        sizes[loop.getPosition()] = size;
  }
  // Only operands of one shape may have an axis that places nothing.
  if (axis != -1 && axis != 0 &&
      std::ssize(getSizes(b, inputs[0].value)) == rank &&
      getTensorType(inputs[1].value).getRank() == rank)
    for (auto [x, y] : llvm::zip_equal(getSizes(b, inputs[0].value),
                                       getSizes(b, inputs[1].value)))
      requireEqual(b, x, y, "sizes {} and {} must be equal with this axis");
  return buildTensor(b, inputs, getIdentityMap(rank), sizes,
                     getResultElement(op), Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                       return buildScalarOp(body, op, elements);
                     });
}

Value Converter::convertConstant(ConstantOp op) {
  auto elements = cast<DenseElementsAttr>(op.getValue());
  elements = elements.bitcast(getSignless(elements.getElementType()));
  auto splat = dyn_cast<SplatElementsAttr>(elements);
  Value tensor =
      splat ? buildSplat(b, getSizes(b, op), splat.getSplatValue<TypedAttr>())
            : arith::ConstantOp::create(b, elements);
  return castElements(tensor, getResultElement(op));
}

Value Converter::convertFromIndex(FromIndexOp op) {
  Type type = getResultElement(op);
  Value size = get(op.getSize());
  return buildTensor(b, {}, getIdentityMap(0), {}, type, Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange) {
                       Value integer = arith::IndexCastOp::create(
                           body, body.getI64Type(), size);
                       return buildScalarCast(body, integer, type);
                     });
}

Value Converter::convertTranspose(TransposeOp op) {
  Value x = get(op.getX());
  SmallVector<int64_t> perm = wrapAxes(op.getPerm(), op.getType().getRank());
  AffineMap map = getIdentityMap(perm.size());
  if (!perm.empty())
    map =
        inversePermutation(AffineMap::getPermutationMap(perm, b.getContext()));
  SmallVector<Size> own = getSizes(b, x);
  auto sizes = llvm::map_to_vector(perm, [&](int64_t dim) { return own[dim]; });
  return buildTensor(b, {{x, map}}, getIdentityMap(perm.size()), sizes,
                     getResultElement(op), Combiner::assign, firstElement);
}

Value Converter::convertReshape(ReshapeOp op) {
  Value x = get(op.getX());
  SmallVector<Size> sizes = getResultSizes(op);
  requireEqual(b, product(getSizes(b, x)), product(sizes),
               "has {} elements where {} are needed");
  return buildReshape(b, x, sizes);
}

Value Converter::convertBroadcast(BroadcastToOp op) {
  Value x = get(op.getX());
  SmallVector<Size> sizes = getResultSizes(op);
  AffineMap map =
      getPlacementMap(getSizes(b, x), std::ssize(sizes), op.getAxis());
  return buildTensor(b, {{x, map}}, getIdentityMap(sizes.size()), sizes,
                     getResultElement(op), Combiner::assign, firstElement);
}

Value Converter::convertSumTo(SumToOp op) {
  Value x = get(op.getX());
  int64_t rank = getTensorType(x).getRank();
  SmallVector<Size> sizes = getResultSizes(op);
  Type type = getResultElement(op);
  return buildTensor(b, {{x, getIdentityMap(rank)}},
                     getPlacementMap(sizes, rank, op.getAxis()), sizes, type,
                     type.isInteger() ? Combiner::addi : Combiner::addf,
                     firstElement);
}

Value Converter::convertExpandDims(ExpandDimsOp op) {
  Value x = get(op.getX());
  SmallVector<int64_t> axes = wrapAxes(op.getAxes(), op.getType().getRank());
  llvm::sort(axes);
  SmallVector<Size> sizes = getSizes(b, x);
  for (int64_t axis : axes)
    sizes.insert(sizes.begin() + axis, 1);
  AffineMap identity = getIdentityMap(sizes.size());
  return buildTensor(b, {{x, identity.dropResults(axes)}}, identity, sizes,
                     getResultElement(op), Combiner::assign, firstElement);
}

Value Converter::convertSameShape(SameShapeOp op) {
  for (auto [size, wanted] : llvm::zip_equal(getSizes(b, get(op.getX())),
                                             getSizes(b, get(op.getLike()))))
    requireEqual(b, size, wanted, "sizes {} and {} must be equal");
  return get(op.getX());
}

Value Converter::convertCheck(CheckOp op) {
  Value x = get(op.getX()), holds = get(op.getHolds());
  for (auto [size, other] : llvm::zip_equal(getSizes(b, x), getSizes(b, holds)))
    requireEqual(b, size, other, "sizes {} and {} must be equal");
  // The message is about the op that the check stands guard for.
  ImplicitLocOpBuilder unnamed(op.getLoc(), b);
  requireAll(unnamed, x, holds, op.getMessage(),
             llvm::map_to_vector(op.getSizes(),
                                 [&](Value size) { return get(size); }));
  return x;
}

Value Converter::convertIota(IotaOp op) {
  SmallVector<Size> sizes = getResultSizes(op);
  Type type = getResultElement(op);
  // Vector units convert 32-bit integers, and few convert wider ones.
  int64_t dim = wrapAxis(op.getAxis(), std::ssize(sizes));
  bool isShort = sizes[dim].getStaticOr(INT64_MAX) <= INT32_MAX;
  return buildTensor(b, {}, getIdentityMap(sizes.size()), sizes, type,
                     Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange) {
                       Value index = arith::IndexCastOp::create(
                           body, body.getIntegerType(isShort ? 32 : 64),
                           linalg::IndexOp::create(body, dim));
                       return buildScalarCast(body, index, type);
                     });
}

/// Upstream's slices cannot start at the end of a tensor, even if empty.
bool Converter::isEmptyWindow(ArrayRef<Size> sizes, Value whole) {
  Size count = product(sizes);
  if (!product(getSizes(b, whole)).is(0))
    return count.is(0);
  requireEqual(b, count, 0, "needs {} elements of a tensor that has {}");
  return true;
}

Value Converter::convertWindow(WindowOp op) {
  SmallVector<Size> sizes = getResultSizes(op);
  if (isEmptyWindow(sizes, get(op.getX())))
    return buildSplat(b, sizes, b.getZeroAttr(getResultElement(op)));
  return tensor::ExtractSliceOp::create(
      b, get(op.getX()), getOffsets(op.getOffsets()), toFoldResults(b, sizes),
      getAsIndexOpFoldResult(b.getContext(), op.getSteps()));
}

Value Converter::convertPlace(PlaceOp op) {
  Value x = get(op.getX()), base = get(op.getBase());
  SmallVector<Size> sizes = getSizes(b, x);
  if (isEmptyWindow(sizes, base))
    return base;
  return tensor::InsertSliceOp::create(
      b, x, base, getOffsets(op.getOffsets()), toFoldResults(b, sizes),
      getAsIndexOpFoldResult(b.getContext(), op.getSteps()));
}

Value Converter::adoptSizes(Value value, RankedTensorType type) {
  SmallVector<Size> sizes = getSizes(b, value);
  bool adopts = false;
  for (auto [size, stated] : llvm::zip_equal(sizes, type.getShape())) {
    if (ShapedType::isDynamic(stated) || size.is(stated))
      continue;
    requireEqual(b, size, stated, "gives size {} where its type has {}");
    size = stated;
    adopts = true;
  }
  AffineMap identity = getIdentityMap(sizes.size());
  return !adopts ? value
                 : buildTensor(b, {{value, identity}}, identity, sizes,
                               getElementTypeOrSelf(value), Combiner::assign,
                               firstElement);
}

template <typename Op>
Value Converter::convertReduction(Op op, Combiner floats, Combiner integers) {
  Value x = get(op.getX());
  int64_t rank = getTensorType(x).getRank();
  SmallVector<int64_t> axes = wrapAxes(op.getAxes(), rank);
  SmallVector<Size> own = getSizes(b, x), sizes;
  SmallVector<AffineExpr> indices;
  for (int64_t dim : llvm::seq(rank)) {
    bool reduced = llvm::is_contained(axes, dim);
    if constexpr (llvm::is_one_of<Op, ReduceMaxOp, ReduceMinOp>::value)
      if (reduced && !op.getAllowEmpty())
        requireAtMost(b, 1, own[dim], "needs {} element, but an axis has {}");
    if (reduced && !op.getKeepdims())
      continue;
    sizes.push_back(reduced ? 1 : own[dim]);
    indices.push_back(reduced ? b.getAffineConstantExpr(0)
                              : b.getAffineDimExpr(dim));
  }
  Type type = getResultElement(op);
  return buildTensor(b, {{x, getIdentityMap(rank)}},
                     AffineMap::get(rank, 0, indices, b.getContext()), sizes,
                     type, type.isInteger() ? integers : floats, firstElement);
}

Value Converter::convert(Operation *op) {
  if (op->hasTrait<Pointwise>())
    return convertPointwise(op);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](ConstantOp op) { return convertConstant(op); })
      .Case([&](FromIndexOp op) { return convertFromIndex(op); })
      .Case([&](TransposeOp op) { return convertTranspose(op); })
      .Case([&](ReshapeOp op) { return convertReshape(op); })
      .Case([&](BroadcastToOp op) { return convertBroadcast(op); })
      .Case([&](SumToOp op) { return convertSumTo(op); })
      .Case([&](ExpandDimsOp op) { return convertExpandDims(op); })
      .Case([&](SameShapeOp op) { return convertSameShape(op); })
      .Case([&](CheckOp op) { return convertCheck(op); })
      .Case([&](IotaOp op) { return convertIota(op); })
      .Case([&](WindowOp op) { return convertWindow(op); })
      .Case([&](PlaceOp op) { return convertPlace(op); })
      .Case([&](ContractOp op) {
        Value lhs = get(op.getLhs());
        return convertContract(b, op, lhs, get(op.getRhs()));
      })
      .Case<AfterChecksOp, GatherOrZeroOp, ScatterOrDropOp, PrefixSumOp,
            SortIndicesOp>([&](Operation *op) {
        return convertIndexing(
            b, op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
              return get(operand);
            }));
      })
      .Case<ConvOp, ConvInputGradOp, ConvFilterGradOp, ReduceWindowSumOp,
            ReduceWindowMaxOp, FindInWindowOp, SpreadWindowOp>(
          [&](auto op) { return convertSliding(images, op); })
      .Case([&](ScalarOp op) {
        return buildSplat(b, {},
                          b.getFloatAttr(getResultElement(op), op.getValue()));
      })
      .Case([&](DimOp op) {
        SmallVector<Size> sizes = getSizes(b, get(op.getX()));
        return sizes[wrapAxis(op.getAxis(), std::ssize(sizes))].toValue(b);
      })
      .Case([&](ReduceSumOp op) {
        return convertReduction(op, Combiner::addf, Combiner::addi);
      })
      .Case([&](ReduceProdOp op) {
        return convertReduction(op, Combiner::mulf, Combiner::muli);
      })
      .Case([&](ReduceMaxOp op) {
        return convertReduction(op, Combiner::maximumf,
                                isUnsigned(op.getType()) ? Combiner::maxu
                                                         : Combiner::maxs);
      })
      .Case([&](ReduceMinOp op) {
        return convertReduction(op, Combiner::minimumf,
                                isUnsigned(op.getType()) ? Combiner::minu
                                                         : Combiner::mins);
      })
      .Default(Value());
}

static bool isConverted(Operation *op) {
  return op->hasTrait<CommonRules>() && !isFlowBoundary(op);
}

LogicalResult Converter::run() {
  widenFlow(function.front());
  SmallVector<Operation *> ops, replaced;
  walkFlow(function.front(), [&](Operation *op) { ops.push_back(op); });
  for (Operation &op : llvm::make_pointee_range(ops)) {
    if (isFlowBoundary(&op))
      images.forgetCopies();
    if (!isConverted(&op))
      continue;
    b.setInsertionPoint(&op);
    b.setLoc(getNamedLocation(&op));
    Value value = convert(&op);
    if (!value)
      return op.emitOpError("is not a primitive: run scull-decompose first");
    Value old = op.getResult(0);
    if (auto declared = dyn_cast<RankedTensorType>(old.getType()))
      value = adoptSizes(value, declared);
    converted.map(old, value);
    replaced.push_back(&op);
    auto isForeign = [](OpOperand &use) {
      return !isConverted(use.getOwner());
    };
    if (llvm::any_of(old.getUses(), isForeign))
      old.replaceUsesWithIf(restore(value, old.getType()), isForeign);
  }
  for (Operation *op : llvm::reverse(replaced))
    op->erase();
  dropSigns(function);
  return success();
}

namespace {
struct ToLinalgPass : scull::impl::ScullToLinalgPassBase<ToLinalgPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getBody().hasOneBlock() && failed(Converter(function).run()))
      signalPassFailure();
  }
};
} // namespace
