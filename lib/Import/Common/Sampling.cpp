//===- Sampling.cpp - Read an image between its pixels --------------------===//

#include "scull/Import/Common/Sampling.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

Term importer::weighLinear(Term distance) {
  return maximum(1.0 - distance.apply("abs"), 0.0);
}

Term importer::weighCubic(Term distance, double a) {
  Term d = distance.apply("abs");
  return select(d <= 1.0, (d * (a + 2) - (a + 3)) * d * d + 1.0,
                select(d < 2.0, (((d - 5.0) * d + 8.0) * d - 4.0) * a, 0.0));
}

namespace {
/// Where each point reads along one spatial dimension, and how much.
struct Tap {
  Term index, weight, isInside;
};
} // namespace

/// Folds `position` into the image, whose ends are `margin` beyond the centres
/// of its outer pixels.
static Term reflect(Term position, Term size, double margin) {
  Term span = size - (1 - 2 * margin);
  Term offset =
      (position + margin).apply("remainder", maximum(span * 2.0, 1.0));
  return minimum(offset, span * 2.0 - offset) - margin;
}

static SmallVector<Tap, 4> findTaps(const Call &c, Term coordinate,
                                    Size length) {
  StringRef mode = c.getChoice(
                "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"}),
            border =
                c.getChoice("padding_mode", {"zeros", "border", "reflection"});
  double margin = c.getFlag("align_corners") ? 0 : 0.5;
  Term size = c.importer.fromSize(length, coordinate.getElement());
  Term position = (coordinate + 1.0) / 2.0 * (size - (1 - 2 * margin)) - margin;
  auto read = [&](Term index, Term weight) -> Tap {
    Term inside =
        clamp(border == "reflection" ? reflect(index, size, margin) : index,
              0.0, size - 1.0);
    return {castTo(inside, ElementType::I64), weight,
            border == "zeros" ? equal(index, inside)
                              : c.importer.number(1, ElementType::I1)};
  };
  bool isCubic = mode.ends_with("cubic");
  if (border == "reflection" && !isCubic)
    position = reflect(position, size, margin);
  if (mode == "nearest")
    return {read(position.apply("round"), {})};
  SmallVector<Tap, 4> taps;
  for (int offset : isCubic ? llvm::seq(-1, 3) : llvm::seq(0, 2)) {
    Term index = position.apply("floor") + offset;
    taps.push_back(read(index, isCubic ? weighCubic(index - position, -0.75)
                                       : weighLinear(index - position)));
  }
  return taps;
}

Term importer::sampleGrid(const Call &c) {
  constexpr int64_t kMostDimensions = 3;
  Term x = c[0], grid = unsqueeze(widen(c[1].ofRank(x.getRank())), 1);
  int64_t rank = x.getRank() - 2;
  if (rank < 1 || rank > kMostDimensions || grid.getKnownSize(-1) != rank)
    lack("it must have a coordinate for each of 1 to 3 spatial dimensions");
  SmallVector<Tap, 4> corners;
  for (int64_t axis : llvm::seq(rank)) {
    Size size = x.getSize(axis + 2);
    SmallVector<Tap, 4> taps =
                            findTaps(c, pick(grid, -1, rank - 1 - axis), size),
                        joined;
    for (const Tap &outer : corners)
      for (const Tap &tap : taps)
        joined.push_back({outer.index * c.importer.fromSize(size) + tap.index,
                          tap.weight ? outer.weight * tap.weight : Term(),
                          outer.isInside & tap.isInside});
    corners = axis ? joined : taps;
  }
  Term pixels = regroup(x, 2, rank, Size(-1)), sum;
  for (auto [index, weight, isInside] : corners) {
    Term value = pixels.apply("gather_or_zero", select(isInside, index, -1.0),
                              {{"axis", 2}});
    if (weight)
      value = value * carryAs(weight, x.isFloat() ? x.getElement()
                                                  : weight.getElement());
    sum = sum ? sum + value : value;
  }
  return sum;
}

Term importer::makeAffineGrid(const Call &c) {
  Term theta = c[0].ofRank(3);
  Sizes sizes = c[1].toSizes();
  int64_t rank = std::ssize(sizes) - 2;
  if (rank < 1 || theta.getKnownSize(1) != rank ||
      theta.getKnownSize(2) != rank + 1)
    refuse("its matrices do not fit an image of rank {0}", sizes.size());
  auto column = [&](int64_t index) {
    return regroup(pick(theta, 2, index), 1, 0, Sizes(rank, 1));
  };
  Term grid = column(rank);
  for (int64_t axis : llvm::seq(rank)) {
    Term index = c.importer.iota(sizes[axis + 2], theta.getElement()),
         size = c.importer.fromSize(sizes[axis + 2], theta.getElement());
    Term coordinate = c.getFlag("align_corners")
                          ? index * 2.0 / maximum(size - 1.0, 1.0) - 1.0
                          : (index * 2.0 + 1.0) / size - 1.0;
    grid = grid +
           alongAxis(coordinate, axis + 1, rank + 2) * column(rank - 1 - axis);
  }
  return grid;
}
