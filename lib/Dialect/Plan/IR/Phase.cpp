//===- Phase.cpp - Building and reading the linalg ops of a plan ----------===//

#include "scull/Dialect/Plan/IR/Phase.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Location.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

SmallVector<utils::IteratorType>
plan::getIteratorTypes(ArrayRef<AffineMap> outputs) {
  return llvm::map_to_vector(
      llvm::seq(outputs.front().getNumDims()), [&](unsigned loop) {
        bool parallel = llvm::all_of(
            outputs, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
        return parallel ? utils::IteratorType::parallel
                        : utils::IteratorType::reduction;
      });
}

linalg::GenericOp plan::buildPhase(ImplicitLocOpBuilder &builder,
                                   ArrayRef<Indexed> inputs, Indexed output,
                                   Combiner combiner, ElementFn element) {
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Indexed &input : inputs) {
    values.push_back(input.value);
    maps.push_back(input.map);
  }
  maps.push_back(output.map);
  SmallVector<Type, 1> results;
  if (isa<TensorType>(output.value.getType()))
    results.push_back(output.value.getType());
  return linalg::GenericOp::create(
      builder, results, values, output.value, maps,
      getIteratorTypes(output.map),
      [&](OpBuilder &nested, Location loc, ValueRange arguments) {
        ImplicitLocOpBuilder body(loc, nested);
        Value value = element(body, arguments.drop_back());
        if (combiner != Combiner::assign)
          value = arith::getReductionOp(combiner, body, loc, arguments.back(),
                                        value);
        linalg::YieldOp::create(body, value);
      });
}

TypedAttr plan::getIdentity(Combiner combiner, Type elementType) {
  OpBuilder builder(elementType.getContext());
  return arith::getIdentityValueAttr(combiner, elementType, builder,
                                     builder.getUnknownLoc());
}

Value plan::fillWithIdentity(ImplicitLocOpBuilder &builder, Value target,
                             Combiner combiner) {
  Value identity = arith::ConstantOp::create(
      builder, getIdentity(combiner, getElementTypeOrSelf(target)));
  auto fill = linalg::FillOp::create(builder, identity, target);
  return fill.getNumResults() ? fill.getResult(0) : Value();
}

Value plan::buildTensor(ImplicitLocOpBuilder &builder, ArrayRef<Indexed> inputs,
                        AffineMap outputMap, ArrayRef<Size> sizes,
                        Type elementType, Combiner combiner,
                        ElementFn element) {
  Value init = tensor::EmptyOp::create(builder, toFoldResults(builder, sizes),
                                       elementType);
  if (combiner != Combiner::assign)
    init = fillWithIdentity(builder, init, combiner);
  return buildPhase(builder, inputs, {init, outputMap}, combiner, element)
      .getResult(0);
}

Value plan::buildMap(ImplicitLocOpBuilder &builder, Value input,
                     Type elementType, ElementFn element) {
  SmallVector<Size> sizes = getSizes(builder, input);
  AffineMap identity = builder.getMultiDimIdentityMap(sizes.size());
  return buildTensor(builder, {{input, identity}}, identity, sizes, elementType,
                     Combiner::assign, element);
}

Value plan::buildSplat(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes,
                       TypedAttr value) {
  return buildTensor(builder, {}, builder.getMultiDimIdentityMap(sizes.size()),
                     sizes, value.getType(), Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                       return arith::ConstantOp::create(body, value);
                     });
}

Value plan::buildReshape(ImplicitLocOpBuilder &builder, Value source,
                         ArrayRef<Size> sizes) {
  SmallVector<Size> sourceSizes = getSizes(builder, source);
  Type elementType = getElementTypeOrSelf(source);
  auto withoutOnes = [](ArrayRef<Size> list) {
    return llvm::filter_to_vector(llvm::seq(list.size()),
                                  [&](size_t dim) { return !list[dim].is(1); });
  };
  auto from = withoutOnes(sourceSizes), to = withoutOnes(sizes);
  // Of two shapes with as many elements, the last sizes that differ are equal.
  size_t unknown = 0;
  bool onlyOnes = llvm::equal(from, to, [&](size_t a, size_t b) {
    return sourceSizes[a].isSameAs(sizes[b]) ||
           (!(sourceSizes[a].isStatic() && sizes[b].isStatic()) && !unknown++);
  });
  if (onlyOnes) {
    SmallVector<AffineExpr> indices(sourceSizes.size(),
                                    builder.getAffineConstantExpr(0));
    for (auto [dim, loop] : llvm::zip_equal(from, to))
      indices[dim] = builder.getAffineDimExpr(loop);
    auto map = AffineMap::get(sizes.size(), 0, indices, builder.getContext());
    return buildTensor(builder, {{source, map}},
                       builder.getMultiDimIdentityMap(sizes.size()), sizes,
                       elementType, Combiner::assign, firstElement);
  }
  auto view = source.getDefiningOp<ViewOp>();
  if (view)
    source = view.getReshape()
                 ? view.getSource()
                 : buildMap(builder, source, elementType, firstElement);
  return Layout::reshaped(source, sizes).materialize(builder);
}

ArrayRef<int64_t> plan::getPhaseDims(linalg::GenericOp phase) {
  auto dims = phase->getAttrOfType<DenseI64ArrayAttr>(kPhaseDimsAttr);
  return dims ? dims.asArrayRef() : ArrayRef<int64_t>();
}

Value plan::appendInput(linalg::GenericOp phase, Indexed input) {
  int64_t position = phase.getNumDpsInputs();
  SmallVector<AffineMap> maps = phase.getIndexingMapsArray();
  maps.insert(maps.begin() + position, input.map);
  phase.setIndexingMapsAttr(Builder(phase).getAffineMapArrayAttr(maps));
  phase.getInputsMutable().append(input.value);
  return phase.getBody()->insertArgument(
      position, getElementTypeOrSelf(input.value), phase.getLoc());
}

linalg::GenericOp plan::clonePart(ImplicitLocOpBuilder &builder,
                                  linalg::GenericOp phase,
                                  ArrayRef<Size> offsets,
                                  ArrayRef<Size> extents, IRMapping &values) {
  SmallVector<Value> parts;
  for (OpOperand &operand : phase->getOpOperands())
    parts.push_back(sliceBuffer(
        builder, {operand.get(), phase.getMatchingIndexingMap(&operand)},
        offsets, extents));
  auto part = cast<linalg::GenericOp>(builder.clone(*phase, values));
  part->setOperands(parts);
  for (auto index : llvm::to_vector(part.getOps<linalg::IndexOp>())) {
    Size offset = offsets[index.getDim()];
    if (offset.is(0))
      continue;
    ImplicitLocOpBuilder body(index.getLoc(), index->getNextNode());
    auto shifted = arith::AddIOp::create(body, index, offset.toValue(body));
    index.getResult().replaceAllUsesExcept(shifted, shifted);
  }
  return part;
}

bool plan::isMathFunction(Operation &op) {
  return isa<math::MathDialect>(op.getDialect()) &&
         !isa<math::AbsFOp, math::AbsIOp, math::CopySignOp,
              math::CountLeadingZerosOp, math::CountTrailingZerosOp,
              math::CtPopOp, math::FloorOp, math::FmaOp, math::SqrtOp>(op);
}

int plan::estimateInstructions(Operation &op) {
  if (isa<arith::ConstantOp, arith::BitcastOp, linalg::YieldOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp, ReadOp>(op))
    return 8;
  return isMathFunction(op) ? 24 : 1;
}

bool plan::hasPlainIndexing(linalg::GenericOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
    return map.dropZeroResults().isProjectedPermutation();
  });
}

static std::optional<Combiner> getCombiner(Operation *op) {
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

Value plan::sliceBuffer(ImplicitLocOpBuilder &builder, Indexed buffer,
                        ArrayRef<Size> offsets, ArrayRef<Size> sizes) {
  SmallVector<Size> ownOffsets, ownSizes;
  for (AffineExpr index : buffer.map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    ownOffsets.push_back(loop ? offsets[loop.getPosition()] : 0);
    ownSizes.push_back(loop ? sizes[loop.getPosition()] : 1);
  }
  if (ownSizes.empty())
    return buffer.value;
  SmallVector<OpFoldResult> steps(ownSizes.size(), builder.getIndexAttr(1));
  return builder.createOrFold<memref::SubViewOp>(
      buffer.value, toFoldResults(builder, ownOffsets),
      toFoldResults(builder, ownSizes), steps);
}

static std::string locate(Location loc, const Twine &message) {
  // A file name must not add places for values to the message.
  std::string where = describeLocation(loc);
  for (size_t at = 0; (at = where.find("{}", at)) != std::string::npos;)
    where.insert(++at, " ");
  return (where + message).str();
}

static void require(ImplicitLocOpBuilder &builder,
                    arith::CmpIPredicate predicate, Size a, Size b,
                    const Twine &message) {
  if (a.isSameAs(b) ||
      (a.isStatic() && b.isStatic() && predicate == arith::CmpIPredicate::sle &&
       a.getStatic() < b.getStatic()))
    return;
  Value left = a.toValue(builder), right = b.toValue(builder);
  Value holds = builder.createOrFold<arith::CmpIOp>(predicate, left, right);
  if (matchPattern(holds, m_One()))
    return;
  rt::RequireOp::create(builder, holds, locate(builder.getLoc(), message),
                        ValueRange{left, right});
}

void plan::requireEqual(ImplicitLocOpBuilder &builder, Size a, Size b,
                        const Twine &message) {
  require(builder, arith::CmpIPredicate::eq, a, b, message);
}

void plan::requireAtMost(ImplicitLocOpBuilder &builder, Size a, Size b,
                         const Twine &message) {
  require(builder, arith::CmpIPredicate::sle, a, b, message);
}

void plan::requireShape(ImplicitLocOpBuilder &builder, ArrayRef<Size> sizes) {
  Size count = 1;
  for (Size size : sizes) {
    requireAtMost(builder, 0, size, "sizes must be at least {}, but one is {}");
    Size factor = max(min(size, kMaxTensorBytes + 1), 1);
    count = min(count, kMaxTensorBytes / factor + 1) * factor;
  }
  requireAtMost(builder, count, kMaxTensorBytes,
                "is too large: {} or more elements overflow the limit of {}");
}

void plan::requireAll(ImplicitLocOpBuilder &builder, Value x, Value holds,
                      const Twine &message, ValueRange sizes) {
  Type word = builder.getI64Type();
  AffineMap identity =
      builder.getMultiDimIdentityMap(cast<ShapedType>(x.getType()).getRank());
  // Both reductions are exact in any order, so every target and every number of
  // threads names the same value.
  auto reduce = [&](Combiner combiner, ElementFn broken) {
    return buildTensor(
        builder, {{x, identity}, {holds, identity}}, identity.getSubMap({}), {},
        word, combiner,
        [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
          Value nothing =
              arith::ConstantOp::create(body, getIdentity(combiner, word));
          return arith::SelectOp::create(body, elements[1], nothing,
                                         broken(body, elements));
        });
  };
  Value count = reduce(Combiner::addi,
                       [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
                         return arith::ConstantIntOp::create(body, word, 1);
                       });
  Value largest =
      reduce(Combiner::maxs,
             [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
               if (elements[0].getType() == word)
                 return elements[0];
               return arith::ExtSIOp::create(body, word, elements[0]);
             });
  rt::CheckOp::create(builder, count, largest,
                      locate(builder.getLoc(), message), sizes);
}

void plan::coverLoops(ImplicitLocOpBuilder &builder,
                      SmallVectorImpl<Indexed> &inputs, AffineMap covered,
                      ArrayRef<Size> loops) {
  for (auto [loop, size] : llvm::enumerate(loops)) {
    if (covered.isFunctionOfDim(loop) ||
        llvm::any_of(inputs, [&](const Indexed &input) {
          return input.map.isFunctionOfDim(loop);
        }))
      continue;
    inputs.push_back(
        {tensor::EmptyOp::create(builder, {size.toFoldResult(builder)},
                                 builder.getI1Type()),
         AffineMap::get(loops.size(), 0, builder.getAffineDimExpr(loop))});
  }
}

bool plan::needsPlanning(FunctionOpInterface function) {
  Region &body = function.getFunctionBody();
  return !rt::isLowered(function) && body.hasOneBlock() &&
         !function.walk([](SweepOp) { return WalkResult::interrupt(); })
              .wasInterrupted();
}

void plan::eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}
