//===- Winograd.cpp - 3 x 3 convolutions with fewer products --------------===//
//
// F(2,3) gets two results from four elements d and three taps g, with four
// products where the direct form has six:
//
//   m0 = (d0 - d2) g0                   m2 = (d2 - d1) (g0 - g1 + g2) / 2
//   m1 = (d1 + d2) (g0 + g1 + g2) / 2   m3 = (d3 - d1) g2
//   y0 = m0 + m1 + m2                   y1 = m1 - m2 + m3
//
// Along both axes, a tile of 2 x 2 results takes 16 products and not 36. Each
// is a contraction over the channels. No result is touched by an element that
// its window lacks, so infinities and NaNs spread as in the direct form.
//
//===----------------------------------------------------------------------===//

#include "Winograd.h"

#include "Products.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

/// With fewer, transforming and fetching the filter takes as long as is saved.
constexpr int64_t kLeastTiles = 16;

/// The products that it takes to repay transforming one element, on the way in
/// or out. 48 channels to 48 have so many.
constexpr double kLeastProducts = 24;

/// The sign of the second element in each product's first factor.
constexpr std::array<double, 4> kImageSigns = {-1, 1, -1, -1};
/// Each product's share of each tap, and each result's of each product.
constexpr std::array<std::array<double, 3>, 4> kTapShares = {
    {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
constexpr std::array<int, 8> kProductShares = {1, 1, 1, 0, 0, 1, -1, 1};

bool scull::favoursWinograd(int64_t inputs, int64_t outputs,
                            ArrayRef<Size> sizes) {
  if (static_cast<double>(inputs) * static_cast<double>(outputs) <
      kLeastProducts * static_cast<double>(inputs + outputs))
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
  return tiles >= kLeastTiles && results >= 3 * tiles;
}

namespace {
/// The products along an axis are numbered by two loops of 2. Product a then
/// reads elements a and 2 - a / 2, and each of those is a view.
class Winograd {
public:
  Winograd(ImplicitLocOpBuilder &builder, Type type) : b(builder), type(type) {}

  /// [batch, tiles, tiles, 2, 2, 2, 2, channels].
  Value transformImage(const Image &image, ArrayRef<Size> tiles);
  /// [2, 2, 2, 2, summed channels, kept channels].
  Value transformFilter(Value filter, bool isTransposed);
  /// Turns the two loops of products from `dim` on into one of results, which
  /// goes after dimension `tiles`.
  Value transformBack(Value products, unsigned dim, unsigned tiles);

  AffineMap along(unsigned count, ArrayRef<unsigned> loops) const {
    return b.getMultiDimIdentityMap(count).getSubMap(loops);
  }

private:
  Value getTable(ArrayRef<int64_t> shape, ArrayRef<double> numbers);

  ImplicitLocOpBuilder &b;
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

Value Winograd::transformImage(const Image &image, ArrayRef<Size> tiles) {
  SmallVector<Indexed> inputs;
  SmallVector<Size> sizes;
  for (int choice : llvm::seq(4)) {
    SmallVector<Run> runs = {image.batch};
    SmallVector<unsigned> loops = {0, 1, 2};
    SmallVector<Size> start;
    for (auto [count, place] : llvm::zip_equal(tiles, image.places))
      runs.push_back({count, place.stride * 2});
    for (unsigned axis : {0, 1}) {
      bool isSecond = choice >> axis & 1;
      Size stride = image.places[axis].stride;
      start.push_back(isSecond ? 2 : 0);
      runs.push_back({2, stride * (isSecond ? -1 : 2)});
      loops.push_back(3 + 2 * axis);
      if (isSecond)
        continue;
      runs.push_back({2, stride});
      loops.push_back(4 + 2 * axis);
    }
    runs.push_back(image.channels);
    loops.push_back(7);
    inputs.push_back({image.view(b, runs, start), along(8, loops)});
    if (choice == 0)
      sizes = llvm::map_to_vector(runs, std::mem_fn(&Run::size));
  }
  requireShape(b, sizes);
  Value signs = getTable({2, 2}, kImageSigns);
  inputs.append({{signs, along(8, {3, 4})}, {signs, along(8, {5, 6})}});
  return buildTensor(
      b, inputs, b.getMultiDimIdentityMap(8), sizes, type, Combiner::assign,
      [](ImplicitLocOpBuilder &body, ValueRange d) {
        auto join = [&](Value first, Value second, Value sign) -> Value {
          return arith::AddFOp::create(
              body, first, arith::MulFOp::create(body, second, sign));
        };
        Value first = join(d[0], d[1], d[4]);
        return join(first, join(d[2], d[3], d[4]), d[5]);
      });
}

// A tap that is not finite spoils every result, so here it may meet a 0.
Value Winograd::transformFilter(Value filter, bool isTransposed) {
  SmallVector<double> shares;
  for (const auto &row : kTapShares)
    for (const auto &column : kTapShares)
      for (int tap : llvm::seq(9)) {
        int own = isTransposed ? 8 - tap : tap;
        shares.push_back(row[own / 3] * column[own % 3]);
      }
  SmallVector<Size> sizes = getSizes(b, filter);
  unsigned summed = 4, kept = 5;
  if (isTransposed)
    std::swap(summed, kept);
  return buildContraction(
      b, {getTable({2, 2, 2, 2, 3, 3}, shares), along(8, {0, 1, 2, 3, 6, 7})},
      {filter, along(8, {kept, summed, 6, 7})},
      {2, 2, 2, 2, sizes[!isTransposed], sizes[isTransposed]}, type);
}

// Bits are cleared and flipped, since a product with 0 would spread a NaN.
Value Winograd::transformBack(Value products, unsigned dim, unsigned tiles) {
  unsigned width = type.getIntOrFloatBitWidth();
  auto table = RankedTensorType::get({2, 2, 2}, b.getIntegerType(width));
  SmallVector<APInt> kept, flipped;
  for (int share : kProductShares) {
    kept.push_back(share ? APInt::getAllOnes(width) : APInt::getZero(width));
    flipped.push_back(share < 0 ? APInt::getSignMask(width)
                                : APInt::getZero(width));
  }
  SmallVector<Size> sizes = getSizes(b, products);
  unsigned count = sizes.size() + 1, result = tiles + 1;
  AffineMap all = b.getMultiDimIdentityMap(count);
  SmallVector<Indexed> inputs = {{products, all.dropResult(result)}};
  for (ArrayRef<APInt> bits : {kept, flipped})
    inputs.push_back(
        {arith::ConstantOp::create(b, DenseElementsAttr::get(table, bits)),
         along(count, {result, dim + 1, dim + 2})});
  sizes.erase(sizes.begin() + dim, sizes.begin() + dim + 2);
  sizes.insert(sizes.begin() + result, 2);
  return buildTensor(
      b, inputs, all.dropResults({dim + 1, dim + 2}), sizes, type,
      Combiner::addf,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) -> Value {
        Value bits =
            arith::BitcastOp::create(body, table.getElementType(), elements[0]);
        bits = arith::AndIOp::create(body, bits, elements[1]);
        bits = arith::XOrIOp::create(body, bits, elements[2]);
        return arith::BitcastOp::create(body, type, bits);
      });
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
  Winograd winograd(b, type);
  Value elements = winograd.transformImage(
      images.arrange(sliding, image, /*channelsLast=*/true, padding,
                     b.getZeroAttr(type)),
      tiles);
  Size channels = getSizes(b, filter)[isTransposed];
  Value products = buildContraction(
      b, {elements, winograd.along(9, {0, 1, 2, 3, 4, 5, 6, 8})},
      {winograd.transformFilter(filter, isTransposed),
       winograd.along(9, {3, 4, 5, 6, 8, 7})},
      {own[0], tiles[0], tiles[1], 2, 2, 2, 2, channels}, type);
  Value rows = winograd.transformBack(products, /*dim=*/3, /*tiles=*/1);
  return joinTiles(b, winograd.transformBack(rows, /*dim=*/4, /*tiles=*/3),
                   {own[0], tiles[0] * 2, tiles[1] * 2, channels},
                   {own[0], sizes[0], sizes[1], channels});
}
