//===- NormalizeGeneric.cpp - Split a generic into simple ones ------------===//

#include "NormalizeGeneric.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AffineExprVisitor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// Clones what `root` is computed from. Sizes from outside `block` stay there.
static Value cloneComputation(OpBuilder &builder, Value root, Block *block,
                              IRMapping &values) {
  SmallVector<Value> stack = {root};
  while (!stack.empty()) {
    Value value = stack.back();
    Operation *op = value.getDefiningOp();
    if (values.contains(value) || !op || isa<ShapedType>(value.getType()) ||
        (op->getBlock() != block && value.getType().isIndex() &&
         !op->hasTrait<OpTrait::ConstantLike>())) {
      values.map(value, values.lookupOrDefault(value));
      stack.pop_back();
      continue;
    }
    size_t depth = stack.size();
    for (Value operand : llvm::reverse(op->getOperands()))
      if (!values.contains(operand))
        stack.push_back(operand);
    if (stack.size() == depth)
      builder.clone(*op, values);
  }
  return values.lookup(root);
}

static Value splatScalar(ImplicitLocOpBuilder &b, Value scalar,
                         ArrayRef<Size> sizes) {
  return buildTensor(b, {}, b.getMultiDimIdentityMap(sizes.size()), sizes,
                     scalar.getType(), Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange) {
                       IRMapping values;
                       return cloneComputation(body, scalar, nullptr, values);
                     });
}

Value plan::makeReadable(ImplicitLocOpBuilder &b, Value tensor) {
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return splatScalar(b, fill.value(), getSizes(b, tensor));
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    return buildSplat(b, getSizes(b, tensor),
                      b.getZeroAttr(getElementTypeOrSelf(tensor)));
  return tensor;
}

static bool isSupportedScalar(Type type) {
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
             type) ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64);
}

static bool isSupportedOp(Operation &op) {
  // Neither LLVM nor scull-expand-math has these. scull-legalize-linalg
  // replaces all but the last two.
  if (isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
          math::ClampFOp, math::ErfcOp, math::IPowIOp, arith::ScalingExtFOp,
          arith::ScalingTruncFOp>(op))
    return false;
  return isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) ||
         isa<linalg::IndexOp, ReadOp>(op);
}

static LogicalResult checkBody(linalg::GenericOp op) {
  for (Operation &inner : op.getBody()->without_terminator())
    if (!isSupportedOp(inner) ||
        !llvm::all_of(inner.getResultTypes(), isSupportedScalar))
      return emitError(inner.getLoc(), "Scull cannot compile '")
             << inner.getName() << "' inside a linalg op";
  return success();
}

/// Whether each index is a loop of its own, or 0 in a dimension of size 1.
static bool isPlain(ArrayRef<Size> sizes, AffineMap map) {
  llvm::SmallBitVector seen(map.getNumDims());
  for (auto [size, index] : llvm::zip_equal(sizes, map.getResults())) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop ? seen.test(loop.getPosition()) : index != 0 || !size.is(1))
      return false;
    if (loop)
      seen.set(loop.getPosition());
  }
  return true;
}

namespace {
class GenericNormalizer {
public:
  GenericNormalizer(ImplicitLocOpBuilder &builder, linalg::GenericOp op)
      : b(builder), op(op), loops(getLoopSizes(builder, op)) {}

  FailureOr<SmallVector<Value>> run();

private:
  void checkSizes(Indexed operand);
  FailureOr<Indexed> makePlain(Indexed input);
  FailureOr<Value> buildResult(unsigned output);
  SmallVector<Size> getSizesAlong(AffineMap map) const;
  Value convertElements(Value tensor, Type type);

  ImplicitLocOpBuilder &b;
  linalg::GenericOp op;
  SmallVector<Size> loops;
};
} // namespace

SmallVector<Size> GenericNormalizer::getSizesAlong(AffineMap map) const {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop ? loops[loop.getPosition()] : Size(1);
  });
}

void GenericNormalizer::checkSizes(Indexed operand) {
  for (auto [size, index] :
       llvm::zip_equal(getSizes(b, operand.value), operand.map.getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      requireEqual(b, loops[loop.getPosition()], size,
                   "sizes {} and {} meet, so they must be equal");
}

/// Turns any other linear indexing, such as a window or a diagonal, into a
/// view.
FailureOr<Indexed> GenericNormalizer::makePlain(Indexed input) {
  input.value = makeReadable(b, input.value);
  if (isPlain(getSizes(b, input.value), input.map))
    return input;
  Layout source = Layout::of(b, input.value);
  Size offset = source.offset;
  SmallVector<Size> strides(loops.size(), 0);
  Size nonEmpty = min(product(loops), 1);
  for (auto [index, size, stride] :
       llvm::zip_equal(input.map.getResults(), source.sizes, source.strides)) {
    SimpleAffineExprFlattener flattener(loops.size(), 0);
    if (failed(flattener.walkPostOrder(index)) || flattener.numLocals)
      return op.emitOpError("has an index that is not linear, which Scull "
                            "cannot compile");
    ArrayRef<int64_t> terms = flattener.operandExprStack.back();
    Size lowest = terms.back(), highest = terms.back();
    offset = offset + stride * terms.back();
    for (auto [loop, factor] : llvm::enumerate(terms.drop_back())) {
      strides[loop] = strides[loop] + stride * factor;
      Size &bound = factor < 0 ? lowest : highest;
      bound = bound + (loops[loop] - 1) * factor;
    }
    requireAtMost(b, 0, lowest * nonEmpty, "indices start at {}, not {}");
    requireAtMost(b, (highest + 1) * nonEmpty, size,
                  "needs {} elements along a dimension that has {}");
  }
  Layout view = {source.base, offset};
  SmallVector<unsigned> used;
  for (unsigned loop : llvm::seq<unsigned>(loops.size())) {
    if (!input.map.isFunctionOfDim(loop))
      continue;
    used.push_back(loop);
    view.sizes.push_back(loops[loop]);
    view.strides.push_back(strides[loop]);
  }
  return Indexed{view.materialize(b), AffineMap::getMultiDimMapWithTargets(
                                          loops.size(), used, b.getContext())};
}

static Value convertScalar(ImplicitLocOpBuilder &b, Value value, Type type) {
  return convertScalarToDtype(b, b.getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

Value GenericNormalizer::convertElements(Value tensor, Type type) {
  if (getElementTypeOrSelf(tensor) == type)
    return tensor;
  return buildMap(b, tensor, type,
                  [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                    return convertScalar(body, elements.front(), type);
                  });
}

/// The block arguments that `root` depends on.
static SmallVector<BlockArgument> getArgumentsOf(Value root, Block *block) {
  SetVector<Value> reached;
  reached.insert(root);
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp();
        op && op->getBlock() == block)
      reached.insert_range(op->getOperands());
  return llvm::filter_to_vector(block->getArguments(), [&](Value argument) {
    return reached.contains(argument);
  });
}

FailureOr<Value> GenericNormalizer::buildResult(unsigned output) {
  OpOperand *init = op.getDpsInitOperand(output);
  AffineMap outputMap = op.getMatchingIndexingMap(init);
  if (!isPlain(getSizes(b, init->get()), outputMap))
    return op.emitOpError("must index each dimension of a result with a loop "
                          "of its own");
  SmallVector<Size> sizes = getSizesAlong(outputMap);
  auto isReduced = [&](unsigned loop) {
    return !outputMap.isFunctionOfDim(loop) && !loops[loop].is(1);
  };
  bool reduces = llvm::any_of(llvm::seq<unsigned>(loops.size()), isReduced);
  Update update = {op.getBody()->getTerminator()->getOperand(output),
                   Combiner::assign};
  if (reduces) {
    FailureOr<Update> matched = matchUpdate(op, output);
    if (failed(matched) || matched->combiner == Combiner::assign)
      return op.emitOpError("must reduce with one add, multiply, minimum, "
                            "maximum, arith.andi or arith.ori");
    update = *matched;
  }

  // Narrow types accumulate in 32 bits.
  Type resultType = getElementTypeOrSelf(init->get()), type = resultType;
  if (reduces && type.getIntOrFloatBitWidth() < 32)
    type = type.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
  if (product(sizes).is(0))
    return buildSplat(b, sizes, b.getZeroAttr(resultType));
  if (product(loops).is(0))
    return makeReadable(b, init->get());

  SmallVector<BlockArgument> arguments =
      getArgumentsOf(update.element, op.getBody());
  IRMapping values;
  SmallVector<Indexed> inputs;
  for (BlockArgument argument : arguments) {
    OpOperand *operand = op.getMatchingOpOperand(argument);
    if (op.isDpsInit(operand) && reduces)
      return op.emitOpError("reads an output while it reduces, which Scull "
                            "cannot compile");
    Value value = operand->get();
    if (!isa<ShapedType>(value.getType()))
      value = splatScalar(b, value, {});
    FailureOr<Indexed> input =
        makePlain({value, op.getMatchingIndexingMap(operand)});
    if (failed(input))
      return failure();
    inputs.push_back(*input);
  }
  coverLoops(b, inputs, outputMap, loops);

  Value result = buildTensor(
      b, inputs, outputMap, sizes, type, update.combiner,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        values.map(arguments, elements);
        auto compute = [&](Value root) {
          return convertScalar(
              body, cloneComputation(body, root, op.getBody(), values), type);
        };
        // A contraction multiplies in the type that it sums in.
        Operation *product = update.element.getDefiningOp();
        if (type == resultType || !product || !product->hasAttr(kProductAttr))
          return compute(update.element);
        return Value(
            mlir::clone(body, product, type,
                        llvm::map_to_vector(product->getOperands(), compute))
                ->getResult(0));
      });
  // A wider type's extreme, which no elements leave in place, would wrap.
  if (type != resultType &&
      (update.combiner == Combiner::maxs || update.combiner == Combiner::mins))
    result = buildMap(
        b, result, type, [&](ImplicitLocOpBuilder &body, ValueRange elements) {
          Value extreme = arith::ConstantOp::create(
              body, getIdentity(update.combiner, resultType));
          return arith::getReductionOp(update.combiner, body, body.getLoc(),
                                       elements.front(),
                                       convertScalar(body, extreme, type));
        });
  result = convertElements(result, resultType);

  auto fill = init->get().getDefiningOp<linalg::FillOp>();
  Attribute start;
  if (!reduces || (fill && matchPattern(fill.value(), m_Constant(&start)) &&
                   start == getIdentity(update.combiner, resultType)))
    return result;
  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  return buildTensor(
      b, {{makeReadable(b, init->get()), identity}, {result, identity}},
      identity, sizes, resultType, Combiner::assign,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        return arith::getReductionOp(update.combiner, body, body.getLoc(),
                                     elements[0], elements[1]);
      });
}

FailureOr<SmallVector<Value>> GenericNormalizer::run() {
  if (!op.hasPureTensorSemantics())
    return op.emitOpError("must work on tensors");
  if (failed(checkBody(op)))
    return failure();
  for (ReadOp read : op.getOps<ReadOp>()) {
    Value source = makeReadable(b, read.getSource());
    if (auto view = source.getDefiningOp<ViewOp>())
      source = view.getReshape()
                   ? view.getSource()
                   : buildMap(b, source, read.getType(), firstElement);
    read.getSourceMutable().assign(source);
  }
  for (OpOperand &operand : op->getOpOperands())
    if (isa<ShapedType>(operand.get().getType()))
      checkSizes({operand.get(), op.getMatchingIndexingMap(&operand)});
  // Loops that one input has all of were checked when it was made.
  if (llvm::none_of(op.getDpsInputOperands(), [&](OpOperand *input) {
        return op.getMatchingIndexingMap(input).isPermutation();
      }))
    requireShape(b, loops);
  SmallVector<Value> results;
  for (unsigned output : llvm::seq(op.getNumResults())) {
    FailureOr<Value> result = buildResult(output);
    if (failed(result))
      return failure();
    results.push_back(*result);
  }
  return results;
}

FailureOr<SmallVector<Value>>
plan::normalizeGeneric(ImplicitLocOpBuilder &builder, linalg::GenericOp op) {
  return GenericNormalizer(builder, op).run();
}
