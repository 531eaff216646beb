//===- Slices.h - Tensors, slice by slice -----------------------*- C++ -*-===//

#ifndef SCULL_LIB_INTERPRETER_SLICES_H
#define SCULL_LIB_INTERPRETER_SLICES_H

#include "Evaluator.h"

namespace mlir::scull::reference {

/// The elements of a shape that one statistic is taken over.
struct Slice {
  /// Where each element is in an array that is placed at `axis` of the shape.
  SmallVector<int64_t> locate(ArrayRef<int64_t> placed,
                              int64_t axis = -1) const;
  Reals gather(const Array &array, int64_t axis = -1) const;
  /// `x * scale + bias`, for those of the two that there are.
  Reals scaleAndShift(Reals x, const std::optional<Array> &scale,
                      const std::optional<Array> &bias,
                      int64_t axis = -1) const;
  /// The element of an array that has one for each slice.
  Real getOwn(const Array &array) const { return read(array[number]); }
  Real read(Element x) const { return {x.real, x.bound, one.precision}; }

  ArrayRef<int64_t> shape;
  int64_t number;
  ArrayRef<int64_t> positions;
  Real one;
};

/// A shape, cut into slices.
class Slices {
public:
  Slices(const Evaluator &e, ArrayRef<int64_t> shape, int64_t count,
         function_ref<int64_t(Index)> findSlice);
  /// Each slice extends along `axes`.
  Slices(const Evaluator &e, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes);
  /// A slice for each position along `axis`.
  static Slices across(const Evaluator &e, ArrayRef<int64_t> shape,
                       int64_t axis);

  /// Lets nothing overflow or underflow on the way to a result before f64 does.
  Slices &widen();

  void forEach(function_ref<void(const Slice &)> visit) const;
  /// For each result, `compute` gives one number, or one for each element.
  Results map(function_ref<SmallVector<Reals>(const Slice &)> compute) const;
  Array mapTo(unsigned result,
              function_ref<Reals(const Slice &)> compute) const;

private:
  const Evaluator &e;
  SmallVector<int64_t> shape;
  std::vector<SmallVector<int64_t>> positions;
  const Precision *precision;
};

} // namespace mlir::scull::reference

#endif // SCULL_LIB_INTERPRETER_SLICES_H
