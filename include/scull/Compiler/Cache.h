//===- Cache.h - Compiled code, kept on disk --------------------*- C++ -*-===//
//
// Any number of threads and processes may share the folder. No failure here
// costs more than a compile, so none is reported.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_COMPILER_CACHE_H
#define SCULL_COMPILER_CACHE_H

#include "scull/Compiler/JIT.h"

namespace mlir::scull::cache {

/// `CompiledFunction::compile`, unless the cache has the code.
FailureOr<CompiledFunction> compile(const Program &program,
                                    const Pipeline &pipeline);

/// Code holds the locations of its ops, in the messages of a call that fails. A
/// host that shows none can share it among copies of a program.
enum class Locations : uint8_t { Shown, Hidden };

/// Names the code of `module` in this build and on this machine. `request` is
/// all else that it depends on, such as the target. Gives nothing if the stages
/// must run: to be dumped or debugged, or because they have been extended.
std::optional<std::string> getKey(ModuleOp module, StringRef request,
                                  Locations locations);

/// What was stored under a key from `getKey`, or null.
std::unique_ptr<llvm::MemoryBuffer> find(StringRef key);
void store(StringRef key, StringRef code);

} // namespace mlir::scull::cache

#endif // SCULL_COMPILER_CACHE_H
