//===- Plugins.cpp - Dialects and passes from elsewhere -------------------===//

#include "scull/Compiler/Plugins.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Support/FileKind.h"
#include "scull/Support/Linkage.h"
#include "scull/Support/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Extension {
  std::string stage;
  std::function<void(OpPassManager &)> addPasses;
  std::optional<Backend> backend;
};

struct Registry {
  static Registry &get() {
    static Registry registry;
    return registry;
  }

  std::vector<Extension> extensions;
  std::vector<std::string> plugins;
  DialectRegistry dialects;
};
} // namespace

void scull::extendStage(StringRef stage,
                        std::function<void(OpPassManager &)> addPasses,
                        std::optional<Backend> backend) {
  Registry::get().extensions.push_back(
      {stage.str(), std::move(addPasses), backend});
}

bool scull::hasExtensions() { return !Registry::get().extensions.empty(); }

llvm::Error scull::verifyExtensions() {
  for (const Extension &extension : Registry::get().extensions) {
    SetVector<StringRef> names;
    for (Backend backend : kBackends)
      if (extension.backend.value_or(backend) == backend)
        for (const Stage &stage : getStages(backend))
          names.insert(stage.name);
    if (!names.contains(extension.stage))
      return makeError("cannot add passes after '{0}': the stages are {1}",
                       extension.stage, llvm::join(names, ", "));
  }
  return llvm::Error::success();
}

void scull::addExtensions(OpPassManager &passes, Backend backend,
                          StringRef stage) {
  for (const Extension &extension : Registry::get().extensions)
    if (extension.stage == stage &&
        extension.backend.value_or(backend) == backend)
      extension.addPasses(passes);
}

ArrayRef<std::string> scull::getLoadedPlugins() {
  return Registry::get().plugins;
}

DialectRegistry &scull::getPluginDialects() { return Registry::get().dialects; }

llvm::Error scull::loadPlugin(StringRef path) {
  auto fail = [&](const Twine &reason) {
    return makeError("cannot load the plugin '{0}': {1}", path, reason.str());
  };
  if (!sharesLLVM())
    return fail("this copy of Scull keeps its MLIR to itself. Use the tools "
                "that cmake --install gives");
  llvm::SmallString<128> file;
  if (std::error_code code = llvm::sys::fs::real_path(path, file))
    return fail(code.message());
  Registry &registry = Registry::get();
  if (llvm::is_contained(registry.plugins, file))
    return llvm::Error::success();
  // Upstream binds lazily, which turns a missing symbol into a later crash.
  void *library = dlopen(file.c_str(), RTLD_NOW);
  if (!library) {
    std::string reason = dlerror();
    if (auto bytes = llvm::MemoryBuffer::getFile(
            file, /*IsText=*/false, /*RequiresNullTerminator=*/false);
        bytes && !(*bytes)->getBuffer().starts_with("\177ELF"))
      reason = identifyFile(path, (*bytes)->getBuffer())
                   .value_or(FileKind{"text"})
                   .explain("a shared library");
    return fail(reason);
  }
  bool hasDialects = dlsym(library, "mlirGetDialectPluginInfo");
  bool hasPasses = dlsym(library, "mlirGetPassPluginInfo");
  if (!hasDialects && !hasPasses)
    return fail("it defines neither mlirGetDialectPluginInfo nor "
                "mlirGetPassPluginInfo");
  if (hasDialects) {
    llvm::Expected<DialectPlugin> plugin = DialectPlugin::load(file.c_str());
    if (!plugin)
      return fail(llvm::toString(plugin.takeError()));
    plugin->registerDialectRegistryCallbacks(registry.dialects);
  }
  if (hasPasses) {
    llvm::Expected<PassPlugin> plugin = PassPlugin::load(file.c_str());
    if (!plugin)
      return fail(llvm::toString(plugin.takeError()));
    plugin->registerPassRegistryCallbacks();
  }
  registry.plugins.emplace_back(file);
  if (llvm::Error error = verifyExtensions())
    return fail(llvm::toString(std::move(error)));
  return llvm::Error::success();
}
