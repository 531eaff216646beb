//===- Winograd.h - 3 x 3 convolutions with fewer products ------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_SCULLTOLINALG_WINOGRAD_H
#define SCULL_LIB_CONVERSION_SCULLTOLINALG_WINOGRAD_H

#include "Images.h"

namespace mlir::scull {

/// Whether Winograd's form is faster for so many channels, and a result that
/// has these two sizes.
bool favoursWinograd(int64_t inputs, int64_t outputs, ArrayRef<Size> sizes);

/// Builds a convolution that `Sliding::allowsWinograd`, or its transpose. The
/// result has `sizes`, and its channels last. Its first window starts `lows`
/// before `image`.
Value buildWinograd(Images &images, const Sliding &sliding, Value image,
                    Value filter, ArrayRef<Size> lows, ArrayRef<Size> sizes,
                    bool isTransposed);

} // namespace mlir::scull

#endif // SCULL_LIB_CONVERSION_SCULLTOLINALG_WINOGRAD_H
