//===- Location.cpp - Source locations as people read them ----------------===//

#include "scull/Support/Location.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OperationSupport.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/JSON.h"

#include <set>

using namespace mlir;
using namespace mlir::scull;

Location scull::getNodeLocation(MLIRContext *context, StringRef op,
                                StringRef node) {
  return NameLoc::get(StringAttr::get(context, op),
                      NameLoc::get(StringAttr::get(context, node)));
}

/// The inner part of what `getNodeLocation` gave, which may stand alone, or
/// null.
static NameLoc getNode(NameLoc named) {
  if (named && isa<NameLoc>(named.getChildLoc()))
    named = cast<NameLoc>(named.getChildLoc());
  return named && isa<UnknownLoc>(named.getChildLoc()) &&
                 !RegisteredOperationName::lookup(named.getName(),
                                                  named.getContext())
             ? named
             : nullptr;
}

std::string scull::describePlace(Location loc) {
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    return llvm::formatv("{0}:{1}:{2}: ", place.getFilename().strref(),
                         place.getLine(), place.getColumn());
  if (NameLoc node = getNode(loc->findInstanceOf<NameLoc>()))
    return llvm::formatv("node '{0}': ", toPrintable(node.getName()));
  return "";
}

std::string scull::describeLocation(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  if (!named || named == getNode(named))
    return describePlace(loc);
  return describePlace(loc) + "'" + toPrintable(named.getName()) + "' op ";
}

/// Calls `visit` with each place and its op, which may be empty.
static void visitSources(Location fused,
                         function_ref<void(std::string, StringRef)> visit) {
  std::set<std::tuple<StringRef, unsigned, StringRef>> places;
  SetVector<NameLoc> nodes;
  fused->walk([&](Location loc) {
    auto named = dyn_cast<NameLoc>(loc);
    auto place = dyn_cast<FileLineColLoc>(loc);
    if (getNode(named)) {
      if (named != getNode(named))
        nodes.insert(named);
      return WalkResult::skip();
    }
    if (named)
      place = loc->findInstanceOf<FileLineColLoc>();
    if (!place)
      return WalkResult::advance();
    if (!named || named.getName() != "func.return")
      places.emplace(place.getFilename(), place.getLine(),
                     named ? named.getName().strref() : "");
    return WalkResult::skip();
  });
  for (auto [file, line, name] : places)
    visit(llvm::formatv("{0}:{1}", file, line), name);
  for (NameLoc op : nodes)
    visit(toPrintable(getNode(op).getName()), op.getName());
}

std::vector<std::string> scull::listSources(Location fused) {
  std::vector<std::string> sources;
  visitSources(fused, [&](const std::string &place, StringRef op) {
    sources.push_back(
        llvm::json::fixUTF8(op.empty() ? place : (place + " " + op).str()));
  });
  return sources;
}

SmallVector<std::string> scull::nameFirstOps(Location fused) {
  constexpr size_t kNamedOps = 4;
  SmallVector<std::string> names;
  visitSources(fused, [&](const std::string &, StringRef op) {
    if (std::string name = toIdentifier(op.split('.').second);
        !name.empty() && names.size() < kNamedOps &&
        !llvm::is_contained(names, name))
      names.push_back(name);
  });
  return names;
}
