//===- WindowOps.cpp - Slicing and joining --------------------------------===//

#include "Rules.h"

#include "scull/Dialect/Scull/IR/Joining.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkCount(ShapeRule &rule, StringRef name, size_t count,
                                RankedTensorType type) {
  if (count == type.getShape().size())
    return success();
  return rule.fail(name, " must have one entry for each of x's ",
                   countOf(type.getRank(), "dimension"), ", but has ", count);
}

static LogicalResult checkSteps(ShapeRule &rule, ArrayRef<int64_t> steps,
                                RankedTensorType type) {
  if (llvm::is_contained(steps, 0))
    return rule.fail("a step must not be 0");
  return checkCount(rule, "steps", steps.size(), type);
}

/// A longer step takes the same elements, and this one cannot overflow.
static int64_t clampStep(int64_t step) {
  return std::clamp(step, -kMaxTensorBytes, kMaxTensorBytes);
}

//===----------------------------------------------------------------------===//
// slice
//===----------------------------------------------------------------------===//

/// The first index and the number of elements that a Python range takes.
static std::pair<Size, Size> resolveRange(Size size, int64_t start,
                                          int64_t stop, int64_t step) {
  int64_t shift = step < 0 ? -1 : 0;
  auto resolve = [&](int64_t index) {
    return index < 0 ? max(size + index, shift) : min(index, size + shift);
  };
  Size first = resolve(start), end = resolve(stop);
  Size span = max(step < 0 ? first - end : end - first, 0);
  return {max(first, 0), ceilDiv(span, std::abs(clampStep(step)))};
}

LogicalResult SliceOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (failed(checkCount(rule, "starts", op.getStarts().size(), type)) ||
      failed(checkCount(rule, "stops", op.getStops().size(), type)) ||
      failed(checkSteps(rule, op.getSteps(), type)))
    return failure();
  SmallVector<int64_t> shape(type.getShape());
  for (auto [size, start, stop, step] :
       llvm::zip_equal(shape, op.getStarts(), op.getStops(), op.getSteps()))
    if (ShapedType::isStatic(size))
      size = resolveRange(size, start, stop, step).second.getStatic();
  return rule.yield(type.clone(shape));
}

SmallVector<Value> SliceOp::decompose(ExprBuilder &b) {
  SmallVector<Size> sizes = b.getSizes(getX());
  SmallVector<Value> offsets;
  for (auto [size, start, stop, step] :
       llvm::zip_equal(sizes, getStarts(), getStops(), getSteps())) {
    Size first = 0;
    if (start != 0 || stop != INT64_MAX || step != 1)
      std::tie(first, size) = resolveRange(size, start, stop, step);
    offsets.push_back(first.toValue(b));
  }
  return {b.makeSized<WindowOp>(sizes, getType().getElementType(), getX(),
                                offsets,
                                llvm::map_to_vector(getSteps(), clampStep))};
}

//===----------------------------------------------------------------------===//
// pad and concat
//===----------------------------------------------------------------------===//

static Expr repeat(Expr value, ArrayRef<Size> sizes) {
  ExprBuilder &b = value.getBuilder();
  return b.makeSized<BroadcastToOp>(sizes, value.getType().getElementType(),
                                    value);
}

Expr scull::placeAt(Expr x, Expr base, ArrayRef<Size> offsets) {
  auto values = llvm::map_to_vector(
      offsets, [&](Size offset) { return offset.toValue(x.getBuilder()); });
  return x.apply<PlaceOp>(base, values, SmallVector<int64_t>(values.size(), 1));
}

LogicalResult PadOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (failed(checkCount(rule, "low", op.getLow().size(), type)) ||
      failed(checkCount(rule, "high", op.getHigh().size(), type)) ||
      (op.getValue() && failed(rule.checkNumber(*op.getValue(), type))))
    return failure();
  SmallVector<int64_t> shape(type.getShape());
  for (auto [size, low, high] :
       llvm::zip_equal(shape, op.getLow(), op.getHigh())) {
    for (int64_t count : {low, high})
      if (count < 0 || count > kMaxTensorBytes)
        return rule.fail("padding must be from 0 to 2^50, but is ", count);
    if (ShapedType::isStatic(size))
      size += low + high;
  }
  return rule.yield(type.clone(shape));
}

SmallVector<Value> PadOp::decompose(ExprBuilder &b) {
  Expr x = b(getX());
  SmallVector<Size> sizes = b.getSizes(x);
  for (auto [size, low, high] : llvm::zip_equal(sizes, getLow(), getHigh()))
    size = size + (low + high);
  Expr value = getValue() ? b.constant(*getValue()) : x.number(0);
  return {placeAt(x, repeat(value, sizes), llvm::to_vector_of<Size>(getLow()))};
}

LogicalResult ConcatOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (op.getParts().empty())
    return rule.fail("needs at least one part");
  RankedTensorType first = getTensorType(op.getParts().front());
  if (failed(rule.checkAxis(op.getAxis(), first.getRank())))
    return failure();
  int64_t axis = wrapAxis(op.getAxis(), first.getRank());
  SmallVector<int64_t> shape(first.getShape());
  for (auto [index, part] : llvm::drop_begin(llvm::enumerate(op.getParts()))) {
    std::string name = "part " + std::to_string(index);
    if (failed(rule.checkElementTypes({"part 0", first}, {name, part})))
      return failure();
    ArrayRef<int64_t> own = getTensorType(part).getShape();
    bool fits = own.size() == shape.size();
    for (int64_t dim = 0; fits && dim < first.getRank(); ++dim) {
      bool isKnown =
          ShapedType::isStatic(shape[dim]) && ShapedType::isStatic(own[dim]);
      if (dim == axis)
        shape[dim] = isKnown
                         ? std::min(shape[dim] + own[dim], 2 * kMaxTensorBytes)
                         : ShapedType::kDynamic;
      else if (isKnown)
        fits = shape[dim] == own[dim];
      else
        shape[dim] = std::max(shape[dim], own[dim]);
    }
    if (!fits)
      return rule.fail(name, " (", formatShape(own), ") must match part 0 (",
                       formatShape(first.getShape()), ") except along axis ",
                       op.getAxis());
  }
  return rule.yield(first.clone(shape));
}

Expr scull::join(ExprBuilder &b, ValueRange parts, int64_t axis) {
  // The code for an element looks at every part, so many are joined as a tree.
  // Where their ends are known, a CPU runs only one part's code.
  constexpr size_t kMaxKnownParts = 32, kMaxOpenParts = 4;
  bool isOpen = llvm::any_of(parts, [&](Value part) {
    return getTensorType(part).isDynamicDim(axis);
  });
  if (size_t most = isOpen ? kMaxOpenParts : kMaxKnownParts;
      parts.size() > most) {
    SmallVector<Value> groups;
    size_t step = std::max(llvm::divideCeil(parts.size(), most), most);
    for (; !parts.empty();
         parts = parts.drop_front(std::min(step, parts.size())))
      groups.push_back(join(b, parts.take_front(step), axis));
    return join(b, groups, axis);
  }
  SmallVector<Size> sizes = b.getSizes(parts.front());
  SmallVector<Size> ends = {0};
  for (Value part : parts)
    ends.push_back(ends.back() + b.getSizes(part)[axis]);
  sizes[axis] = ends.back();
  Expr zero = b(parts.front()).number(0), joined = repeat(zero, sizes);
  SmallVector<Size> offsets(sizes.size(), 0);
  for (auto [part, start] : llvm::zip(parts, ends)) {
    // A part that is too small would otherwise leave a gap, and pass unnoticed.
    sizes[axis] = b.getSizes(part)[axis];
    offsets[axis] = start;
    joined = placeAt(shapedAs(b(part), repeat(zero, sizes)), joined, offsets);
  }
  return joined;
}

SmallVector<Value> ConcatOp::decompose(ExprBuilder &b) {
  return {join(b, getParts(), wrapAxis(getAxis(), getType().getRank()))};
}

//===----------------------------------------------------------------------===//
// window and place
//===----------------------------------------------------------------------===//

static LogicalResult checkWindow(ShapeRule &rule, ShapeRule::Named part,
                                 ShapeRule::Named whole, ValueRange offsets,
                                 ArrayRef<int64_t> steps) {
  if (failed(rule.checkElementTypes(part, whole)))
    return failure();
  if (part.type.getRank() != whole.type.getRank())
    return rule.fail(part.name, " and ", whole.name,
                     " must have the same rank");
  if (failed(checkCount(rule, "offsets", offsets.size(), part.type)) ||
      failed(checkSteps(rule, steps, part.type)))
    return failure();
  for (auto [dim, size, fullSize, offset, step] : llvm::enumerate(
           part.type.getShape(), whole.type.getShape(), offsets, steps)) {
    if (step != clampStep(step))
      return rule.fail("step ", step, " is above the limit of 2^50");
    std::optional<int64_t> first = getConstantIntValue(offset);
    if (!first || size <= 0 || ShapedType::isDynamic(fullSize))
      continue;
    int64_t room = step < 0 ? *first : fullSize - 1 - *first;
    if (*first < 0 || *first >= fullSize || size - 1 > room / std::abs(step))
      return rule.fail(countOf(size, "element"), " from index ", *first,
                       " in steps of ", step, " do not fit in dimension ", dim,
                       " of ", whole.name, " (", fullSize, ")");
  }
  return success();
}

LogicalResult WindowOp::verify() {
  ShapeRule rule(*this);
  return checkWindow(rule, {"the result", getType()}, {"x", getX()},
                     getOffsets(), getSteps());
}

LogicalResult PlaceOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkWindow(rule, {"x", op.getX()}, {"base", op.getBase()},
                         op.getOffsets(), op.getSteps())))
    return failure();
  return rule.yield(op.getBase().getType());
}

OpFoldResult WindowOp::fold(FoldAdaptor) {
  bool isAll =
      getSizes().empty() && getType() == getX().getType() &&
      llvm::all_of(getSteps(), [](int64_t step) { return step == 1; }) &&
      llvm::all_of(getOffsets(), isZeroInteger);
  return isAll ? getX() : Value();
}

UNARY_RULE(WindowOp, d.apply<PlaceOp>(zerosLike(x), getOffsets(), getSteps()))

void PlaceOp::pullBack(Pullback &p) {
  Expr d = p.of(getOut());
  ExprBuilder &b = d.getBuilder();
  p.add(getX(),
        b.makeSized<WindowOp>(b.getSizes(getX()), getType().getElementType(), d,
                              getOffsets(), getSteps()));
  if (p.varies(getBase()))
    p.add(getBase(),
          zerosLike(p(getX())).apply<PlaceOp>(d, getOffsets(), getSteps()));
}
