//===- RegisterTile.h - Move a tile between memory and vectors --*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_REGISTERTILE_H
#define SCULL_LIB_TARGET_CPU_REGISTERTILE_H

#include "CacheHints.h"
#include "Schedule.h"

namespace mlir::scull::cpu {

/// The elements that one step of a phase computes: `copies` vectors of `lanes`.
/// Whatever an operand's layout, it is read and written in that form.
class RegisterTile {
public:
  /// `origin` is the index of the first element along each loop. A tile with
  /// `activeLanes` is a tail, and touches no memory past them.
  RegisterTile(ImplicitLocOpBuilder &builder, const Hardware &target,
               const Schedule &schedule, ArrayRef<Size> origin, int64_t copies,
               int64_t lanes, std::optional<Size> activeLanes = std::nullopt);

  int64_t getCopies() const { return copies; }
  VectorType getVectorType(Type element) const {
    return VectorType::get({lanes}, element);
  }
  /// Null unless this is a tail.
  Value getMask() const { return mask; }
  bool hasLanes(plan::Indexed operand) const;
  bool hasCopies(plan::Indexed operand) const;

  /// Gives one value, or one for each copy if the operand runs along them. They
  /// are scalars unless it runs along the lanes.
  SmallVector<Value> load(plan::Indexed operand) const;
  void store(plan::Indexed operand, ArrayRef<Value> values,
             StoreHint hint = {}) const;
  /// Covers `parts` of a row by the time that the lanes have crossed all of it.
  void prefetch(plan::Indexed operand, const Prefetch &parts,
                Size rowLength) const;
  /// Reads a flat buffer at a vector of `indices`, in the `wanted` lanes only.
  /// They grow by `stride` from lane to lane, if that is known.
  Value read(Value buffer, Value indices, Value wanted,
             std::optional<int64_t> stride) const;
  /// Reads a flat buffer from `first` on, if the scalar `isWanted` is set: a
  /// vector with `hasLanes`, and otherwise the one element.
  Value readRun(Value buffer, Value first, Value isWanted, bool hasLanes) const;
  /// The value of `linalg.index loop`.
  Value getIndex(unsigned loop, int64_t copy) const;

private:
  enum class Layout : uint8_t {
    Scalars,
    /// Each vector is contiguous.
    Rows,
    /// The whole tile is contiguous, with the copies innermost.
    Interleaved,
    /// The copies of each lane are contiguous.
    Transposed,
    Scattered
  };
  Layout classify(plan::Indexed operand) const;
  unsigned getLaneDim(plan::Indexed operand) const;
  int64_t getShuffleGroup(plan::Indexed operand) const;
  SmallVector<Value> getIndices(plan::Indexed operand, int64_t copy,
                                int64_t lane) const;
  /// The idle lanes of a tail go to the last active one.
  Size getLaneOffset(int64_t lane) const;
  /// The memory of `operand` from one element of the tile on.
  Value viewFlat(plan::Indexed operand, int64_t copy, Size lane) const;
  Value loadVector(plan::Indexed operand, int64_t copy, int64_t lane,
                   int64_t length) const;
  Value loadSpaced(plan::Indexed operand, int64_t copy, int64_t stride) const;
  SmallVector<Value> loadTransposed(plan::Indexed operand) const;
  void prefetchForStores(plan::Indexed operand, Layout layout) const;
  void storeInHalves(plan::Indexed operand, int64_t copy, Value value) const;
  void storeRows(plan::Indexed operand, ArrayRef<Value> values,
                 bool streamed) const;
  void storeTransposed(plan::Indexed operand, ArrayRef<Value> values) const;

  ImplicitLocOpBuilder &b;
  const Hardware &target;
  const Schedule &schedule;
  ArrayRef<Size> origin;
  int64_t copies, lanes;
  std::optional<Size> activeLanes;
  Value mask;
};

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_REGISTERTILE_H
