//===- RandomOps.cpp - The reference for random bits ----------------------===//

#include "Evaluator.h"

#include <bit>

namespace mlir::scull::reference {

static uint64_t threefry(uint64_t key, uint64_t counter) {
  constexpr std::array<std::array<int, 4>, 2> kRotations = {
      {{13, 15, 26, 6}, {17, 29, 16, 24}}};
  auto high = [](uint64_t x) { return static_cast<uint32_t>(x >> 32); };
  auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  std::array keys = {high(key), low(key), high(key) ^ low(key) ^ 0x1BD11BDA};
  uint32_t x = high(counter) + keys[0], y = low(counter) + keys[1];
  for (uint32_t group = 1; group <= 5; ++group) {
    for (int rotation : kRotations[(group - 1) % 2]) {
      x += y;
      y = std::rotl(y, rotation) ^ x;
    }
    x += keys[group % 3];
    y += keys[(group + 1) % 3] + group;
  }
  return static_cast<uint64_t>(x) << 32 | y;
}

Results evaluateRandom(const Evaluator &e) {
  if (auto op = dyn_cast<ThreefryOp>(e.op))
    return {e.generate([&](Index at) {
      Element key = e.get(op.getKey(), at),
              counter = e.get(op.getCounter(), at);
      return makeInteger(threefry(key.integer, counter.integer),
                         ElementType::UI64, key.bound + counter.bound);
    })};
  auto op = dyn_cast<RandomBitsOp>(e.op);
  if (!op)
    return {};
  ElementType type = e.getResultSpec().element;
  Element seed = e[op.getSeed()][0];
  uint64_t position = 0;
  return {e.generate([&](Index) {
    uint64_t bits = threefry(seed.integer, position++);
    return makeInteger(getInfo(type).getBytes() == 8 ? bits : bits ^ bits >> 32,
                       type, seed.bound);
  })};
}

} // namespace mlir::scull::reference
