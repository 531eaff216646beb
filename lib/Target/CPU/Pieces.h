//===- Pieces.h - Cut a phase where its masks change ------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_CPU_PIECES_H
#define SCULL_LIB_TARGET_CPU_PIECES_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::cpu {

/// Padding, concatenation and the gradient of a slice read under masks, and
/// compute every side. This replaces `phase` by one phase for each box in which
/// those masks are constant, and which computes only its own side.
///
/// For each loop, `origin` is where the phase starts in the sweep, and `domain`
/// is the size of the sweep.
void cutIntoPieces(linalg::GenericOp phase, ArrayRef<Size> origin,
                   ArrayRef<Size> domain);

} // namespace mlir::scull::cpu

#endif // SCULL_LIB_TARGET_CPU_PIECES_H
