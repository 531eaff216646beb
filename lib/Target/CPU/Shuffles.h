//===- Shuffles.h - Rearranging the lanes of vectors ------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_SHUFFLES_H
#define SCULL_LIB_TARGET_CPU_SHUFFLES_H

#include "mlir/IR/Builders.h"

namespace mlir::scull::cpu {

int64_t getLength(Value vector);

/// Element i of the result is element `source(i)` of `x` followed by `y`.
Value shuffle(ImplicitLocOpBuilder &b, Value x, Value y, int64_t length,
              function_ref<int64_t(int64_t)> source);

Value concatenate(ImplicitLocOpBuilder &b, ArrayRef<Value> vectors);

/// Transposes each square of `vectors.size()` lanes, by rounds of the
/// interleaves that every vector unit has.
SmallVector<Value> transposeSquares(ImplicitLocOpBuilder &b,
                                    ArrayRef<Value> vectors);

/// Gives `count` vectors of `lanes` elements, which lie across the rows of some
/// memory. `loadPiece` gives `side` elements of a lane's row, from an offset.
/// So crossing shuffle groups is left to the loads, which do it for nothing.
SmallVector<Value>
loadAcrossRows(ImplicitLocOpBuilder &b, int64_t count, int64_t lanes,
               int64_t side,
               function_ref<Value(int64_t lane, int64_t offset)> loadPiece);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_SHUFFLES_H
