//===- ModuleParts.cpp - Take a module apart for threads ------------------===//

#include "scull/Support/ModuleParts.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Group {
  SmallVector<Operation *> functions;
  int64_t ops = 0;
};
} // namespace

ModuleParts::ModuleParts(ModuleOp whole, ArrayRef<Operation *> functions,
                         int64_t leastOps)
    : modules({whole}) {
  SmallVector<Group> groups;
  for (Operation *function : functions) {
    if (groups.empty() || groups.back().ops >= leastOps)
      groups.emplace_back();
    groups.back().functions.push_back(function);
    function->walk([&](Operation *) { ++groups.back().ops; });
  }
  if (groups.size() < 2)
    return;
  // The threads then end at about the same time.
  std::ranges::stable_sort(groups, std::greater(), &Group::ops);
  for (const Group &group : groups) {
    Block *part =
        modules.emplace_back(ModuleOp::create(whole.getLoc())).getBody();
    for (Operation *function : group.functions) {
      OpBuilder(function).cloneWithoutRegions(*function);
      function->moveBefore(part, part->end());
    }
  }
}

ModuleParts::~ModuleParts() {
  if (modules.size() == 1)
    return;
  SymbolTable symbols(modules.front());
  for (ModuleOp part : llvm::drop_begin(modules)) {
    for (auto function :
         llvm::make_early_inc_range(part.getOps<FunctionOpInterface>())) {
      if (function.isExternal())
        continue;
      Operation *declaration = symbols.lookup(function.getName());
      function->moveBefore(declaration);
      declaration->erase();
    }
    part.erase();
  }
}
