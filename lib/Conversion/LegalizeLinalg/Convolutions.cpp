//===- Convolutions.cpp - Find convolutions and pools in linalg -----------===//
//
// The indexing maps alone tell, so named ops and generics of any layout are
// alike. As ops of the scull dialect they get its layouts and Winograd's form.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/AffineExprVisitor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Scull/IR/Sliding.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;
using Loops = SmallVector<unsigned, 3>;

namespace {
/// The part that each loop of a linalg op plays.
struct Roles {
  bool find(AffineMap image, AffineMap filter, AffineMap output, bool isPool);
  /// The loops of each dimension of an image that has these channels.
  SmallVector<Loops> getImageDims(ArrayRef<unsigned> own) const;

  Loops batch, groups, channels, outputs, places, taps;
  SmallVector<int64_t> strides, dilations;
  /// Of each dimension of the image: its loop, or that of its place.
  Loops imageLoops;
  bool isChannelsLast = false;
};

/// What the body does.
struct Arithmetic {
  Combiner combiner;
  bool isPool;
};
} // namespace

bool Roles::find(AffineMap image, AffineMap filter, AffineMap output,
                 bool isPool) {
  if (!filter.isProjectedPermutation() || !output.isProjectedPermutation())
    return false;
  llvm::SmallBitVector isInImage(image.getNumDims());
  for (AffineExpr index : image.getResults()) {
    SimpleAffineExprFlattener flattener(image.getNumDims(), 0);
    if (failed(flattener.walkPostOrder(index)) || flattener.numLocals)
      return false;
    ArrayRef<int64_t> terms = flattener.operandExprStack.back();
    Loops used;
    for (unsigned loop : llvm::seq(image.getNumDims())) {
      if (terms[loop] == 0)
        continue;
      if (isInImage.test(loop) || terms[loop] < 0 || terms[loop] > kMaxExtent)
        return false;
      isInImage.set(loop);
      used.insert(output.isFunctionOfDim(loop) ? used.begin() : used.end(),
                  loop);
    }
    if (terms.back() != 0 || used.empty() || used.size() > 2)
      return false;
    unsigned first = used.front(), last = used.back();
    bool isKept = output.isFunctionOfDim(first),
         isInFilter = filter.isFunctionOfDim(first);
    imageLoops.push_back(first);
    isChannelsLast = first == last;
    if (first == last) {
      if (terms[first] != 1 || (!isKept && !isInFilter))
        return false;
      (!isKept ? channels : isInFilter ? groups : batch).push_back(first);
      continue;
    }
    if (!isKept || isInFilter || output.isFunctionOfDim(last) ||
        !filter.isFunctionOfDim(last))
      return false;
    places.push_back(first);
    taps.push_back(last);
    strides.push_back(terms[first]);
    dilations.push_back(terms[last]);
  }
  for (unsigned loop : isInImage.flip().set_bits()) {
    if (!filter.isFunctionOfDim(loop) || !output.isFunctionOfDim(loop))
      return false;
    outputs.push_back(loop);
  }
  if (isPool && (!channels.empty() || !outputs.empty() || !groups.empty()))
    return false;
  if (isPool && !batch.empty())
    groups.push_back(batch.pop_back_val());
  return !places.empty() && std::ssize(places) <= kMaxSpatialRank;
}

SmallVector<Loops> Roles::getImageDims(ArrayRef<unsigned> own) const {
  SmallVector<Loops> dims = {batch};
  for (unsigned place : places)
    dims.push_back({place});
  Loops merged = groups;
  llvm::append_range(merged, own);
  dims.insert(isChannelsLast ? dims.end() : dims.begin() + 1, merged);
  return dims;
}

static Value skipWidening(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(op) ? op->getOperand(0)
                                                            : value;
}

static std::optional<Arithmetic> matchArithmetic(linalg::LinalgOp op,
                                                 OpOperand *image) {
  Block *body = op.getBlock();
  Value old = body->getArguments().back();
  Operation *update = body->getTerminator()->getOperand(0).getDefiningOp();
  std::optional<Combiner> combiner =
      update ? getCombiner(update) : std::nullopt;
  if (!combiner || !old.hasOneUse() || *old.user_begin() != update ||
      !isMemoryEffectFree(op))
    return std::nullopt;
  Value term = update->getOperand(update->getOperand(0) == old ? 1 : 0);
  if (skipWidening(term) == op.getMatchingBlockArgument(image) &&
      (combiner == Combiner::addf || combiner == Combiner::maximumf))
    return Arithmetic{*combiner, true};
  Operation *product = term.getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product) ||
      (combiner != Combiner::addf && combiner != Combiner::addi))
    return std::nullopt;
  std::array factors = {skipWidening(product->getOperand(0)),
                        skipWidening(product->getOperand(1))};
  if (!std::ranges::is_permutation(factors, op.getRegionInputArgs(),
                                   std::equal_to<Value>()))
    return std::nullopt;
  return Arithmetic{*combiner, false};
}

static Loops getLoops(AffineMap map) {
  Loops loops;
  for (unsigned dim : llvm::seq(map.getNumResults()))
    loops.push_back(map.getDimPosition(dim));
  return loops;
}

/// The place in `own` of each loop of `dims`.
static SmallVector<int64_t> findOrder(ArrayRef<unsigned> own,
                                      ArrayRef<Loops> dims) {
  SmallVector<int64_t> order;
  for (const Loops &dim : dims)
    for (unsigned loop : dim)
      order.push_back(llvm::find(own, loop) - own.begin());
  return order;
}

static Expr transpose(Expr x, ArrayRef<int64_t> order) {
  return isIdentityPermutation(order) ? x : x.apply<TransposeOp>(order);
}

/// `x`, whose dimensions run along `own`, with one for each of `dims`.
static Expr arrange(Expr x, ArrayRef<unsigned> own, ArrayRef<Loops> dims) {
  x = transpose(x, findOrder(own, dims));
  auto counts = llvm::map_to_vector(dims, [](auto &dim) { return dim.size(); });
  if (llvm::all_of(counts, [](size_t count) { return count == 1; }))
    return x;
  ExprBuilder &b = x.getBuilder();
  // Groups come as a dimension that has been split for the convolution.
  if (auto split = Value(x).getDefiningOp<tensor::ExpandShapeOp>();
      split && llvm::equal(split.getReassociationIndices(), counts,
                           [](auto &group, size_t count) {
                             return group.size() == count;
                           }))
    return b(split.getSrc());
  SmallVector<Size> sizes = b.getSizes(x), merged;
  ArrayRef<Size> rest = sizes;
  for (size_t count : counts) {
    merged.push_back(product(rest.take_front(count)));
    rest = rest.drop_front(count);
  }
  return reshape(x, merged);
}

static bool isIdentity(Value scalar, Combiner combiner) {
  Attribute value;
  return scalar && matchPattern(scalar, m_Constant(&value)) &&
         value == getIdentity(combiner, scalar.getType());
}

/// Takes off what `image` is padded with along its spatial dimensions, if that
/// changes no window, and gives how much that is.
static SmallVector<int64_t> takePadding(Expr &image, const Sliding &sliding,
                                        Combiner combiner) {
  auto pad = Value(image).getDefiningOp<tensor::PadOp>();
  if (!pad || !isIdentity(pad.getConstantPaddingValue(), combiner))
    return {};
  SmallVector<int64_t> paddings;
  for (auto [dim, low, high] :
       llvm::enumerate(pad.getStaticLow(), pad.getStaticHigh())) {
    bool isSpatial =
        dim != 0 &&
        std::cmp_not_equal(dim, sliding.getChannelDim(image.getRank()));
    if (std::min(low, high) < 0 ||
        std::max(low, high) > (isSpatial ? kMaxExtent : 0))
      return {};
    if (isSpatial)
      llvm::append_values(paddings, low, high);
  }
  image = image.getBuilder()(pad.getSource());
  return paddings;
}

/// The type that the scull op takes its operands in. Null if it has none that
/// gives the same result.
static Type chooseOperandType(linalg::LinalgOp op) {
  Type result = getElementTypeOrSelf(op->getResult(0));
  if (isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(result))
    return result;
  Type own = getElementTypeOrSelf(op->getOperand(0));
  bool fits = own == getElementTypeOrSelf(op->getOperand(1)) &&
              (own.isInteger(8)
                   ? result.isInteger(32)
                   : own == result && (own.isInteger(32) || own.isInteger(64)));
  return fits ? own : nullptr;
}

/// Brings the result of the scull op into the shape of `init`, and adds that.
static Value finish(Expr out, Indexed init, const Roles &roles,
                    const Sliding &sliding, Combiner combiner) {
  ExprBuilder &b = out.getBuilder();
  Loops own = getLoops(init.map);
  SmallVector<Loops> dims = roles.getImageDims(roles.outputs);
  SmallVector<int64_t> order = findOrder(own, dims);
  SmallVector<Size> sizes = b.getSizes(init.value), all = b.getSizes(out),
                    wanted = all;
  // linalg's result need not have every window that fits.
  for (auto [axis, place] : llvm::enumerate(roles.places))
    wanted[sliding.getDim(static_cast<int64_t>(axis))] =
        sizes[llvm::find(own, place) - own.begin()];
  if (!llvm::equal(all, wanted, std::mem_fn(&Size::isSameAs)))
    out = b.makeSized<WindowOp>(
        wanted, out.getType().getElementType(), out,
        SmallVector<Value>(all.size(), Size(0).toValue(b)),
        SmallVector<int64_t>(all.size(), 1));
  if (llvm::any_of(dims, [](const Loops &dim) { return dim.size() != 1; }))
    out = reshape(out, applyPermutation(sizes, order));
  out = transpose(out, invertPermutationVector(order));
  if (auto fill = init.value.getDefiningOp<linalg::FillOp>();
      fill && isIdentity(fill.value(), combiner))
    return out;
  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  return buildTensor(b, {{init.value, identity}, {out, identity}}, identity,
                     sizes, out.getType().getElementType(), Combiner::assign,
                     [&](ImplicitLocOpBuilder &body, ValueRange elements) {
                       return arith::getReductionOp(combiner, body,
                                                    body.getLoc(), elements[0],
                                                    elements[1]);
                     });
}

void legalize::raiseSliding(linalg::LinalgOp op) {
  auto isTensor = [](Type type) {
    return isa<RankedTensorType>(type) &&
           !llvm::is_contained(cast<ShapedType>(type).getShape(), 0);
  };
  if (op.getNumDpsInputs() != 2 || op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperandTypes(), isTensor))
    return;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  unsigned first = maps[0].isProjectedPermutation(), second = 1 - first;
  auto arithmetic = matchArithmetic(op, &op->getOpOperand(first));
  Type type = chooseOperandType(op);
  Roles roles;
  if (!arithmetic || !type ||
      !roles.find(maps[first], maps[second], maps[2], arithmetic->isPool))
    return;
  SmallVector<int64_t> ranges = op.getStaticLoopRanges(), counts;
  for (unsigned loop : arithmetic->isPool ? roles.taps : roles.groups)
    counts.push_back(ranges[loop]);
  if (llvm::any_of(counts, ShapedType::isDynamic) ||
      llvm::product_of(counts) > kMaxExtent)
    return;

  ExprBuilder b(getNamedLocation(op), op);
  Sliding sliding = {roles.strides,
                     {},
                     roles.dilations,
                     "EXPLICIT",
                     roles.isChannelsLast ? "NHWC" : "NCHW"};
  Expr image = arrange(b(op->getOperand(first)), roles.imageLoops,
                       roles.getImageDims(roles.channels));
  SmallVector<int64_t> paddings =
      takePadding(image, sliding, arithmetic->combiner);
  sliding.paddings = paddings;
  image = castTo(image, type);
  Expr out;
  if (arithmetic->isPool) {
    sliding.kernel = counts;
    out = arithmetic->combiner == Combiner::addf
              ? sliding.apply<ReduceWindowSumOp>(image, Value())
              : sliding.apply<ReduceWindowMaxOp>(image);
  } else {
    sliding.groups = llvm::product_of(counts);
    SmallVector<Loops> dims = {roles.groups, roles.channels};
    llvm::append_range(dims.front(), roles.outputs);
    for (unsigned tap : roles.taps)
      dims.push_back({tap});
    Expr filter =
        arrange(b(op->getOperand(second)), getLoops(maps[second]), dims);
    out = sliding.apply<ConvOp>(image, castTo(filter, type));
  }
  Value result = finish(out, {op->getOperand(2), maps[2]}, roles, sliding,
                        arithmetic->combiner);
  op->getResult(0).replaceAllUsesWith(
      b.createOrFold<tensor::CastOp>(op->getResult(0).getType(), result));
  op->erase();
}
