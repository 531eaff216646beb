//===- Sampling.h - Read an image between its pixels ------------*- C++ -*-===//

#ifndef SCULL_IMPORT_COMMON_SAMPLING_H
#define SCULL_IMPORT_COMMON_SAMPLING_H

#include "scull/Import/Common/Idioms.h"

namespace mlir::scull::importer {

/// The weight of a pixel at `distance` from the point that is read.
Term weighLinear(Term distance);
/// The same by Keys' kernel, whose slope at 1 is `a`.
Term weighCubic(Term distance, double a);

// ONNX and Paddle give these two ops the same operands and attributes.
Term sampleGrid(const Call &c);
Term makeAffineGrid(const Call &c);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_SAMPLING_H
