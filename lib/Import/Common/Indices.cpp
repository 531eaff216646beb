//===- Indices.cpp - Idioms that make or follow indices -------------------===//

#include "scull/Import/Common/Idioms.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

static Term check(Term index, Term x, int64_t axis, StringRef user) {
  return index.apply("check_index", x, {{"axis", axis}, {"user", user}});
}

Term importer::takeUnchecked(Term x, Term index, int64_t axis) {
  axis = x.getAxis(axis);
  Sizes sizes(axis, 1);
  llvm::append_range(sizes, index.getSizes());
  sizes.append(x.getRank() - axis - 1, 1);
  return x.apply("gather_or_zero", reshape(index, sizes), {{"axis", axis}});
}

Term importer::take(Term x, Term index, int64_t axis, StringRef user) {
  Size size = x.getSize(axis);
  // One index that is known makes a window, which needs no check of values.
  if (std::optional<Sizes> known = x.getImporter().findSizes(index);
      known && known->size() == 1 && known->front().isStatic()) {
    Size at = known->front();
    at = at.getStatic() < 0 ? at + size : at;
    if (!size.isStatic() ||
        (at.getStatic() >= 0 && at.getStatic() < size.getStatic()))
      return regroup(narrow(x, axis, at, 1), x.getAxis(axis), 1,
                     index.getSizes());
  }
  // In this form shapes can be computed with it.
  if (index.getRank() == 1 && x.getImporter().findSizes(index))
    return x.apply("gather", index, {{"axis", axis}});
  return takeUnchecked(x, check(index, x, axis, user), axis);
}

/// Joins the dimensions of `x` that `index` names, and gives the positions in
/// that one.
static Term flattenIndexed(Term &x, Term index, int64_t first, StringRef user) {
  int64_t count = index.getKnownSize(-1);
  if (count == 0 || first < 0 || first >= index.getRank() ||
      count > x.getRank() - first)
    refuse("indices of {0} do not fit a tensor of rank {1}",
           countOf(count, "coordinate"), x.getRank());
  Term position;
  for (int64_t coordinate : llvm::seq(count)) {
    Term own = check(pick(index, -1, coordinate), x, first + coordinate, user);
    position = position ? position * x.getImporter().fromSize(
                                         x.getSize(first + coordinate)) +
                              own
                        : own;
  }
  x = regroup(x, first, count, Size(-1));
  return position;
}

static Term appendOnes(Term x, int64_t count) {
  return regroup(x, x.getRank(), 0, Sizes(count, 1));
}

Term importer::gatherND(Term x, Term index, int64_t batchRank, StringRef user) {
  Term position = flattenIndexed(x, index, batchRank, user);
  return x.apply("gather_or_zero",
                 appendOnes(position, x.getRank() - batchRank - 1),
                 {{"axis", batchRank}});
}

static Term scatter(Term x, Term index, Term updates, int64_t axis,
                    StringRef reduce) {
  if (reduce == "mean") {
    ElementType wide = x.isFloat() ? widen(x).getElement() : ElementType::I64;
    Term start = carryAs(x, wide);
    Term sum = scatter(start, index, carryAs(updates, wide), axis, "add"),
         count = scatter(fill(start, 1, x.getSizes()), index,
                         fill(start, 1, updates.getSizes()), axis, "add");
    return carryAs(sum.apply(x.isFloat() ? "div" : "floor_divide", count),
                   x.getElement());
  }
  if (x.isMask() && reduce != "assign")
    return castTo(scatter(castTo(x, ElementType::I32), index,
                          castTo(updates, ElementType::I32), axis, reduce),
                  ElementType::I1);
  return x.apply("scatter_or_drop", {index, updates},
                 {{"axis", axis}, {"reduce", reduce}});
}

Term importer::scatterND(Term x, Term index, Term updates, StringRef reduce,
                         StringRef user) {
  Sizes sizes = x.getSizes();
  Term position = flattenIndexed(x, index, 0, user);
  return reshape(
      scatter(x, appendOnes(position, x.getRank() - 1), updates, 0, reduce),
      sizes);
}

Term importer::scatterElements(Term x, Term index, Term updates, int64_t axis,
                               StringRef reduce, StringRef user) {
  axis = x.getAxis(axis);
  Term part = x;
  for (int64_t other : llvm::seq(index.ofRank(x.getRank()).getRank()))
    if (other != axis)
      part = narrow(part, other, 0, index.getSize(other));
  Term changed =
      scatter(part, check(index, x, axis, user), updates, axis, reduce);
  return part.getValue() == x.getValue()
             ? changed
             : place(changed, x, Sizes(x.getRank(), 0));
}

Term importer::oneHot(Term index, Size depth, int64_t axis) {
  index = unsqueeze(castTo(index, ElementType::I64), axis);
  return equal(index, alongAxis(index.getImporter().iota(depth),
                                index.getAxis(axis), index.getRank()));
}

Term importer::range(Term start, Term stop, Term step) {
  Importer &importer = start.getImporter();
  for (Term *bound : {&start, &stop, &step})
    *bound = reshape(*bound, {});
  if (step.toReal() == 0)
    refuse("a step must not be 0");
  Size count;
  if (start.isFloat()) {
    auto wide = [](Term x) { return castTo(x, ElementType::F64); };
    count = max(castTo(((wide(stop) - wide(start)) / wide(step)).apply("ceil"),
                       ElementType::I64)
                    .toSize(),
                0);
  } else {
    int64_t stride = std::max(step.toInteger(), -INT64_MAX);
    Size first = start.toSize(), end = stop.toSize();
    Size span = atLeastZero(importer, stride > 0 ? end - first : first - end);
    count = std::abs(stride) == 1
                ? span
                : max(span - 1, 0) / std::abs(stride) + min(span, 1);
  }
  return importer.iota(count, start.getElement()) * step + start;
}
