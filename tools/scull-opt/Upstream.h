//===- Upstream.h - Upstream MLIR for pass writers --------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_OPT_UPSTREAM_H
#define SCULL_TOOLS_SCULL_OPT_UPSTREAM_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::scull {

/// Registers the passes of the dialects that Scull lowers through, the
/// interfaces that those need, and the transform interpreter.
void registerUpstream(DialectRegistry &registry);

} // namespace mlir::scull

#endif // SCULL_TOOLS_SCULL_OPT_UPSTREAM_H
