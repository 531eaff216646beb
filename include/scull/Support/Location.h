//===- Location.h - Source locations as people read them --------*- C++ -*-===//

#ifndef SCULL_SUPPORT_LOCATION_H
#define SCULL_SUPPORT_LOCATION_H

#include "mlir/IR/Location.h"

#include <string>

namespace mlir::scull {

/// "file:line:column: 'name' op ", less the parts that `loc` lacks.
inline std::string describeLocation(Location loc) {
  std::string text;
  llvm::raw_string_ostream out(text);
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    out << place.getFilename().strref() << ':' << place.getLine() << ':'
        << place.getColumn() << ": ";
  if (auto named = loc->findInstanceOf<NameLoc>())
    out << '\'' << named.getName().strref() << "' op ";
  return text;
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LOCATION_H
