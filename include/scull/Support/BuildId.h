//===- BuildId.h - Tell one build of Scull from another ---------*- C++ -*-===//

#ifndef SCULL_SUPPORT_BUILDID_H
#define SCULL_SUPPORT_BUILDID_H

#include <string>

namespace mlir::scull {

/// LLVM's version, and the linker's hash of the library that Scull is in.
std::string getBuildId();

} // namespace mlir::scull

#endif // SCULL_SUPPORT_BUILDID_H
