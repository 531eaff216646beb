//===- Location.h - Source locations as people read them --------*- C++ -*-===//

#ifndef SCULL_SUPPORT_LOCATION_H
#define SCULL_SUPPORT_LOCATION_H

#include "mlir/IR/Location.h"
#include "scull/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <set>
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

/// Each op that has a part in a fused location, as "file:line op".
inline std::vector<std::string> listSources(Location fused) {
  std::set<std::tuple<StringRef, unsigned, StringRef>> places;
  fused->walk([&](Location loc) {
    auto named = dyn_cast<NameLoc>(loc);
    auto place = dyn_cast<FileLineColLoc>(loc);
    if (named)
      place = loc->findInstanceOf<FileLineColLoc>();
    if (!place)
      return WalkResult::advance();
    if (!named || named.getName() != "func.return")
      places.emplace(place.getFilename(), place.getLine(),
                     named ? named.getName().strref() : "");
    return WalkResult::skip();
  });
  std::vector<std::string> sources;
  sources.reserve(places.size());
  for (auto [file, line, name] : places)
    sources.push_back(
        llvm::json::fixUTF8(llvm::formatv("{0}:{1}{2}{3}", file, line,
                                          name.empty() ? "" : " ", name)
                                .str()));
  return sources;
}

/// The first few ops of a fused location, as parts of a kernel's name.
inline SmallVector<std::string> nameFirstOps(Location fused) {
  constexpr size_t kNamedOps = 4;
  SmallVector<std::string> names;
  for (StringRef source : listSources(fused))
    if (std::string op =
            toIdentifier(source.rsplit(':').second.split('.').second);
        !op.empty() && names.size() < kNamedOps &&
        !llvm::is_contained(names, op))
      names.push_back(op);
  return names;
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_LOCATION_H
