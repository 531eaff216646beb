//===- Shuffles.cpp - Rearranging the lanes of vectors --------------------===//

#include "Shuffles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::scull;

int64_t cpu::getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

Value cpu::shuffle(ImplicitLocOpBuilder &b, Value x, Value y, int64_t length,
                   function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(
      b, x, y, llvm::map_to_vector(llvm::seq(length), source));
}

Value cpu::concatenate(ImplicitLocOpBuilder &b, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors.front();
  size_t half = llvm::PowerOf2Ceil(vectors.size()) / 2;
  Value x = concatenate(b, vectors.take_front(half));
  Value y = concatenate(b, vectors.drop_front(half));
  int64_t length = getLength(x) + getLength(y), last = getLength(y) - 1;
  // Shuffles of unequal vectors are lowered lane by lane.
  if (getLength(y) != getLength(x))
    y = shuffle(b, y, y, getLength(x),
                [&](int64_t i) { return std::min(i, last); });
  return shuffle(b, x, y, length, [](int64_t i) { return i; });
}

SmallVector<Value> cpu::transposeSquares(ImplicitLocOpBuilder &b,
                                         ArrayRef<Value> vectors) {
  int64_t side = std::ssize(vectors), length = getLength(vectors.front());
  SmallVector<Value> current(vectors);
  for (int64_t round = 1; round < side; round *= 2) {
    SmallVector<Value> next;
    for (int64_t pair : llvm::seq(side / 2))
      for (int64_t half : {int64_t(0), side / 2})
        next.push_back(shuffle(
            b, current[pair], current[pair + side / 2], length, [&](int64_t i) {
              return i / side * side + half + i % side / 2 + i % 2 * length;
            }));
    current = std::move(next);
  }
  return current;
}

SmallVector<Value>
cpu::loadAcrossRows(ImplicitLocOpBuilder &b, int64_t count, int64_t lanes,
                    int64_t side,
                    function_ref<Value(int64_t, int64_t)> loadPiece) {
  SmallVector<SmallVector<Value>> squares(count / side);
  // Each line is finished before many others are begun, since rows that are a
  // power of 2 apart would evict each other.
  for (int64_t row : llvm::seq(side))
    for (int64_t index : llvm::seq(count / side)) {
      SmallVector<Value> pieces;
      for (int64_t lane = row; lane < lanes; lane += side)
        pieces.push_back(loadPiece(lane, index * side));
      squares[index].push_back(concatenate(b, pieces));
    }
  SmallVector<Value> result;
  for (ArrayRef<Value> square : squares)
    llvm::append_range(result, transposeSquares(b, square));
  return result;
}
