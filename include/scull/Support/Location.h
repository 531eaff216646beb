//===- Location.h - Source locations as people read them --------*- C++ -*-===//

#ifndef SCULL_SUPPORT_LOCATION_H
#define SCULL_SUPPORT_LOCATION_H

#include "mlir/IR/Location.h"

#include <string>
#include <vector>

namespace mlir::scull {

/// The location of a model's node, whose `op` is such as "onnx.Conv".
Location getNodeLocation(MLIRContext *context, StringRef op, StringRef node);

/// "file:line:column: " or "node 'name': ", or nothing.
std::string describePlace(Location loc);
/// That, and then "'name' op " if `loc` names an op.
std::string describeLocation(Location loc);

/// Each op that has a part in a fused location, as "file:line op" or "node op".
std::vector<std::string> listSources(Location fused);

/// The first few ops of a fused location, as parts of a kernel's name.
SmallVector<std::string> nameFirstOps(Location fused);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LOCATION_H
