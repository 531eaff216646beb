//===- ShapeRules.cpp - Ops that reshape, join, split or pad tensors ------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;

/// The most tensors that an op may cut one into.
constexpr int64_t kMaxParts = 1 << 16;

static Term convertReshape(const Call &call) {
  // A 0 copies the operand's size, unless the operand is empty.
  Term x = call[0];
  return reshapeLoosely(x, toSizes(call.getItem(1)),
                        !llvm::is_contained(x.getType().getShape(), 0));
}

static Term convertFlatten(const Call &call) {
  Term x = call[0].getRank() ? call[0] : unsqueeze(call[0], 0);
  int64_t first = x.getAxis(call.getInteger("start_axis")),
          last = x.getAxis(call.getInteger("stop_axis"));
  if (first > last)
    refuse("its first axis comes after its last");
  return regroup(x, first, last - first + 1, Size(-1));
}

/// Paddle leaves alone an axis whose size is not 1. Where that is open, the
/// rank that the file states for the result tells.
static Term convertSqueeze(const Call &call) {
  Term x = call[0];
  if (!x.getRank())
    return x;
  Ints named = toIntegers(call.getItem(1)), ones, open;
  for (int64_t &axis : named)
    axis = x.getAxis(axis);
  for (int64_t axis : llvm::seq(x.getRank())) {
    if (!named.empty() && !llvm::is_contained(named, axis))
      continue;
    if (x.getSize(axis).is(1))
      ones.push_back(axis);
    else if (!x.getSize(axis).isStatic())
      open.push_back(axis);
  }
  if (!open.empty()) {
    getResultElement(call);
    if (named.empty() || std::ssize(*call.node.outputs.front().shape) !=
                             x.getRank() - std::ssize(ones) - std::ssize(open))
      lack("the rank of its result depends on a size that is open");
    llvm::append_range(ones, open);
  }
  return squeeze(x, ones);
}

/// A negative size keeps the one that x has there.
static Term stretch(Term x, Sizes sizes) {
  Sizes own = x.getSizes();
  for (auto [size, kept] : llvm::zip(llvm::reverse(sizes), llvm::reverse(own)))
    if (size.getStaticOr(0) < 0)
      size = kept;
  return broadcastTo(x, sizes);
}

static Term convertTile(const Call &call) {
  Term x = call[0];
  Sizes repeats = toSizes(call.getItem(1));
  while (std::ssize(repeats) < x.getRank())
    repeats.insert(repeats.begin(), 1);
  return tile(regroup(x, 0, 0, Sizes(repeats.size() - x.getRank(), 1)),
              repeats);
}

static Term convertRoll(const Call &call) {
  Term x = call[0];
  Sizes shifts = toSizes(call.getItem(1)), sizes = x.getSizes();
  Ints axes = call.getIntegers("axis");
  if (axes.empty()) {
    x = regroup(x, 0, x.getRank(), Size(-1));
    axes = {0};
  }
  if (axes.size() != shifts.size())
    refuse("it needs a shift for each axis");
  for (auto [axis, shift] : llvm::zip_equal(axes, shifts)) {
    Sizes old = x.getSizes();
    Size size = x.getSize(axis), period = max(size, 1);
    Size ahead = max(shift, 0) % period,
         back = (0 - min(max(shift, -INT64_MAX), 0)) % period;
    Size cut = (period + back - ahead) % period;
    x = reshape(
        concat({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)},
               axis),
        old);
  }
  return reshape(x, sizes);
}

static Item convertSplit(const Call &call) {
  Sizes lengths = toSizes(call.getItem(1));
  int64_t axis = call[2].toInteger();
  Size rest = call[0].getSize(axis);
  for (Size length : lengths)
    rest = length.is(-1) ? rest : rest - length;
  if (Size *open =
          llvm::find_if(lengths, [](Size size) { return size.is(-1); });
      open != lengths.end())
    *open = rest;
  return Item::listOf(split(call[0], axis, lengths));
}

static Terms splitEvenly(Term x, int64_t axis, int64_t count) {
  if (count > kMaxParts)
    lack("it gives more than {0} tensors", kMaxParts);
  Size length = divide(x.getSize(axis), count);
  return split(x, axis, Sizes(count, length));
}

static Item convertUnbind(const Call &call) {
  int64_t axis = call.getInteger("axis"), count = call.getInteger("num", 0);
  Terms parts = splitEvenly(call[0], axis,
                            count > 0 ? count : call[0].getKnownSize(axis));
  for (Term &part : parts)
    part = squeeze(part, axis);
  return Item::listOf(parts);
}

static Item convertMeshgrid(const Call &call) {
  Item list = call.getItem(0);
  Terms lines;
  for (Term line : list.getList())
    lines.push_back(alongAxis(regroup(line, 0, line.getRank(), Size(-1)),
                              std::ssize(lines), std::ssize(list.getList())));
  return Item::listOf(broadcastAll(lines));
}

static Term convertPad(const Call &call) {
  Term x = call[0];
  Ints widths = call.getIntegers("paddings");
  if (std::ssize(widths) != 2 * x.getRank())
    refuse("it needs two widths for each dimension");
  Sizes low, high;
  for (size_t at = 0; at < widths.size(); at += 2) {
    low.push_back(widths[at]);
    high.push_back(widths[at + 1]);
  }
  return pad(x, low, high, Border::Constant, toScalar(call[1], x));
}

/// Its widths start with those of the last spatial dimension.
static Term convertPad3d(const Call &call) {
  Term x = call[0].ofRank(5);
  Sizes widths = toSizes(call.getItem(1)), low(5, 0), high(5, 0);
  if (widths.size() != 6)
    refuse("it needs two widths for each dimension");
  size_t last = getFormat(call) == "NCHW" ? 4 : 3;
  for (size_t at = 0; at < 3; ++at) {
    low[last - at] = widths[2 * at];
    high[last - at] = widths[2 * at + 1];
  }
  StringRef mode =
      call.getChoice("mode", {"constant", "reflect", "replicate", "circular"});
  return pad(x, low, high,
             mode == "constant"    ? Border::Constant
             : mode == "reflect"   ? Border::Reflect
             : mode == "replicate" ? Border::Edge
                                   : Border::Wrap,
             x.number(call.getReal("pad_value")));
}

static void addViews(Rules &rules) {
  rules.add("reshape", "", convertReshape);
  rules.add("flatten", "start_axis stop_axis", convertFlatten);
  rules.add("squeeze", "", convertSqueeze);
  rules.add("unsqueeze", "", [](const Call &call) {
    // Each axis counts in the result of the one before, unlike NumPy's.
    Term x = call[0];
    for (int64_t axis : toIntegers(call.getItem(1)))
      x = unsqueeze(x, axis);
    return x;
  });
  rules.add("transpose", "perm", [](const Call &call) {
    return transpose(call[0], call[0].getAxes(call.getIntegers("perm")));
  });
  rules.add("expand", "", [](const Call &call) {
    return stretch(call[0], toSizes(call.getItem(1)));
  });
  rules.add("expand_as", "target_shape", [](const Call &call) {
    Ints shape = call.getIntegers("target_shape");
    return broadcastTo(call[0], call.find(1)
                                    ? call[1].getSizes()
                                    : Sizes(shape.begin(), shape.end()));
  });
  rules.add("flip", "axis", [](const Call &call) {
    Term x = call[0];
    if (x.getRank())
      for (int64_t axis : x.getAxes(call.getIntegers("axis")))
        x = flip(x, axis);
    return x;
  });
}

static void addLists(Rules &rules) {
  rules.add("builtin.combine", "",
            [](const Call &call) { return Item::listOf(call.getRest()); });
  rules.add("builtin.split", "",
            [](const Call &call) { return Terms(call.getItem(0).getList()); });
  rules.add("builtin.slice", "index", [](const Call &call) {
    Terms parts(call.getItem(0).getList());
    int64_t index = call.getInteger("index");
    if (index < 0 || index >= std::ssize(parts))
      refuse("a list of {0} has no entry {1}", parts.size(), index);
    return parts[index];
  });
  rules.add("concat", "", [](const Call &call) {
    return concat(call.getItem(0).getList(), call[1].toInteger());
  });
  rules.add("stack", "axis", [](const Call &call) {
    return stack(call.getItem(0).getList(), call.getInteger("axis"));
  });
  rules.add("split", "", convertSplit);
  rules.add("split_with_num", "num", [](const Call &call) {
    return Item::listOf(
        splitEvenly(call[0], call[1].toInteger(), call.getInteger("num")));
  });
  rules.add("unbind", "axis", convertUnbind);
  rules.add("unstack", "axis num", convertUnbind);
  rules.add("meshgrid", "", convertMeshgrid);
  rules.add("broadcast_tensors", "", [](const Call &call) {
    return Item::listOf(broadcastAll(call.getItem(0).getList()));
  });
}

void pir::addShapeRules(Rules &rules) {
  addViews(rules);
  addLists(rules);
  rules.add("tile", "", convertTile);
  rules.add("repeat_interleave", "repeats axis output_size",
            [](const Call &call) {
              return repeatEach(call[0], call.getInteger("axis"),
                                call.getInteger("repeats"));
            });
  rules.add("roll", "axis", convertRoll);
  rules.add("pad", "paddings", convertPad);
  rules.add("pad3d", "mode pad_value data_format", convertPad3d);
  for (StringRef op : {"tril", "triu"})
    rules.add(op, "diagonal", [=](const Call &call) {
      return keepTriangle(call[0],
                          call.importer.fromSize(call.getInteger("diagonal")),
                          op == "triu");
    });
}
