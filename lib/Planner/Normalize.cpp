//===- Normalize.cpp - The form of linalg that the planner reads ----------===//

#include "scull/Planner/Passes.h"

#include "LineOps.h"
#include "NormalizeGeneric.h"
#include "Reshapes.h"
#include "Windows.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/DeadOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLNORMALIZELINALGPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// Rebuilds the ops of one function in order.
class Normalizer {
public:
  Normalizer(func::FuncOp function, bool keepsHalos)
      : function(function), keepsHalos(keepsHalos),
        b(function.getLoc(), function.getContext()) {}

  LogicalResult run();

private:
  /// Gives the values that replace the results of `op`, if any do.
  FailureOr<SmallVector<Value>> normalize(Operation *op);
  Value reshape(Value source, ArrayRef<Size> sizes);
  Value normalizeReshape(Value source, ArrayRef<OpFoldResult> sizes);
  Value normalizeCast(tensor::CastOp op);
  Value normalizeCollapse(tensor::CollapseShapeOp op);
  Value normalizeExtract(tensor::ExtractSliceOp op);
  Value normalizeInsert(tensor::InsertSliceOp op);
  /// The window of `whole` that `op` names, checked to lie inside it.
  Window checkWindow(OffsetSizeAndStrideOpInterface op, Value whole);
  void normalizeReturn(func::ReturnOp op);
  void normalizeCheck(rt::CheckOp op);

  func::FuncOp function;
  bool keepsHalos;
  ImplicitLocOpBuilder b;
  NarrowScatters scatters;
  /// How many windows the program takes of a tensor.
  DenseMap<Value, size_t> windowCounts;
};
} // namespace

Value Normalizer::reshape(Value source, ArrayRef<Size> sizes) {
  source = makeReadable(b, source);
  Value hoisted = hoistReshape(b, source, sizes);
  return hoisted ? hoisted : buildReshape(b, source, sizes);
}

Value Normalizer::normalizeReshape(Value source, ArrayRef<OpFoldResult> shape) {
  SmallVector<Size> sizes = toSizes(b, shape);
  requireShape(b, sizes);
  requireEqual(b, product(getSizes(b, source)), product(sizes),
               "has {} elements where {} are needed");
  return reshape(source, sizes);
}

Value Normalizer::normalizeCast(tensor::CastOp op) {
  for (auto [size, stated] :
       llvm::zip_equal(getSizes(b, op.getSource()), op.getType().getShape()))
    if (ShapedType::isStatic(stated))
      requireEqual(b, size, stated, "gives size {} where its type has {}");
  return op.getSource();
}

Value Normalizer::normalizeCollapse(tensor::CollapseShapeOp op) {
  SmallVector<Size> own = getSizes(b, op.getSrc()), sizes;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    sizes.push_back(product(ArrayRef(own).slice(group.front(), group.size())));
  return reshape(op.getSrc(), sizes);
}

Window Normalizer::checkWindow(OffsetSizeAndStrideOpInterface op, Value whole) {
  Window window;
  for (auto [start, size, step, fullSize] : llvm::zip_equal(
           toSizes(b, op.getMixedOffsets()), toSizes(b, op.getMixedSizes()),
           toSizes(b, op.getMixedStrides()), getSizes(b, whole))) {
    window.push_back({start, size, step,
                      start.is(0) && step.is(1) && size.isSameAs(fullSize)});
    if (window.back().isWhole)
      continue;
    // An empty window may start anywhere.
    Size nonEmpty = min(size, 1);
    requireAtMost(b, 0, size, "sizes must be at least {}, but one is {}");
    for (Size index : {start, start + (size - 1) * step}) {
      requireAtMost(b, 0, index * nonEmpty, "indices start at {}, not {}");
      requireAtMost(b, (index + 1) * nonEmpty, fullSize,
                    "needs {} elements along a dimension that has {}");
    }
  }
  return window;
}

Value Normalizer::normalizeExtract(tensor::ExtractSliceOp op) {
  Value source = makeReadable(b, op.getSource());
  Window window = checkWindow(op, source);
  size_t &windows = windowCounts[op.getSource()];
  if (!windows)
    windows = llvm::count_if(op.getSource().getUsers(),
                             llvm::IsaPred<tensor::ExtractSliceOp>);
  Value part = buildWindow(b, source, window, windows, keepsHalos);
  if (op.getSourceType().getRank() == op.getType().getRank())
    return part;
  SmallVector<Size> sizes;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [dim, range] : llvm::enumerate(window))
    if (!dropped.test(dim))
      sizes.push_back(range.size);
  return buildReshape(b, part, sizes);
}

Value Normalizer::normalizeInsert(tensor::InsertSliceOp op) {
  Value base = makeReadable(b, op.getDest()),
        part = makeReadable(b, op.getSource());
  Window window = checkWindow(op, base);
  if (op.getSourceType().getRank() != op.getType().getRank())
    part = normalizeReshape(part, op.getMixedSizes());
  for (auto [size, range] : llvm::zip_equal(getSizes(b, part), window))
    requireEqual(b, size, range.size, "sizes {} and {} must be equal");
  return buildPlacement(b, part, base, window);
}

/// Each result needs a buffer of its own, which some kernel writes whole.
void Normalizer::normalizeReturn(func::ReturnOp op) {
  DenseSet<Value> taken;
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = makeReadable(b, operand.get());
    Value source = scatters.skipRounding(skipReshapes(value));
    bool isOfLineOp = isLineOp(source.getDefiningOp());
    if (isOfLineOp)
      value = Layout::reshaped(source, getSizes(b, value)).materialize(b);
    auto view = value.getDefiningOp<ViewOp>();
    Value base = getViewBase(value);
    if (!(isOfLineOp || base.getDefiningOp<linalg::GenericOp>()) ||
        (view && !view.getReshape()) || !taken.insert(base).second)
      value = buildMap(b, value, getElementTypeOrSelf(value), firstElement);
    operand.set(value);
  }
  function.setType(
      b.getFunctionType(function.getArgumentTypes(), op.getOperandTypes()));
}

/// So does each word that the runtime reads.
void Normalizer::normalizeCheck(rt::CheckOp op) {
  for (OpOperand *word : {&op.getCountMutable(), &op.getValueMutable()})
    if (!word->get().getDefiningOp<linalg::GenericOp>() ||
        !word->get().hasOneUse())
      word->set(buildMap(b, makeReadable(b, word->get()), b.getI64Type(),
                         firstElement));
}

static bool isScalarArithmetic(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
         llvm::none_of(
             llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
             llvm::IsaPred<ShapedType>);
}

FailureOr<SmallVector<Value>> Normalizer::normalize(Operation *op) {
  using Result = FailureOr<SmallVector<Value>>;
  auto keep = [](Operation *) -> Result { return SmallVector<Value>(); };
  auto with = [](Value value) -> Result { return SmallVector<Value>{value}; };
  return TypeSwitch<Operation *, Result>(op)
      .Case<tensor::EmptyOp, linalg::FillOp, rt::RequireOp>(keep)
      .Case([&](rt::CheckOp op) {
        normalizeCheck(op);
        return keep(op);
      })
      .Case([&](plan::ScatterOp op) {
        normalizeLineOp(b, op);
        Value narrowed = scatters.visit(b, op);
        return narrowed ? with(narrowed) : keep(op);
      })
      .Case<ScanOp, SortOp>([&](Operation *op) {
        normalizeLineOp(b, op);
        return keep(op);
      })
      .Case([&](plan::GatherOp op) {
        Value x = makeReadable(b, op.getX());
        Value index = makeReadable(b, op.getIndex());
        return with(buildGather(b, x, index, op.getAxis(), getSizes(b, op)));
      })
      .Case([&](linalg::GenericOp op) { return normalizeGeneric(b, op); })
      .Case([&](tensor::CastOp op) { return with(normalizeCast(op)); })
      .Case(
          [&](tensor::ExtractSliceOp op) { return with(normalizeExtract(op)); })
      .Case([&](tensor::InsertSliceOp op) { return with(normalizeInsert(op)); })
      .Case([&](tensor::CollapseShapeOp op) {
        return with(normalizeCollapse(op));
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return with(normalizeReshape(op.getSrc(), op.getMixedOutputShape()));
      })
      .Case([&](ViewOp op) {
        Layout layout = Layout::of(b, op);
        layout.base = makeReadable(b, layout.base);
        if (layout.isReshape)
          return with(reshape(layout.base, layout.sizes));
        if (layout.base.getDefiningOp<ViewOp>())
          layout.base =
              buildMap(b, layout.base, getElementTypeOrSelf(op), firstElement);
        return with(layout.materialize(b));
      })
      .Case([&](tensor::DimOp op) -> Result {
        SmallVector<Size> sizes = getSizes(b, op.getSource());
        std::optional<int64_t> dim = op.getConstantIndex();
        if (!dim || *dim < 0 || *dim >= std::ssize(sizes))
          return op.emitOpError("needs a constant dimension that is in range");
        return isa<BlockArgument>(op.getSource())
                   ? keep(op)
                   : with(sizes[*dim].toValue(b));
      })
      .Case([&](arith::ConstantOp op) -> Result {
        if (auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
            splat && isa<TensorType>(op.getType()))
          return with(
              buildSplat(b, getSizes(b, op), splat.getSplatValue<TypedAttr>()));
        if (isa<DenseIntOrFPElementsAttr, IntegerAttr, FloatAttr>(
                op.getValue()))
          return keep(op);
        return op.emitOpError("must hold a number or a dense<...> tensor");
      })
      .Default([&](Operation *op) -> Result {
        if (isScalarArithmetic(op))
          return keep(op);
        return emitError(op->getLoc(), "Scull cannot compile '")
               << op->getName() << "': it has no lowering and no decomposition";
      });
}

static LogicalResult checkTypes(Operation &op) {
  for (OpResult result : op.getResults())
    if (isa<ShapedType>(result.getType()) &&
        failed(verifyTensorType(result.getType(), [&] {
          return emitError(op.getLoc(), "Scull cannot compile '")
                 << op.getName() << "': its result ";
        })))
      return failure();
  return success();
}

LogicalResult Normalizer::run() {
  Block &body = function.front();
  IRRewriter rewriter(function.getContext());
  for (auto op : llvm::make_early_inc_range(
           body.getOps<linalg::AggregatedOpInterface>())) {
    rewriter.setInsertionPoint(op);
    if (auto results = op.decomposeOperation(rewriter); succeeded(results))
      rewriter.replaceOp(op, *results);
  }
  for (Operation &op : llvm::make_early_inc_range(body)) {
    auto named = dyn_cast<linalg::LinalgOp>(op);
    rewriter.setInsertionPoint(&op);
    if (auto generic = dyn_cast<linalg::GenericOp>(op);
        generic && linalg::isaContractionOpInterface(generic))
      markContraction(generic);
    if (!named || isa<linalg::GenericOp, linalg::FillOp>(op))
      continue;
    op.setLoc(getNamedLocation(&op));
    bool isProduct = isa<linalg::ContractionOpInterface>(op);
    if (auto generic = linalg::generalizeNamedOp(rewriter, named);
        isProduct && succeeded(generic))
      markContraction(*generic);
  }
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    b.setInsertionPoint(&op);
    b.setLoc(getNamedLocation(&op));
    if (failed(checkTypes(op)))
      return failure();
    FailureOr<SmallVector<Value>> results = normalize(&op);
    if (failed(results))
      return failure();
    // Later ops are rebuilt in their turn, so their operands may change type.
    if (!results->empty()) {
      op.replaceAllUsesWith(*results);
      op.erase();
    }
  }
  b.setInsertionPoint(body.getTerminator());
  b.setLoc(body.getTerminator()->getLoc());
  normalizeReturn(cast<func::ReturnOp>(body.getTerminator()));
  mergeEqualViews(body);
  eraseDeadOps(body);
  return success();
}

namespace {
struct NormalizePass
    : scull::impl::ScullNormalizeLinalgPassBase<NormalizePass> {
  using Base::Base;

  void runOnOperation() override {
    if (needsPlanning(getOperation()) &&
        failed(Normalizer(getOperation(), keepsHalos).run()))
      signalPassFailure();
  }
};
} // namespace
