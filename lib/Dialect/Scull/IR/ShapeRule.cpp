//===- ShapeRule.cpp - Building blocks of shape inference -----------------===//

#include "scull/Dialect/Scull/IR/ShapeRule.h"

#include "mlir/IR/TypeUtilities.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::scull;

SmallVector<int64_t> scull::wrapAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return wrapAxis(axis, rank); });
}

int64_t scull::getPlacementStart(int64_t rank, int64_t fullRank, int64_t axis) {
  if (rank >= fullRank)
    return 0;
  return axis >= 0 ? axis : fullRank - rank + 1 + axis;
}

static bool mayEqual(int64_t a, int64_t b) {
  return a == b || ShapedType::isDynamic(a) || ShapedType::isDynamic(b);
}

ShapeRule::ShapeRule(Operation *op)
    : ShapeRule(cast<NameLoc>(getNamedLocation(op)).getName(), op->getLoc()) {}

LogicalResult ShapeRule::yield(Type type) {
  if (type)
    results.push_back(type);
  return success(type != nullptr);
}

LogicalResult ShapeRule::yield(std::initializer_list<Type> types) {
  return success(
      llvm::all_of(types, [&](Type type) { return succeeded(yield(type)); }));
}

LogicalResult ShapeRule::checkResults(TypeRange declared) const {
  for (auto [index, given, inferred] : llvm::enumerate(declared, results))
    if (failed(verifyCompatibleShape(given, inferred)) ||
        getElementTypeOrSelf(given) != getElementTypeOrSelf(inferred))
      return fail("result ", index, " has type ", given,
                  ", but the operands give ", inferred);
  return success();
}

LogicalResult ShapeRule::checkElementTypes(Named a, Named b) const {
  if (a.type.getElementType() == b.type.getElementType())
    return success();
  return fail(a.name, " (", a.type.getElementType(), ") and ", b.name, " (",
              b.type.getElementType(), ") must have the same element type");
}

LogicalResult ShapeRule::checkNumber(TypedAttr value,
                                     RankedTensorType type) const {
  if (isa<FloatAttr, IntegerAttr>(value) &&
      value.getType() == type.getElementType())
    return success();
  return fail("value must be a number of type ", type.getElementType(),
              ", but is ", value);
}

LogicalResult ShapeRule::checkAxis(int64_t axis, int64_t rank) const {
  if (axis >= -rank && axis < rank)
    return success();
  return fail("axis ", axis, " is out of range for rank ", rank);
}

LogicalResult ShapeRule::checkAxes(StringRef name, ArrayRef<int64_t> axes,
                                   int64_t rank) const {
  llvm::SmallBitVector seen(rank);
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank)
      return fail(name, " holds axis ", axis,
                  ", which is out of range for rank ", rank);
    int64_t dim = wrapAxis(axis, rank);
    if (seen.test(dim))
      return fail(name, " names dimension ", dim, " twice");
    seen.set(dim);
  }
  return success();
}

FailureOr<int64_t> ShapeRule::place(Named part, Named whole,
                                    int64_t axis) const {
  int64_t rank = part.type.getRank(), fullRank = whole.type.getRank();
  if (rank == fullRank) {
    if (axis == -1 || axis == 0 ||
        succeeded(verifyCompatibleShape(part.type, whole.type)))
      return 0;
    return fail("axis must be -1 or 0 where ", part.name, " and ", whole.name,
                " differ in shape but not in rank, but is ", axis);
  }
  int64_t start = getPlacementStart(rank, fullRank, axis);
  if (start < 0 || start > fullRank - std::min<int64_t>(rank, 1))
    return fail("axis ", axis, " is out of range for placing ", part.name,
                " of rank ", rank, " in ", whole.name, " of rank ", fullRank);
  for (int64_t dim = fullRank - start; dim < rank; ++dim)
    if (!mayEqual(part.type.getDimSize(dim), 1))
      return fail("dimension ", dim, " of ", part.name, " (",
                  part.type.getDimSize(dim), ") must be 1 to hang over the end",
                  " of ", whole.name, ", with ", part.name, " placed at axis ",
                  axis);
  return start;
}

LogicalResult ShapeRule::checkStretch(Named part, Named whole,
                                      int64_t axis) const {
  if (failed(checkElementTypes(part, whole)))
    return failure();
  if (part.type.getRank() > whole.type.getRank())
    return fail("the rank of ", part.name, " (", part.type.getRank(),
                ") must not exceed that of ", whole.name, " (",
                whole.type.getRank(), ")");
  FailureOr<int64_t> start = place(part, whole, axis);
  if (failed(start))
    return failure();
  for (auto [dim, size, fullSize] :
       llvm::zip(llvm::seq(part.type.getRank()), part.type.getShape(),
                 whole.type.getShape().drop_front(*start)))
    if (size != 1 && !mayEqual(size, fullSize))
      return fail("dimension ", dim, " of ", part.name, " (", size,
                  ") must be 1 or equal dimension ", dim + *start, " of ",
                  whole.name, " (", fullSize, ")");
  return success();
}

RankedTensorType ShapeRule::unify(Named a, Named b) const {
  if (failed(checkElementTypes(a, b)))
    return {};
  if (failed(verifyCompatibleShape(a.type, b.type))) {
    (void)fail(a.name, " (", formatShape(a.type.getShape()), ") and ", b.name,
               " (", formatShape(b.type.getShape()),
               ") must have the same shape");
    return {};
  }
  SmallVector<int64_t> shape(a.type.getShape());
  for (auto [size, other] : llvm::zip_equal(shape, b.type.getShape()))
    if (ShapedType::isDynamic(size))
      size = other;
  return a.type.clone(shape);
}

RankedTensorType ShapeRule::broadcastShapes(Named a, Named b,
                                            int64_t axis) const {
  bool swapped = a.type.getRank() < b.type.getRank();
  Named whole = swapped ? b : a, part = swapped ? a : b;
  FailureOr<int64_t> start = place(part, whole, axis);
  if (failed(start))
    return {};
  SmallVector<int64_t> shape(whole.type.getShape());
  for (auto [dim, size, fullSize] :
       llvm::zip(llvm::seq(part.type.getRank()), part.type.getShape(),
                 MutableArrayRef(shape).drop_front(*start))) {
    if (size == 1)
      continue;
    if (fullSize != 1 && !mayEqual(size, fullSize)) {
      (void)fail("dimension ", dim + *start, " of ", whole.name, " (", fullSize,
                 ") and dimension ", dim, " of ", part.name, " (", size,
                 ") must be equal or 1, with ", part.name, " placed at axis ",
                 axis);
      return {};
    }
    if (fullSize == 1 || ShapedType::isDynamic(fullSize))
      fullSize = size;
  }
  return a.type.clone(shape);
}

RankedTensorType ShapeRule::broadcast(Value x, Value y, int64_t axis) const {
  if (failed(checkElementTypes({"x", x}, {"y", y})))
    return {};
  return broadcastShapes({"x", x}, {"y", y}, axis);
}

RankedTensorType ShapeRule::reduce(Value x, ArrayRef<int64_t> axes,
                                   bool keepDims, bool allowEmpty) const {
  RankedTensorType type = getTensorType(x);
  if (failed(checkAxes("axes", axes, type.getRank())))
    return {};
  SmallVector<int64_t> reduced = wrapAxes(axes, type.getRank()), shape;
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    if (!llvm::is_contained(reduced, static_cast<int64_t>(dim))) {
      shape.push_back(size);
    } else if (size == 0 && !allowEmpty) {
      (void)fail("dimension ", dim, " of x is empty, so there is no element ",
                 "to choose");
      return {};
    } else if (keepDims) {
      shape.push_back(1);
    }
  }
  return type.clone(shape);
}

RankedTensorType ShapeRule::reduceMatrix(Value x, int64_t axis) const {
  int64_t rank = getTensorType(x).getRank();
  if (rank == 2)
    return reduce(x, axis, /*keepDims=*/false);
  (void)fail("x must have rank 2, but has rank ", rank);
  return {};
}
