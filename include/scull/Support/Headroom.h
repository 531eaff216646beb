//===- Headroom.h - How much more memory there is ---------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_HEADROOM_H
#define SCULL_SUPPORT_HEADROOM_H

#include "llvm/Support/Error.h"

namespace mlir::scull {

/// LLVM and MLIR end the process when an allocation fails, so their callers ask
/// first. The error is one that `isOutOfMemory` knows.
llvm::Error checkHeadroom(int64_t bytes);

/// Whether a crash is best explained by a null from `malloc`, which MLIR does
/// not check. A signal handler may call it.
bool isMemoryExhausted();

llvm::Error makeOutOfMemoryError(const llvm::Twine &detail);
bool isOutOfMemory(llvm::Error &error);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_HEADROOM_H
