//===- Idioms.h - Ways of moving elements that formats share ----*- C++ -*-===//

#ifndef SCULL_IMPORT_COMMON_IDIOMS_H
#define SCULL_IMPORT_COMMON_IDIOMS_H

#include "scull/Import/Common/Importer.h"

namespace mlir::scull::importer {

/// `size / parts`. An op that relies on there being no rest has to check that.
Size divide(Size size, Size parts);
Size atLeastZero(Importer &importer, Size size);

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// One size may be -1, for what is left. With `copiesZeros`, a 0 stands for the
/// size that `x` has there.
Term reshapeLoosely(Term x, Sizes sizes, bool copiesZeros);
/// Puts `sizes`, of which one may be -1, in the place of `count` dimensions.
Term regroup(Term x, int64_t first, int64_t count, ArrayRef<Size> sizes);
/// `axes` are positions in the result.
Term unsqueeze(Term x, ArrayRef<int64_t> axes);
/// Each of `axes` must have size 1.
Term squeeze(Term x, ArrayRef<int64_t> axes);
/// A vector, shaped to broadcast along `axis` of a tensor of `rank`.
Term alongAxis(Term vector, int64_t axis, int64_t rank);
/// Each element's index along `axis` of `x`, shaped to broadcast to `x`.
Term indicesAlong(Term x, int64_t axis);
Term moveAxis(Term x, int64_t from, int64_t to);
inline Term fill(Term like, double number, ArrayRef<Size> sizes) {
  return broadcastTo(like.number(number), sizes);
}
/// Broadcasts `x` and `sizes` against each other.
Term expand(Term x, ArrayRef<Size> sizes);
/// `repeats` has an entry for each dimension.
Term tile(Term x, ArrayRef<Size> repeats);
/// Repeats each element along `axis`.
Term repeatEach(Term x, int64_t axis, Size count);
Term stack(ArrayRef<Term> parts, int64_t axis);

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

/// As in Python: negative indices count from the end, and are then clamped.
Term slice(Term x, int64_t axis, Size start, Size stop, int64_t step = 1);
/// Drops the axis.
Term pick(Term x, int64_t axis, Size index);
Term flip(Term x, int64_t axis);
/// `lengths` must add up to the size along `axis`.
Terms split(Term x, int64_t axis, ArrayRef<Size> lengths);

enum class Border : uint8_t { Constant, Edge, Reflect, Wrap };
/// A count that is negative takes elements away. `value` has one element, or is
/// null for 0.
Term pad(Term x, ArrayRef<Size> low, ArrayRef<Size> high,
         Border border = Border::Constant, Term value = {});
/// Zeroes what lies below or above a diagonal of the last two dimensions.
Term keepTriangle(Term x, Term diagonal, bool isUpper);

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

/// The dimensions of `index` take the place of `axis`. The indices are checked
/// in the name of `user`, and may count from the end.
Term take(Term x, Term index, int64_t axis, StringRef user);
/// The same for indices that are known to be in range. Any other gives 0.
Term takeUnchecked(Term x, Term index, int64_t axis);
/// The last dimension of `index` names a position among the dimensions of `x`
/// that follow the first `batchRank`, which both have.
Term gatherND(Term x, Term index, int64_t batchRank, StringRef user);
/// `reduce` is as in `scull.scatter_or_drop`, or "mean".
Term scatterND(Term x, Term index, Term updates, StringRef reduce,
               StringRef user);
/// The same along one axis, where `index` has the shape of `updates`.
Term scatterElements(Term x, Term index, Term updates, int64_t axis,
                     StringRef reduce, StringRef user);
/// A mask with a new dimension of `depth` at `axis`.
Term oneHot(Term index, Size depth, int64_t axis);
/// The three have one element each.
Term range(Term start, Term stop, Term step);

/// Each element, combined with all before it along `axis`, in as many steps as
/// its size has bits.
Term accumulate(Term x, int64_t axis, function_ref<Term(Term, Term)> combine);

/// As in NumPy.
Term einsum(StringRef equation, ArrayRef<Term> operands);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_IDIOMS_H
