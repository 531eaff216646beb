//===- IndexRules.cpp - Ops that read or write parts of tensors -----------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// A tensor for each of the `count` bounds that `item` has.
static Terms getBounds(const Item &item, size_t count) {
  Terms bounds;
  if (item.list) {
    bounds.assign(item.list->begin(), item.list->end());
  } else if (Term all =
                 regroup(item.getTensor(), 0, item.tensor.getRank(), Size(-1));
             all.getSize(0).is(static_cast<int64_t>(count))) {
    for (int64_t index : llvm::seq(all.getKnownSize(0)))
      bounds.push_back(narrow(all, 0, index, 1));
  }
  if (bounds.size() != count)
    refuse("it needs a bound for each axis");
  return bounds;
}

/// Python's `x[1:]` is saved with the largest i32 for its end.
static Size toBound(Term bound) {
  Size size = bound.toSize();
  return size.is(INT32_MAX) ? Size(INT64_MAX) : size;
}

namespace {
/// What a slice takes along one axis.
struct Cut {
  int64_t axis;
  Term start, stop;
  int64_t step;
  /// Whether it is the one index `start`, whose axis the result lacks.
  bool isIndex;
};
} // namespace

/// The bounds are the inputs from `first` on.
static SmallVector<Cut> getCuts(const Call &call, size_t first,
                                StringRef dropped) {
  Term x = call[0];
  Ints axes = x.getAxes(call.getIntegers("axes")),
       indexed = x.getAxes(call.getIntegers(dropped));
  Terms starts = getBounds(call.getItem(first), axes.size()),
        stops = getBounds(call.getItem(first + 1), axes.size());
  Terms steps;
  if (call.inputs.size() > first + 2)
    steps = getBounds(call.getItem(first + 2), axes.size());
  if (!llvm::all_of(indexed, [&](int64_t axis) {
        return llvm::is_contained(axes, axis);
      }))
    refuse("it drops an axis that it does not cut");
  SmallVector<Cut> cuts;
  for (auto [index, axis] : llvm::enumerate(axes))
    cuts.push_back({axis, starts[index], stops[index],
                    steps.empty() ? 1 : steps[index].toInteger(),
                    llvm::is_contained(indexed, axis)});
  // So that dropping one leaves the positions of the others alone.
  llvm::sort(cuts, [](const Cut &a, const Cut &b) { return a.axis > b.axis; });
  return cuts;
}

static Term takePart(Term x, const Cut &cut) {
  if (cut.isIndex)
    return take(x, reshape(cut.start, {}), cut.axis, "slice");
  return slice(x, cut.axis, toBound(cut.start), toBound(cut.stop), cut.step);
}

/// `value` may have more dimensions than `sizes`, if those have size 1.
static Term fit(Term value, ArrayRef<Size> sizes) {
  int64_t excess = std::max<int64_t>(value.getRank() - std::ssize(sizes), 0);
  return broadcastTo(regroup(value, 0, excess, {}), sizes);
}

/// `x`, with `value` in the part that `cuts` take.
static Term putPart(Term x, ArrayRef<Cut> cuts, Term value) {
  if (cuts.empty())
    return fit(value, x.getSizes());
  const Cut &cut = cuts.front();
  Term part = putPart(takePart(x, cut), cuts.drop_front(), value);
  if (cut.isIndex) {
    Term index = reshape(castTo(cut.start, ElementType::I64), {})
                     .apply("check_index", x,
                            {{"axis", cut.axis}, {"user", "set_value"}});
    return select(equal(indicesAlong(x, cut.axis), index),
                  unsqueeze(part, cut.axis), x);
  }
  Importer &importer = x.getImporter();
  Size size = x.getSize(cut.axis), start = toBound(cut.start);
  Size isNegative = 0 - min(max(start, -1), 0);
  start = max(min(start + size * isNegative, size - (cut.step < 0)), 0);
  SmallVector<Value> operands = {part.getValue(), x.getValue()};
  Ints steps(x.getRank(), 1);
  steps[cut.axis] = cut.step;
  for (int64_t axis : llvm::seq(x.getRank()))
    operands.push_back(
        (axis == cut.axis ? start : Size(0)).toValue(importer.getBuilder()));
  return importer.create("place", operands, {{"steps", steps}}).front();
}

static Term setValue(const Call &call, Term value, size_t firstBound) {
  if (!call.getIntegers("none_axes").empty() &&
      !product(value.getSizes()).is(1))
    lack("it assigns several values through an index that has None");
  return putPart(call[0], getCuts(call, firstBound, "decrease_axes"),
                 castTo(value, call[0].getElement()));
}

static Term convertIndexPut(const Call &call) {
  Term x = call[0], value = call[2];
  Terms indices(call.getItem(1).getList());
  bool adds = call.getFlag("accumulate");
  if (llvm::any_of(indices, std::mem_fn(&Term::isMask))) {
    int64_t rank = indices.front().getRank();
    if (indices.size() > 1 || rank > x.getRank() ||
        (value.getRank() > x.getRank() - rank &&
         !product(value.getSizes()).is(1)))
      lack("it spreads several values over a mask, or has several masks");
    Sizes sizes = x.getSizes();
    Term mask = regroup(indices.front(), rank, 0, Sizes(x.getRank() - rank, 1));
    value = fit(value, ArrayRef(sizes).drop_front(rank));
    return select(broadcastTo(mask, sizes), adds ? x + value : value, x);
  }
  for (Term &index : indices)
    index = castTo(index, ElementType::I64);
  Term positions = stack(broadcastAll(indices), -1);
  return scatterND(
      x, positions,
      fit(value, gatherND(x, positions, 0, "index_put").getSizes()),
      adds ? "add" : "assign", "index_put");
}

/// As much of `x` as `index` has, along each axis but `kept`.
static Term cropTo(Term x, Term index, std::optional<int64_t> kept) {
  for (int64_t axis : llvm::seq(index.ofRank(x.getRank()).getRank()))
    if (axis != kept)
      x = narrow(x, axis, 0, index.getSize(axis));
  return x;
}

static Term takeAlong(Term x, Term index, int64_t axis) {
  axis = x.getAxis(axis);
  return cropTo(x, index, axis)
      .apply("take_along_axis", index, {{"axis", axis}});
}

static Term convertPutAlong(const Call &call) {
  if (!call.getFlag("include_self", true))
    lack("it leaves out the elements that were there");
  return scatterElements(
      call[0], call[1], cropTo(call[2], call[1], std::nullopt),
      call.getInteger("axis"),
      call.getChoice("reduce", {"assign", "add", "amax", "amin"}),
      "put_along_axis");
}

/// A column of indices counts as a vector.
static Term toVector(Term index) {
  return index.getRank() == 2 ? squeeze(index, 1) : index;
}

/// The diagonal becomes the last dimension.
static Term convertDiagonal(const Call &call) {
  Term x = call[0];
  Ints axes = x.getAxes({call.getInteger("axis1"), call.getInteger("axis2")});
  Ints order = x.getAxesFrom(0);
  llvm::erase_if(order,
                 [&](int64_t axis) { return llvm::is_contained(axes, axis); });
  llvm::append_range(order, axes);
  int64_t offset = std::max(call.getInteger("offset"), -INT64_MAX);
  x = slice(transpose(x, order), offset < 0 ? -2 : -1, std::abs(offset),
            INT64_MAX);
  Term index = call.importer.iota(min(x.getSize(-2), x.getSize(-1))) *
               call.importer.fromSize(x.getSize(-1) + 1);
  return takeUnchecked(regroup(x, x.getRank() - 2, 2, Size(-1)), index, -1);
}

static Term convertOneHot(const Call &call) {
  Size depth = castTo(call[1], ElementType::I64).toSize();
  Term index =
      call[0].apply("check_index", call.importer.iota(depth),
                    {{"axis", 0}, {"from_end", false}, {"user", "one_hot"}});
  return oneHot(index, depth, -1);
}

static Term convertSequenceMask(const Call &call) {
  Size length = castTo(call[1], ElementType::I64).toSize();
  if (length.getStaticOr(0) < 0)
    lack("the shape of its result depends on the data. Give it a maxlen");
  return call.importer.iota(length) <
         unsqueeze(castTo(call[0], ElementType::I64), -1);
}

static void addSlices(Rules &rules) {
  for (StringRef op : {"slice", "strided_slice"})
    rules.add(op, "axes infer_flags decrease_axis", [](const Call &call) {
      Term x = call[0];
      for (const Cut &cut : getCuts(call, 1, "decrease_axis"))
        x = takePart(x, cut);
      return x;
    });
  rules.add("set_value", "axes decrease_axes none_axes shape values",
            [](const Call &call) {
              Ints shape = call.getIntegers("shape");
              return setValue(call,
                              reshape(getListed(call, "values"),
                                      Sizes(shape.begin(), shape.end())),
                              1);
            });
  rules.add("set_value_with_tensor", "axes decrease_axes none_axes",
            [](const Call &call) { return setValue(call, call[1], 2); });
}

void pir::addIndexRules(Rules &rules) {
  addSlices(rules);
  rules.add("embedding", "padding_idx sparse", [](const Call &call) {
    return call[0].apply("embedding", call[1],
                         {{"padding_idx", call.getInteger("padding_idx")}});
  });
  rules.add("gather", "", [](const Call &call) {
    return take(call[0], toVector(call[1]), call[2].toInteger(), "gather");
  });
  rules.add("index_select", "axis", [](const Call &call) {
    return take(call[0], toVector(call[1]), call.getInteger("axis"),
                "index_select");
  });
  rules.add("gather_nd", "", [](const Call &call) {
    return gatherND(call[0], call[1], 0, "gather_nd");
  });
  rules.add("take_along_axis", "axis", [](const Call &call) {
    return takeAlong(call[0], call[1], call.getInteger("axis"));
  });
  rules.add("index_sample", "",
            [](const Call &call) { return takeAlong(call[0], call[1], 1); });
  rules.add("put_along_axis", "axis reduce include_self", convertPutAlong);
  rules.add("scatter", "overwrite", [](const Call &call) {
    return call[0].apply("scatter", {toVector(call[1]), call[2]},
                         {{"overwrite", call.getFlag("overwrite", true)}});
  });
  rules.add("scatter_nd_add", "", [](const Call &call) {
    return scatterND(call[0], call[1], call[2], "add", "scatter_nd_add");
  });
  rules.add("index_add", "axis", [](const Call &call) {
    int64_t axis = call.getInteger("axis");
    return moveAxis(scatterND(moveAxis(call[0], axis, 0),
                              unsqueeze(call[1].ofRank(1), 1),
                              moveAxis(call[2], axis, 0), "add", "index_add"),
                    0, axis);
  });
  rules.add("index_put", "accumulate", convertIndexPut);
  rules.add("diagonal", "offset axis1 axis2", convertDiagonal);
  rules.add("one_hot", "", convertOneHot);
  rules.add("sequence_mask", "", convertSequenceMask);
}
