//===- InputFlags.h - Flags that are given once for each tensor -*- C++ -*-===//

#ifndef SCULL_TOOLS_INPUTFLAGS_H
#define SCULL_TOOLS_INPUTFLAGS_H

#include "scull/Import/Model.h"

namespace mlir::scull {

using Assigned = std::vector<std::optional<std::string>>;

/// Gives each of `names` the value that starts with it and a =, or else the
/// next that starts with none. Those that are `taken` get no such next one.
/// Values that are left over come after all the others.
llvm::Expected<Assigned> assignValues(StringRef flag,
                                      ArrayRef<std::string> values,
                                      ArrayRef<std::string> names,
                                      ArrayRef<bool> taken = {});

std::vector<std::string> getNames(ArrayRef<importer::Port> ports);

/// "argument 1 of @main", with the port's name if it has one.
std::string describeArgument(ArrayRef<importer::Port> ports, size_t index,
                             StringRef program);

/// The values of --shape, which fit the `inputs` of `program`.
llvm::Expected<std::vector<std::optional<TensorSpec>>>
readShapes(ArrayRef<std::string> values, ArrayRef<importer::Port> inputs,
           StringRef program, ArrayRef<bool> taken = {});

} // namespace mlir::scull

#endif // SCULL_TOOLS_INPUTFLAGS_H
