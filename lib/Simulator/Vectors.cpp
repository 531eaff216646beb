//===- Vectors.cpp - The meaning of the vector instructions ---------------===//

#include "Vectors.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <cmath>
#include <functional>

using namespace llvm;
using namespace mlir::scull::xpu;
using namespace mlir::scull::xpu::sim;

static uint32_t allIf(bool condition) { return -uint32_t(condition); }

template <typename T>
static T getLane(const Vector &vector, int lane) {
  return std::bit_cast<T>(vector.bits[lane]);
}

namespace {
struct Lane {
  uint32_t bits, undefined;
};
} // namespace

/// The result is built aside so that the loop is vectorised.
template <typename Body>
static void forLanes(Vector &result, Body body) {
  Vector built;
  for (int lane = 0; lane < kLanes; ++lane) {
    Lane value = body(lane);
    built.bits[lane] = value.bits;
    built.undefined[lane] = value.undefined;
  }
  result = built;
}

template <typename T, typename Op>
static void arithmetic(Vector &result, const Vector &a, const Vector &b,
                       const Vector &, uint64_t) {
  forLanes(result, [&](int i) -> Lane {
    return {std::bit_cast<uint32_t>(Op()(getLane<T>(a, i), getLane<T>(b, i))),
            allIf(a.undefined[i] | b.undefined[i])};
  });
}

static void multiplyAdd(Vector &result, const Vector &a, const Vector &b,
                        const Vector &c, uint64_t) {
  forLanes(result, [&](int i) -> Lane {
    float sum = std::fma(getLane<float>(a, i), getLane<float>(b, i),
                         getLane<float>(c, i));
    return {std::bit_cast<uint32_t>(sum),
            allIf(a.undefined[i] | b.undefined[i] | c.undefined[i])};
  });
}

/// Nothing says which operand the card gives for a NaN or for zeros of both
/// signs, so here that varies with the lane and the seed.
template <typename Beats>
static void extremum(Vector &result, const Vector &a, const Vector &b,
                     const Vector &, uint64_t seed) {
  forLanes(result, [&](int i) -> Lane {
    float x = getLane<float>(a, i), y = getLane<float>(b, i);
    bool first = Beats()(x, y) || (!Beats()(y, x) && (i ^ uint32_t(seed)) & 1);
    return {std::bit_cast<uint32_t>(first ? x : y),
            allIf(a.undefined[i] | b.undefined[i])};
  });
}

/// A result's bit is known if either operand has `Decides` there.
template <typename Op, bool Decides>
static void masking(Vector &result, const Vector &a, const Vector &b,
                    const Vector &, uint64_t) {
  forLanes(result, [&](int i) -> Lane {
    auto leavesOpen = [&](const Vector &v) {
      return v.undefined[i] | (v.bits[i] ^ allIf(Decides));
    };
    return {Op()(a.bits[i], b.bits[i]),
            (a.undefined[i] | b.undefined[i]) & leavesOpen(a) & leavesOpen(b)};
  });
}

static void exclusiveOr(Vector &result, const Vector &a, const Vector &b,
                        const Vector &, uint64_t) {
  forLanes(result, [&](int i) -> Lane {
    return {a.bits[i] ^ b.bits[i], a.undefined[i] | b.undefined[i]};
  });
}

/// The count is a scalar, so it is the same in all lanes.
template <bool Left>
static void shift(Vector &result, const Vector &counts, const Vector &v,
                  const Vector &, uint64_t) {
  uint32_t count = counts.bits[0];
  if (count >= 32 || counts.undefined[0])
    return splat(result, 0, ~0u);
  auto move = [&](uint32_t bits) {
    return Left ? bits << count : bits >> count;
  };
  forLanes(result, [&](int i) -> Lane {
    return {move(v.bits[i]), move(v.undefined[i])};
  });
}

static uint32_t convertFloat(const fltSemantics &from, const fltSemantics &to,
                             uint32_t bits) {
  APFloat value(from, APInt(APFloat::getSizeInBits(from), bits));
  bool isInexact = false;
  value.convert(to, APFloat::rmNearestTiesToEven, &isInexact);
  return value.bitcastToAPInt().getZExtValue();
}

template <APFloat::Semantics Half, int First>
static void widen(Vector &result, const Vector &halves, const Vector &,
                  const Vector &, uint64_t) {
  forLanes(result, [&](int i) -> Lane {
    auto pick = [&](auto &words) -> uint16_t {
      return words[(First + i) / 2] >> i % 2 * 16;
    };
    return {convertFloat(APFloat::EnumToSemantics(Half), APFloat::IEEEsingle(),
                         pick(halves.bits)),
            allIf(pick(halves.undefined))};
  });
}

template <APFloat::Semantics Half>
static void narrow(Vector &result, const Vector &low, const Vector &high,
                   const Vector &, uint64_t) {
  forLanes(result, [&](int i) {
    const Vector &source = i < kLanes / 2 ? low : high;
    Lane pair = {};
    for (int half : {0, 1}) {
      int lane = 2 * i % kLanes + half;
      pair.bits |=
          convertFloat(APFloat::IEEEsingle(), APFloat::EnumToSemantics(Half),
                       source.bits[lane])
          << 16 * half;
      pair.undefined |= (allIf(source.undefined[lane]) & 0xffff) << 16 * half;
    }
    return pair;
  });
}

/// The upper half of a mask is garbage, as far as anyone has said.
template <typename T, typename Op>
static uint64_t compareLanes(const Vector &a, const Vector &b) {
  uint32_t mask = 0xa5a50000, undefined = 0xffff0000;
  for (int i = 0; i < kLanes; ++i) {
    mask |= allIf(Op()(getLane<T>(a, i), getLane<T>(b, i))) & 1u << i;
    undefined |= allIf(a.undefined[i] | b.undefined[i]) & 1u << i;
  }
  return uint64_t(undefined) << 32 | mask;
}

template <typename T>
static VectorOp findFor(StringRef name) {
  constexpr int flops = std::is_same_v<T, float>;
  return StringSwitch<VectorOp>(name)
      .Case("add", {arithmetic<T, std::plus<T>>, nullptr, flops})
      .Case("sub", {arithmetic<T, std::minus<T>>, nullptr, flops})
      .Case("and", {masking<std::bit_and<>, false>})
      .Case("or", {masking<std::bit_or<>, true>})
      .Case("xor", {exclusiveOr})
      .Case("eq", {nullptr, compareLanes<T, std::equal_to<>>})
      .Case("neq", {nullptr, compareLanes<T, std::not_equal_to<>>})
      .Default({});
}

VectorOp VectorOp::find(StringRef name, bool isFloat) {
  if (!isFloat)
    return StringSwitch<VectorOp>(name)
        .Case("sll", {shift<true>})
        .Case("srl", {shift<false>})
        .Default(findFor<uint32_t>(name));
  return StringSwitch<VectorOp>(name)
      .Case("mul", {arithmetic<float, std::multiplies<>>, nullptr, 1})
      .Case("mac", {multiplyAdd, nullptr, 2})
      .Case("max", {extremum<std::greater<>>})
      .Case("min", {extremum<std::less<>>})
      .Case("lt", {nullptr, compareLanes<float, std::less<>>})
      .Case("le", {nullptr, compareLanes<float, std::less_equal<>>})
      .Case("widenlow", {widen<APFloat::S_IEEEhalf, 0>})
      .Case("widenhigh", {widen<APFloat::S_IEEEhalf, kLanes>})
      .Case("narrow", {narrow<APFloat::S_IEEEhalf>})
      .Case("widenlowbf", {widen<APFloat::S_BFloat, 0>})
      .Case("widenhighbf", {widen<APFloat::S_BFloat, kLanes>})
      .Case("narrowbf", {narrow<APFloat::S_BFloat>})
      .Default(findFor<float>(name));
}

void sim::copyVector(Vector &result, const Vector &source) { result = source; }

void sim::splat(Vector &result, uint32_t bits, uint32_t undefined) {
  result.bits.fill(bits);
  result.undefined.fill(undefined);
}

uint64_t sim::applyMask(Vector &result, const Vector &held, uint32_t mask,
                        uint32_t maskUndefined) {
  forLanes(result, [&](int i) -> Lane {
    uint32_t on = allIf(mask & 1u << i);
    return {(result.bits[i] & on) | (held.bits[i] & ~on),
            (result.undefined[i] & on) | (held.undefined[i] & ~on) |
                allIf(maskUndefined & 1u << i)};
  });
  return std::popcount(uint16_t(mask));
}
