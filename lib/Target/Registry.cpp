//===- Registry.cpp - The targets that the process knows ------------------===//

#include "scull/Target/Registry.h"

#include "scull/Target/CPU/Registration.h"
#include "scull/Target/GPU/Registration.h"
#include "scull/Target/XPU/Registration.h"

using namespace mlir;
using namespace mlir::scull;

/// These are calls, because a static link drops an object that only has a
/// static constructor. The first is the default.
constexpr std::array kBuiltIn = {createCPUTarget, createCUDATarget,
                                 createOpenCLTarget, createXPUTarget};

/// It is never destroyed, since other threads may compile while a process ends.
static SmallVector<const Target *> &getRegistry() {
  static auto *targets = new SmallVector<const Target *>(llvm::map_range(
      kBuiltIn, [](auto create) { return create().release(); }));
  return *targets;
}

void scull::registerTarget(std::unique_ptr<Target> target) {
  getRegistry().push_back(target.release());
}

void scull::keepFirstTargets(size_t count) { getRegistry().truncate(count); }

bool scull::hasAddedTargets() { return getRegistry().size() > kBuiltIn.size(); }

SmallVector<const Target *> scull::getTargets() { return getRegistry(); }

const Target &scull::getDefaultTarget() { return *getRegistry().front(); }

const Target *scull::findTarget(StringRef name) {
  for (const Target *target : getRegistry())
    if (name == target->name || name == target->getRunName())
      return target;
  return nullptr;
}

std::string
scull::listTargets(function_ref<StringRef(const Target &)> getName) {
  SmallVector<StringRef> names;
  for (const Target *target : getRegistry())
    if (StringRef name = getName(*target); !name.empty())
      names.push_back(name);
  return llvm::join(names, ", ");
}
