//===- Registry.h - The targets that the process knows ----------*- C++ -*-===//
//
// Like MLIR's registry of passes, this belongs to the process. Change it only
// before any thread compiles.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_TARGET_REGISTRY_H
#define SCULL_TARGET_REGISTRY_H

#include "scull/Target/Common/Target.h"

namespace mlir::scull {

/// A mistake in `target`, such as a name that is taken, fails the loading of
/// its plugin or else the next compile.
void registerTarget(std::unique_ptr<Target> target);
/// Takes back the targets that were registered after the first `count`.
void keepFirstTargets(size_t count);
/// Whether any is not Scull's own.
bool hasAddedTargets();

/// Scull's own, and then the others in the order of their registration.
SmallVector<const Target *> getTargets();
const Target &getDefaultTarget();
/// The target that has this name, or whose simulator has. Null if none has.
const Target *findTarget(StringRef name);

/// What `getName` says of each target, with commas, and without the empty ones.
std::string listTargets(function_ref<StringRef(const Target &)> getName);

} // namespace mlir::scull

#endif // SCULL_TARGET_REGISTRY_H
