//===- Threefry.cpp - Random bits from a key and a counter ----------------===//
//
// Threefry-2x32-20, from "Parallel random numbers: as easy as 1, 2, 3". It only
// adds, rotates and xors 32 bits, which every vector unit does at full speed.
//
//===----------------------------------------------------------------------===//

#include "Threefry.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::arith;

Value scull::buildThreefry(ImplicitLocOpBuilder &b, Value key, Value counter) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int kRounds = 20, kRoundsPerKey = 4, kParity = 0x1BD11BDA;
  Type narrow = b.getI32Type(), wide = b.getI64Type();
  auto word = [&](int number) -> Value {
    return ConstantIntOp::create(b, narrow, number);
  };
  Value half = ConstantIntOp::create(b, wide, 32);
  auto split = [&](Value both) -> SmallVector<Value, 3> {
    return {TruncIOp::create(b, narrow, ShRUIOp::create(b, both, half)),
            TruncIOp::create(b, narrow, both)};
  };
  SmallVector<Value, 3> keys = split(key), x = split(counter);
  Value mixed = XOrIOp::create(b, keys[0], keys[1]);
  keys.push_back(XOrIOp::create(b, mixed, word(kParity)));
  auto addKey = [&](int count) {
    x[0] = AddIOp::create(b, x[0], keys[count % 3]);
    x[1] = AddIOp::create(
        b, x[1], b.createOrFold<AddIOp>(keys[(count + 1) % 3], word(count)));
  };
  for (int round = 0; round < kRounds; ++round) {
    if (round % kRoundsPerKey == 0)
      addKey(round / kRoundsPerKey);
    int rotation = kRotations[round % kRotations.size()];
    x[0] = AddIOp::create(b, x[0], x[1]);
    Value left = ShLIOp::create(b, x[1], word(rotation));
    Value right = ShRUIOp::create(b, x[1], word(32 - rotation));
    x[1] = XOrIOp::create(b, OrIOp::create(b, left, right), x[0]);
  }
  addKey(kRounds / kRoundsPerKey);
  Value high = ShLIOp::create(b, ExtUIOp::create(b, wide, x[0]), half);
  return OrIOp::create(b, high, ExtUIOp::create(b, wide, x[1]));
}
