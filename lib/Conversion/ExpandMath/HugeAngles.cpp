//===- HugeAngles.cpp - Reduce an angle of any size -----------------------===//
//
// As Payne and Hanek saw, only a short window of the bits of 2 / pi matters at
// any one exponent.
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include <numbers>

namespace mlir::scull::lanes {

namespace {
/// |x| in quarter turns, modulo 4. `high` has 62 bits after the point, and
/// `low` the next 64.
struct Turns {
  Lanes high, low;
};
} // namespace

static Turns countSingle(Lanes x) {
  constexpr std::array<uint64_t, 8> kTwoOverPi = {
      0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
      0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
  Lanes bits = abs(x).toBits().convert<arith::ExtUIOp>(x.builder->getI64Type());
  Lanes mantissa = (bits & 0x7fffff) | 0x800000, start = (bits >> 23) - 120;
  Lanes word = start >> 5, shift = bits.like(32) - (start & 31);
  auto getProduct = [&](size_t part) {
    Lanes pair = bits.like(0);
    for (size_t first : llvm::seq<size_t>(5))
      pair = select(word.equals(first),
                    bits.like(kTwoOverPi[first + part] << 32 |
                              kTwoOverPi[first + part + 1]),
                    pair);
    return mantissa * ((pair >> shift) & 0xffffffff);
  };
  Lanes turns = getProduct(0) << 32;
  turns = turns + getProduct(1);
  return {turns + (getProduct(2) >> 32), bits.like(0)};
}

/// The upper 64 bits of the product.
static Lanes multiplyHigh(Lanes x, Lanes y) {
  constexpr int64_t kHalf = 0xffffffff;
  Lanes middle = (x & kHalf) * (y & kHalf) >> 32;
  middle = middle + (x >> 32) * (y & kHalf);
  Lanes other = (x & kHalf) * (y >> 32);
  other = other + (middle & kHalf);
  Lanes high = (x >> 32) * (y >> 32);
  high = high + (middle >> 32);
  return high + (other >> 32);
}

static Turns countDouble(Lanes x) {
  constexpr std::array<uint64_t, 20> kTwoOverPi = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0,
      0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
      0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
      0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea,
      0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  constexpr int64_t kUnit = int64_t(1) << 52;
  Lanes bits = abs(x).toBits();
  Lanes mantissa = (bits & (kUnit - 1)) | kUnit, start = (bits >> 52) - 1013;
  Lanes first = start >> 6, shift = start & 63, rest = bits.like(63) - shift;
  SmallVector<Lanes, 4> words(4, bits.like(0));
  for (size_t index : llvm::seq(kTwoOverPi.size() - 3)) {
    Lanes isFirst = first.equals(index);
    for (auto [offset, word] : llvm::enumerate(words))
      word = select(isFirst, bits.like(kTwoOverPi[index + offset]), word);
  }
  for (size_t index : llvm::seq<size_t>(3)) {
    Lanes upper = words[index] << shift;
    words[index] = upper | (words[index + 1] >> 1 >> rest);
  }
  Lanes middle = mantissa * words[1];
  Lanes low = middle + multiplyHigh(mantissa, words[2]);
  Lanes high = mantissa * words[0];
  high = high + multiplyHigh(mantissa, words[1]);
  return {select(low < middle, high + 1, high), low};
}

SmallVector<Lanes, 2> reduceHugeAngle(Lanes x) {
  Type real = x.getElementType(), word = x.builder->getI64Type();
  auto [turns, below] = x.getWidth() == 32 ? countSingle(x) : countDouble(x);
  Lanes n = (turns + (int64_t(1) << 61)) >> 62, rest = turns - (n << 62);
  Lanes high = rest.convert<arith::SIToFPOp>(real);
  Lanes low = (rest - high.convert<arith::FPToSIOp>(word))
                  .convert<arith::SIToFPOp>(real);
  low = fma((below >> 1).convert<arith::SIToFPOp>(real), 0x1p-63, low);
  constexpr double kUnit = std::numbers::pi * 0x1p-63;
  double unit = x.pick<double>(static_cast<float>(kUnit), kUnit);
  Lanes r = high * (kUnit - unit + 1.2246467991473532e-16 * 0x1p-63);
  r = fma(high, unit, fma(low, unit, r));
  Lanes isNegative = x < 0;
  n = select(isNegative, n.like(0) - n, n);
  return {select(isNegative, -r, r),
          x.getWidth() == 32
              ? n.convert<arith::TruncIOp>(x.builder->getI32Type())
              : n};
}

} // namespace mlir::scull::lanes
