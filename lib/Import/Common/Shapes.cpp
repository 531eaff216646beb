//===- Shapes.cpp - Idioms that reshape tensors or take parts of them -----===//

#include "scull/Import/Common/Idioms.h"

#include "scull/Support/Limits.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

Size importer::divide(Size size, Size parts) {
  if (parts.getStaticOr(1) <= 0)
    refuse("a size cannot be divided into {0} parts", parts.getStatic());
  return size / max(parts, 1);
}

Size importer::atLeastZero(Importer &importer, Size size) {
  return importer.isNonNegative(size) ? size : max(size, 0);
}

/// Replaces a -1 in `sizes`, so that they have as many elements as `old`.
static void fillIn(Sizes &sizes, Sizes old) {
  auto isOpen = [](Size size) { return size.is(-1); };
  Size *open = llvm::find_if(sizes, isOpen);
  if (open == sizes.end())
    return;
  if (llvm::count_if(sizes, isOpen) > 1)
    refuse("only one size may be -1");
  // What cancels leaves a size that is known, or one that others share.
  Sizes others;
  for (Size &size : sizes) {
    Size *same =
        llvm::find_if(old, [&](Size own) { return own.isSameAs(size); });
    if (same != old.end() && !size.is(0))
      old.erase(same);
    else if (&size != open)
      others.push_back(size);
  }
  *open = divide(product(old), product(others));
}

Term importer::reshapeLoosely(Term x, Sizes sizes, bool copiesZeros) {
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (copiesZeros && size.is(0))
      size = x.getSize(static_cast<int64_t>(axis));
  fillIn(sizes, x.getSizes());
  return reshape(x, sizes);
}

Term importer::regroup(Term x, int64_t first, int64_t count,
                       ArrayRef<Size> sizes) {
  if (first < 0 || count < 0 || first + count > x.getRank())
    refuse("a tensor of rank {0} has too few dimensions", x.getRank());
  Sizes all = x.getSizes(), middle(sizes);
  fillIn(middle, Sizes(ArrayRef(all).slice(first, count)));
  all.insert(all.erase(all.begin() + first, all.begin() + first + count),
             middle.begin(), middle.end());
  return reshape(x, all);
}

Term importer::unsqueeze(Term x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : x.apply("expand_dims", {}, {{"axes", axes}});
}

Term importer::squeeze(Term x, ArrayRef<int64_t> axes) {
  Ints dropped = x.getAxes(axes);
  Sizes kept;
  for (auto [axis, size] : llvm::enumerate(x.getSizes())) {
    if (!llvm::is_contained(dropped, static_cast<int64_t>(axis)))
      kept.push_back(size);
    else if (size.getStaticOr(1) != 1)
      refuse("the axis {0} has size {1}, so it cannot be squeezed", axis,
             size.getStatic());
  }
  return reshape(x, kept);
}

Term importer::alongAxis(Term vector, int64_t axis, int64_t rank) {
  if (axis < 0 || axis >= rank)
    refuse("a tensor of rank {0} has no axis {1}", rank, axis);
  Sizes sizes(rank, 1);
  sizes[axis] = vector.ofRank(1).getSize(0);
  return reshape(vector, sizes);
}

Term importer::indicesAlong(Term x, int64_t axis) {
  return alongAxis(x.getImporter().iota(x.getSize(axis)), x.getAxis(axis),
                   x.getRank());
}

Term importer::moveAxis(Term x, int64_t from, int64_t to) {
  from = x.getAxis(from);
  to = x.getAxis(to);
  Ints order = x.getAxesFrom(0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return from == to ? x : transpose(x, order);
}

Term importer::expand(Term x, ArrayRef<Size> sizes) {
  Sizes all(std::max<int64_t>(x.getRank() - std::ssize(sizes), 0), 1),
      own = x.getSizes();
  llvm::append_range(all, sizes);
  for (auto [size, kept] : llvm::zip(llvm::reverse(all), llvm::reverse(own)))
    if (size.is(1))
      size = kept;
  return broadcastTo(x, all);
}

/// Repeats `x` along a new dimension beside `axis`, and joins the two.
static Term repeat(Term x, int64_t axis, Size count, bool isInner) {
  if (count.is(1))
    return x;
  axis = x.getAxis(axis);
  Size size = x.getSize(axis);
  x = unsqueeze(x, axis + isInner);
  Sizes sizes = x.getSizes();
  sizes[axis + isInner] = count;
  return regroup(broadcastTo(x, sizes), axis, 2, size * count);
}

Term importer::tile(Term x, ArrayRef<Size> repeats) {
  x.ofRank(std::ssize(repeats));
  for (int64_t axis : llvm::seq(x.getRank()))
    x = repeat(x, axis, repeats[axis], /*isInner=*/false);
  return x;
}

Term importer::repeatEach(Term x, int64_t axis, Size count) {
  return repeat(x, axis, count, /*isInner=*/true);
}

Term importer::stack(ArrayRef<Term> parts, int64_t axis) {
  return concat(llvm::map_to_vector(
                    parts, [&](Term part) { return unsqueeze(part, axis); }),
                axis);
}

Term importer::slice(Term x, int64_t axis, Size start, Size stop,
                     int64_t step) {
  if (step == 0)
    refuse("a step must not be 0");
  step = std::clamp(step, -kMaxTensorBytes, kMaxTensorBytes);
  Importer &importer = x.getImporter();
  Size size = x.getSize(axis);
  // Only a 1 that is known broadcasts. So `x[:1]` has that size, and the call
  // fails if x is too short.
  if (int64_t at = start.getStaticOr(INT64_MAX);
      !size.isStatic() && step == 1 && at > -kMaxTensorBytes &&
      at < INT32_MAX &&
      (at == -1 ? stop.getStaticOr(0) >= INT32_MAX : stop.is(at + 1)))
    return narrow(x, axis, at < 0 ? size + start : start, 1);
  int64_t shift = step < 0 ? -1 : 0;
  auto resolve = [&](Size index) -> Size {
    if (index.getStaticOr(0) >= kMaxTensorBytes || index.isSameAs(size))
      return size + shift;
    if (index.is(0) && step > 0)
      return 0;
    if (importer.isNonNegative(index))
      return min(index, size + shift);
    Size isNegative = 0 - min(max(index, -1), 0);
    return min(max(index + size * isNegative, shift), size + shift);
  };
  Size first = resolve(start), end = resolve(stop);
  Size span = first.is(0) && step > 0
                  ? end
                  : max(step < 0 ? first - end : end - first, 0);
  return narrow(x, axis, step < 0 ? max(first, 0) : first,
                ceilDiv(span, std::abs(step)), step);
}

Term importer::pick(Term x, int64_t axis, Size index) {
  return squeeze(narrow(x, axis, index, 1), axis);
}

Term importer::flip(Term x, int64_t axis) {
  Size size = x.getSize(axis);
  return narrow(x, axis, max(size - 1, 0), size, -1);
}

Terms importer::split(Term x, int64_t axis, ArrayRef<Size> lengths) {
  Sizes sizes = x.getSizes();
  Size &total = sizes[x.getAxis(axis)], given = total;
  total = 0;
  for (Size length : lengths)
    total = total + length;
  if (given.isStatic() && total.isStatic() && !given.isSameAs(total))
    refuse("its parts add up to {0}, not {1}", total.getStatic(),
           given.getStatic());
  x = reshape(x, sizes);
  Terms parts;
  Size start = 0;
  for (Size length : lengths)
    parts.push_back(
        narrow(x, axis, std::exchange(start, start + length), length));
  return parts;
}

/// The index among `size` elements that `index` stands for beyond their border.
static Term foldIndex(Term index, Term size, Border border) {
  if (border == Border::Edge)
    return clamp(index, 0.0, size - 1.0);
  if (border == Border::Wrap)
    return index.apply("remainder", size);
  Term period = maximum(size * 2.0 - 2.0, 1.0);
  index = index.apply("remainder", period);
  return minimum(index, period - index);
}

Term importer::pad(Term x, ArrayRef<Size> low, ArrayRef<Size> high,
                   Border border, Term value) {
  Importer &importer = x.ofRank(std::ssize(low)).getImporter();
  Sizes sizes, offsets;
  for (int64_t axis : llvm::seq(x.getRank())) {
    Size before = atLeastZero(importer, low[axis]),
         after = atLeastZero(importer, high[axis]);
    Size cut = before.isSameAs(low[axis]) ? 0 : before - low[axis],
         cutAfter = after.isSameAs(high[axis]) ? 0 : after - high[axis];
    Size kept = x.getSize(axis) - cut - cutAfter;
    // One end may cut into what the other has added.
    if (border == Border::Constant && kept.isStatic() && kept.getStatic() < 0) {
      before = kept + before + after;
      kept = cut = after = 0;
    }
    x = narrow(x, axis, cut, kept);
    offsets.push_back(before);
    sizes.push_back(kept + before + after);
    if (border == Border::Constant || sizes.back().isSameAs(kept))
      continue;
    Term index = importer.iota(sizes.back()) - importer.fromSize(before);
    x = takeUnchecked(x, foldIndex(index, importer.fromSize(kept), border),
                      axis);
  }
  if (border != Border::Constant ||
      llvm::equal(sizes, x.getSizes(), std::mem_fn(&Size::isSameAs)))
    return x;
  return place(x, broadcastTo(value ? reshape(value, {}) : x.number(0), sizes),
               offsets);
}

Term importer::keepTriangle(Term x, Term diagonal, bool isUpper) {
  Term offset = indicesAlong(x, -1) - indicesAlong(x, -2);
  diagonal = reshape(castTo(diagonal, ElementType::I64), {});
  return select(isUpper ? offset >= diagonal : offset <= diagonal, x, 0.0);
}

Term importer::accumulate(Term x, int64_t axis,
                          function_ref<Term(Term, Term)> combine) {
  int64_t size = x.getKnownSize(axis);
  for (int64_t reach = 1; reach < size; reach *= 2)
    x = concat({narrow(x, axis, 0, reach),
                combine(narrow(x, axis, 0, size - reach),
                        narrow(x, axis, reach, size - reach))},
               axis);
  return x;
}
