//===- SweepInfo.h - The buffers and phases of a sweep ----------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_SWEEPINFO_H
#define SCULL_TARGET_COMMON_SWEEPINFO_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::device {

/// Dimensions of a sweep's domain.
using Dims = SmallVector<int64_t, 4>;

/// Something that a core or a thread holds a part of.
struct TileBuffer {
  /// What the phases call it.
  Value value;
  /// The sweep's operand. Scratch has none.
  Value global;
  Dims dims;
  plan::Combiner combiner = plan::Combiner::assign;
  /// The phase that writes it, unless it is an input, and the last that uses
  /// it.
  std::optional<size_t> writer;
  size_t lastUser = 0;

  bool isInput() const { return !writer; }
  bool isOutput() const { return writer && global; }
  bool isReduction() const { return combiner != plan::Combiner::assign; }
  bool has(int64_t dim) const { return llvm::is_contained(dims, dim); }
  Type getElementType() const { return getElementTypeOrSelf(value); }
  /// In elements of global memory, or `ShapedType::kDynamic`.
  SmallVector<int64_t> getGlobalStrides() const {
    return cast<MemRefType>(global.getType()).getStridesAndOffset().first;
  }
};

struct PhaseInfo {
  linalg::GenericOp op;
  /// One for each loop.
  Dims dims;
};

/// A phase that sums the products of two inputs, in a sweep whose other phases
/// run over its result.
struct Product {
  /// Turns an element of one input into its factor. `outer` has the constants
  /// of the sweep's body.
  Value buildFactor(OpBuilder &builder, size_t side, Value element,
                    IRMapping outer) const;
  /// Of each sum, in a domain of `sizes`.
  Size countTerms(ArrayRef<Size> sizes) const;

  size_t phase;
  /// Positions in the sweep's buffers.
  std::array<size_t, 2> factors;
  size_t result;
  /// In the order of the sum.
  Dims summed;
  Operation *multiply;
  /// The dimensions of the result that only one factor has, and the others.
  std::array<Dims, 2> own;
  Dims batch;
};

struct SweepInfo {
  /// Fails, with a diagnostic, on a sweep that the planner would not write.
  static FailureOr<SweepInfo> analyze(plan::SweepOp sweep);

  bool isWhole(int64_t dim) const { return llvm::is_contained(wholeDims, dim); }
  /// Null for an operand that only gives a phase its extents.
  const TileBuffer *find(Value value) const;

  plan::SweepOp sweep;
  Dims wholeDims, cutDims;
  /// Those that some phase reads or writes.
  SmallVector<TileBuffer, 0> buffers;
  SmallVector<PhaseInfo> phases;
  std::optional<Product> product;
};

} // namespace mlir::scull::device

#endif // SCULL_TARGET_COMMON_SWEEPINFO_H
