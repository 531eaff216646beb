//===- Linkage.h - How this copy of Scull was linked ------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_LINKAGE_H
#define SCULL_SUPPORT_LINKAGE_H

namespace mlir::scull {

/// Whether LLVM and MLIR are shared libraries, as plugins need them to be.
bool sharesLLVM();

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LINKAGE_H
