//===- Block.cpp - What the threads of a block do together ----------------===//

#include "Block.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

/// In one round through shared memory: the values that each thread writes, and
/// the bits of the threads that it reads from.
constexpr int64_t kValuesPerRound = 4;
constexpr int kBitsPerRound = 4;

Value simt::combinePairwise(ImplicitLocOpBuilder &b, plan::Combiner combiner,
                            ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value first = combinePairwise(b, combiner, values.take_front(half));
  Value second = combinePairwise(b, combiner, values.drop_front(half));
  return arith::getReductionOp(combiner, b, b.getLoc(), first, second);
}

Value ThreadBlock::allocateShared(Type element, int64_t count) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&launch.getBody().front());
  return memref::AllocOp::create(
      b, MemRefType::get({count}, element, AffineMap(),
                         b.getI64IntegerAttr(kSharedSpace)));
}

/// A shuffle moves 32 bits.
Value ThreadBlock::shuffle(Value value, int64_t bit) {
  Type type = value.getType(), word = b.getI32Type();
  int64_t width = type.getIntOrFloatBitWidth();
  if (width == 32)
    return gpu::ShuffleOp::create(b, value, bit, warp, gpu::ShuffleMode::XOR)
        .getShuffleResult();
  Type bits = b.getIntegerType(width);
  value = b.createOrFold<arith::BitcastOp>(bits, value);
  if (width < 32) {
    value = arith::TruncIOp::create(
        b, bits, shuffle(arith::ExtUIOp::create(b, word, value), bit));
  } else {
    Value shift = arith::ConstantIntOp::create(b, bits, 32);
    auto move = [&](Value half) -> Value {
      return arith::ExtUIOp::create(
          b, bits, shuffle(arith::TruncIOp::create(b, word, half), bit));
    };
    Value low = move(value),
          high = move(arith::ShRUIOp::create(b, value, shift));
    value = arith::OrIOp::create(b, low, arith::ShLIOp::create(b, high, shift));
  }
  return b.createOrFold<arith::BitcastOp>(type, value);
}

void ThreadBlock::reduceThroughMemory(ArrayRef<Term> terms, int64_t bits) {
  auto locate = [&](size_t term, Size slot) {
    return (slot + static_cast<int64_t>(term) * threads).toValue(b);
  };
  for (auto [index, term] : llvm::enumerate(terms)) {
    Value &memory = exchanges[term.value->getType()];
    if (!memory)
      memory = allocateShared(term.value->getType(), kValuesPerRound * threads);
    memref::StoreOp::create(b, *term.value, memory, locate(index, thread));
  }
  gpu::BarrierOp::create(b);
  Value others = Size((threads - 1) & ~bits).toValue(b);
  Size first(b, b.createOrFold<arith::AndIOp>(thread.toValue(b), others));
  for (auto [index, term] : llvm::enumerate(terms)) {
    SmallVector<Value> parts;
    for (int64_t peer = 0; peer <= bits; ++peer)
      if ((peer & ~bits) == 0)
        parts.push_back(memref::LoadOp::create(
            b, exchanges[term.value->getType()], locate(index, first + peer)));
    *term.value = combinePairwise(b, term.combiner, parts);
  }
  gpu::BarrierOp::create(b);
}

void ThreadBlock::allReduce(ArrayRef<Term> terms, int64_t bits) {
  for (int64_t bit = 1; bit < warp; bit *= 2)
    if (bits & bit)
      for (auto [value, combiner] : terms)
        *value = combinePairwise(b, combiner, {*value, shuffle(*value, bit)});
  for (int64_t rest = bits & -warp; rest;) {
    int64_t later = rest;
    for (int taken = 0; taken < kBitsPerRound; ++taken)
      later &= later - 1;
    for (size_t first = 0; first < terms.size(); first += kValuesPerRound)
      reduceThroughMemory(terms.drop_front(first).take_front(kValuesPerRound),
                          rest ^ later);
    rest = later;
  }
}
