//===- Winograd.cpp - 3 x 3 convolutions with fewer products --------------===//
//
// F(2,3) gets two results from four elements d and three taps g, with four
// products where the direct form has six:
//
//   e0 = (d0 - d2) g0     m0 = (d2 + d1) (g0 + g1 + g2) / 2
//   e1 = (d1 - d3) (-g2)  m1 = (d2 - d1) (g0 - g1 + g2) / 2
//   y0 = e0 + (m0 + m1)   y1 = e1 + (m0 - m1)
//
// Along both axes, a tile of 2 x 2 results takes 16 products and not 36. They
// are four contractions over the channels: of the edge or the middle products
// along each axis. So every other sum has two terms, and no plan can change its
// bits. No result meets an element that its window lacks, so infinities and
// NaNs spread as in the direct form.
//
//===----------------------------------------------------------------------===//

#include "Winograd.h"

#include "Products.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/Plan/IR/Storage.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// With fewer, transforming and fetching the filter takes as long as is saved.
constexpr int64_t kLeastTiles = 16;
/// A filter with more pairs of channels comes from memory, and needs twice
/// that.
constexpr double kCachedPairs = 1 << 16;

/// The products that it takes to repay transforming one element, on the way in
/// or out. 48 channels to 48 have so many.
constexpr double kLeastProducts = 24;

bool scull::favoursWinograd(int64_t inputs, int64_t outputs,
                            ArrayRef<Size> sizes) {
  double pairs = static_cast<double>(inputs) * static_cast<double>(outputs);
  if (pairs < kLeastProducts * static_cast<double>(inputs + outputs))
    return false;
  // A `?` is taken to be long, and so is any more than this.
  constexpr int64_t kLong = 64;
  int64_t results = 1, tiles = 1;
  for (Size size : sizes) {
    int64_t length = std::min(size.getStaticOr(kLong), kLong);
    results *= length;
    tiles *= (length + 1) / 2;
  }
  // The tiles at an odd edge are half wasted.
  return tiles >= kLeastTiles * (pairs > kCachedPairs ? 2 : 1) &&
         results >= 3 * tiles;
}

namespace {
enum Pair : uint8_t { Edge, Middle };
/// Which two products are meant, along each axis.
using Pairs = std::array<Pair, 2>;

/// Its tensors are [batch, tiles, tiles, 2, 2, channels].
class Winograd {
public:
  Winograd(ImplicitLocOpBuilder &builder, Image image, ArrayRef<Size> tiles,
           Value filter, bool isTransposed)
      : b(builder), image(std::move(image)), tiles(tiles), filter(filter),
        isTransposed(isTransposed), type(getElementTypeOrSelf(filter)) {}

  /// Gives [batch, tiles, 2, tiles, 2, channels].
  Value build();

private:
  Value transformImage(Pairs pairs);
  /// Gives [2, 2, summed channels, kept channels].
  Value transformFilter(Pairs pairs);
  Value multiply(Pairs pairs);
  /// The two results along `axis`, with their dimensions in `order`.
  Value transformBack(Value edge, Value middle, unsigned axis,
                      ArrayRef<unsigned> order);

  Value getTable(ArrayRef<int64_t> shape, ArrayRef<double> numbers);
  SmallVector<Size> getSizesWith(Size channels) const {
    return {image.batch.size, tiles[0], tiles[1], 2, 2, channels};
  }
  AffineMap along(unsigned count, ArrayRef<unsigned> loops) const {
    return b.getMultiDimIdentityMap(count).getSubMap(loops);
  }

  ImplicitLocOpBuilder &b;
  Image image;
  ArrayRef<Size> tiles;
  /// [summed channels, 3, 3, kept channels].
  Value filter;
  bool isTransposed;
  Type type;
};
} // namespace

Value Winograd::getTable(ArrayRef<int64_t> shape, ArrayRef<double> numbers) {
  auto elements = llvm::map_to_vector(numbers, [&](double number) -> Attribute {
    return b.getFloatAttr(type, number);
  });
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(RankedTensorType::get(shape, type), elements));
}

Value Winograd::transformImage(Pairs pairs) {
  SmallVector<Run> runs = {image.batch};
  SmallVector<unsigned> loops = {0, 1, 2};
  for (auto [count, place] : llvm::zip_equal(tiles, image.places))
    runs.push_back({count, place.stride * 2});
  for (unsigned axis : {0, 1}) {
    if (pairs[axis] == Middle)
      continue;
    runs.push_back({2, image.places[axis].stride});
    loops.push_back(3 + axis);
  }
  runs.push_back(image.channels);
  loops.push_back(5);
  // Where the first and the second element of a pair's factors start.
  constexpr std::array<std::array<int64_t, 2>, 2> kStarts = {{{0, 2}, {2, 1}}};
  SmallVector<Indexed> inputs;
  for (int64_t column : kStarts[pairs[1]])
    for (int64_t row : kStarts[pairs[0]])
      inputs.push_back({image.view(b, runs, {row, column}), along(6, loops)});
  Value signs = getTable({2}, {1, -1});
  inputs.append({{signs, along(6, {3})}, {signs, along(6, {4})}});
  SmallVector<Size> sizes = getSizesWith(image.channels.size);
  requireShape(b, sizes);
  return buildTensor(
      b, inputs, b.getMultiDimIdentityMap(6), sizes, type, Combiner::assign,
      [&](ImplicitLocOpBuilder &body, ValueRange d) {
        auto join = [&](Value first, Value second, unsigned axis) -> Value {
          if (pairs[axis] == Edge)
            return arith::SubFOp::create(body, first, second);
          return arith::AddFOp::create(
              body, first, arith::MulFOp::create(body, second, d[4 + axis]));
        };
        Value first = join(d[0], d[1], 0);
        return join(first, join(d[2], d[3], 0), 1);
      });
}

// A tap that is not finite spoils every result, so here it may meet a 0.
Value Winograd::transformFilter(Pairs pairs) {
  // The share of each tap in each product of each pair.
  using Shares = std::array<std::array<double, 3>, 2>;
  constexpr std::array<Shares, 2> kShares = {
      Shares{{{1, 0, 0}, {0, 0, -1}}},
      Shares{{{0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}}}};
  SmallVector<double> shares;
  for (const auto &row : kShares[pairs[0]])
    for (const auto &column : kShares[pairs[1]])
      for (int tap : llvm::seq(9)) {
        int own = isTransposed ? 8 - tap : tap;
        shares.push_back(row[own / 3] * column[own % 3]);
      }
  SmallVector<Size> sizes = getSizes(b, filter);
  return buildContraction(
      b, {getTable({2, 2, 3, 3}, shares), along(6, {0, 1, 4, 5})},
      {filter, along(6, {2, 4, 5, 3})}, {2, 2, sizes[0], sizes[3]}, type);
}

Value Winograd::multiply(Pairs pairs) {
  Value elements = transformImage(pairs), taps = transformFilter(pairs);
  return buildContraction(b, {elements, along(7, {0, 1, 2, 3, 4, 6})},
                          {taps, along(7, {3, 4, 6, 5})},
                          getSizesWith(getSizes(b, taps).back()), type);
}

Value Winograd::transformBack(Value edge, Value middle, unsigned axis,
                              ArrayRef<unsigned> order) {
  SmallVector<Size> sizes = getSizes(b, edge);
  unsigned result = 3 + axis, product = result + 1;
  AffineMap all = b.getMultiDimIdentityMap(7);
  Value mixed = buildTensor(
      b,
      {{middle, all.dropResult(result)},
       {getTable({2, 2}, {1, 1, 1, -1}), along(7, {result, product})}},
      all.dropResult(product), sizes, type, Combiner::addf,
      [](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
        return arith::MulFOp::create(body, elements[0], elements[1]);
      });
  AffineMap map = inversePermutation(along(6, order));
  return buildTensor(
      b, {{edge, map}, {mixed, map}}, b.getMultiDimIdentityMap(6),
      llvm::map_to_vector(order, [&](unsigned dim) { return sizes[dim]; }),
      type, Combiner::assign,
      [](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
        return arith::AddFOp::create(body, elements[0], elements[1]);
      });
}

Value Winograd::build() {
  std::array<Value, 2> rows;
  for (Pair pair : {Edge, Middle}) {
    Value edge = multiply({pair, Edge});
    rows[pair] =
        transformBack(edge, multiply({pair, Middle}), 1, {0, 1, 2, 3, 4, 5});
  }
  return transformBack(rows[Edge], rows[Middle], 0, {0, 1, 3, 2, 4, 5});
}

Value scull::buildWinograd(Images &images, const Sliding &sliding, Value image,
                           Value filter, ArrayRef<Size> lows,
                           ArrayRef<Size> sizes, bool isTransposed) {
  ImplicitLocOpBuilder &b = images.b;
  Type type = getElementTypeOrSelf(image);
  SmallVector<Size> own = getSizes(b, image), tiles;
  SmallVector<std::pair<Size, Size>> padding;
  for (int64_t axis : {0, 1}) {
    tiles.push_back(ceilDiv(sizes[axis], 2));
    padding.emplace_back(lows[axis], tiles[axis] * 2 + (2 - lows[axis]) -
                                         own[sliding.getDim(axis)]);
  }
  // One pass transposes the filter far faster than each contraction would.
  Value taps = keepApart(
      b, buildTranspose(b, filter, {!isTransposed, 2, 3, isTransposed}));
  Winograd winograd(b,
                    images.arrange(sliding, image, /*channelsLast=*/true,
                                   padding, b.getZeroAttr(type)),
                    tiles, taps, isTransposed);
  Size channels = getSizes(b, filter)[isTransposed];
  return joinTiles(b, winograd.build(),
                   {own[0], tiles[0] * 2, tiles[1] * 2, channels},
                   {own[0], sizes[0], sizes[1], channels});
}
