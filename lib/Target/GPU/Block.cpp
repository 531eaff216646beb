//===- Block.cpp - What the threads of a block do together ----------------===//

#include "Block.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::simt;

/// In one round through shared memory: the values that each thread writes, and
/// the bits of the threads that it reads from.
constexpr int64_t kValuesPerRound = 4;
constexpr int kBitsPerRound = 4;
static_assert(kValuesPerRound * kMaxThreads * (4 + 8) + kMostStagedBytes <=
                  48 << 10,
              "CUDA allows a kernel no more static shared memory");

Value simt::combinePairwise(ImplicitLocOpBuilder &b, plan::Combiner combiner,
                            ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value first = combinePairwise(b, combiner, values.take_front(half));
  Value second = combinePairwise(b, combiner, values.drop_front(half));
  // As early as can be, which frees the registers of the two.
  OpBuilder::InsertionGuard guard(b);
  Operation *early = first.getDefiningOp(), *late = second.getDefiningOp();
  if (early && late && early->getBlock() == b.getBlock() &&
      late->getBlock() == b.getBlock() && early->isBeforeInBlock(late))
    b.setInsertionPointAfter(late);
  return arith::getReductionOp(combiner, b, b.getLoc(), first, second);
}

Value simt::viewAsGlobal(ImplicitLocOpBuilder &b, Value buffer) {
  // With a static size, a buffer is passed as a bare pointer.
  auto type = MemRefType::get({0}, getElementTypeOrSelf(buffer));
  Value flat = memref::ReinterpretCastOp::create(
      b, type, buffer, 0, ArrayRef<int64_t>{0}, ArrayRef<int64_t>{1});
  return memref::MemorySpaceCastOp::create(
      b,
      MemRefType(MemRefType::Builder(type).setMemorySpace(
          b.getI64IntegerAttr(kGlobalSpace))),
      flat);
}

gpu::LaunchOp simt::buildLaunch(ImplicitLocOpBuilder &b, Size blocks,
                                int64_t threads) {
  Value count = blocks.toValue(b), one = Size(1).toValue(b);
  auto launch = gpu::LaunchOp::create(b, count, one, one,
                                      Size(threads).toValue(b), one, one);
  b.setInsertionPointToStart(&launch.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));
  return launch;
}

Value ThreadBlock::allocateShared(Type element, int64_t count) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&launch.getBody().front());
  return memref::AllocOp::create(
      b, MemRefType::get({count}, element, AffineMap(),
                         b.getI64IntegerAttr(kSharedSpace)));
}

/// The bits of `value`, as an i32 or an i64.
static Value toWord(ImplicitLocOpBuilder &b, Value value) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  value = b.createOrFold<arith::BitcastOp>(b.getIntegerType(width), value);
  return width < 32 ? arith::ExtUIOp::create(b, b.getI32Type(), value) : value;
}

static Value fromWord(ImplicitLocOpBuilder &b, Value word, Type type) {
  if (unsigned width = type.getIntOrFloatBitWidth(); width < 32)
    word = arith::TruncIOp::create(b, b.getIntegerType(width), word);
  return b.createOrFold<arith::BitcastOp>(type, word);
}

/// A shuffle moves 32 bits.
Value ThreadBlock::shuffle(Value value, int64_t bit) {
  Type type = value.getType();
  if (type.getIntOrFloatBitWidth() == 32)
    return gpu::ShuffleOp::create(b, value, bit, warp, gpu::ShuffleMode::XOR)
        .getShuffleResult();
  Value word = toWord(b, value);
  if (word.getType().isInteger(32))
    return fromWord(b, shuffle(word, bit), type);
  Value shift = arith::ConstantIntOp::create(b, word.getType(), 32);
  auto move = [&](Value half) -> Value {
    half = arith::TruncIOp::create(b, b.getI32Type(), half);
    return arith::ExtUIOp::create(b, word.getType(), shuffle(half, bit));
  };
  Value low = move(word), high = move(arith::ShRUIOp::create(b, word, shift));
  high = arith::ShLIOp::create(b, high, shift);
  return fromWord(b, arith::OrIOp::create(b, low, high), type);
}

void ThreadBlock::reduceThroughMemory(ArrayRef<Term> terms, int64_t bits) {
  auto locate = [&](size_t term, Size slot) {
    return (slot + static_cast<int64_t>(term) * threads).toValue(b);
  };
  SmallVector<Value> memories;
  for (auto [index, term] : llvm::enumerate(terms)) {
    Value word = toWord(b, *term.value);
    Value &memory = exchanges[word.getType()];
    if (!memory)
      memory = allocateShared(word.getType(), kValuesPerRound * threads);
    memories.push_back(memory);
    memref::StoreOp::create(b, word, memory, locate(index, thread));
  }
  gpu::BarrierOp::create(b);
  Value others = Size((threads - 1) & ~bits).toValue(b);
  Size first(b, b.createOrFold<arith::AndIOp>(thread.toValue(b), others));
  for (auto [index, term, memory] : llvm::enumerate(terms, memories)) {
    SmallVector<Value> parts;
    for (int64_t peer = 0; peer <= bits; ++peer)
      if ((peer & ~bits) == 0)
        parts.push_back(fromWord(
            b, memref::LoadOp::create(b, memory, locate(index, first + peer)),
            term.value->getType()));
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
