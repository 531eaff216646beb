//===- Plugins.cpp - Dialects and passes from elsewhere -------------------===//

#include "scull/Compiler/Plugins.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "scull/Support/FileKind.h"
#include "scull/Support/Linkage.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::scull;

namespace {
struct Extension {
  bool isFor(const Target &other) const {
    return target.empty() || target == other.family ||
           findTarget(target) == &other;
  }

  std::string stage;
  std::function<void(OpPassManager &)> addPasses;
  std::string target;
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
                        StringRef target) {
  Registry::get().extensions.push_back(
      {stage.str(), std::move(addPasses), target.str()});
}

bool scull::hasExtensions() { return !Registry::get().extensions.empty(); }

static llvm::Error verifyTarget(const Target &target) {
  auto fail = [&](const Twine &reason) {
    return makeError("the target '{0}' {1}", target.name, reason.str());
  };
  // scull-run has this name for the interpreter.
  for (StringRef name : {target.name, target.getRunName()})
    if (name.empty() || name == "reference" || findTarget(name) != &target)
      return fail("needs a name of its own");
  if (llvm::any_of(target.stages,
                   [](const Stage &stage) { return !stage.addPasses; }))
    return fail("has a stage without addPasses");
  Pipeline pipeline(target);
  for (const Stage &stage : pipeline.getStages())
    if (pipeline.findStage(stage.name) != &stage)
      return fail("has two stages named '" + stage.name + "'");
  for (const Emitter &emitter : target.emitters)
    if (!emitter.write || !pipeline.findStage(emitter.stage))
      return fail("needs a stage and a way to write the form '" + emitter.form +
                  "'");
  for (const TargetOption &option : target.options)
    if (option.choices.empty())
      return fail("has no choices for its option '" + option.name + "'");
  return llvm::Error::success();
}

static llvm::Error verifyExtension(const Extension &extension) {
  SetVector<StringRef> names;
  for (const Target *target : getTargets())
    if (Pipeline pipeline(*target); extension.isFor(*target))
      for (const Stage &stage : pipeline.getStages())
        names.insert(stage.name);
  if (names.empty())
    return makeError(
        "cannot add passes for the unknown target '{0}': the targets are {1}",
        extension.target, listTargets(std::mem_fn(&Target::name)));
  if (!names.contains(extension.stage))
    return makeError("cannot add passes after '{0}': the stages are {1}",
                     extension.stage, llvm::join(names, ", "));
  return llvm::Error::success();
}

llvm::Error scull::verifyRegistrations() {
  for (const Target *target : getTargets())
    if (llvm::Error error = verifyTarget(*target))
      return error;
  for (const Extension &extension : Registry::get().extensions)
    if (llvm::Error error = verifyExtension(extension))
      return error;
  return llvm::Error::success();
}

void scull::addExtensions(OpPassManager &passes, const Target &target,
                          StringRef stage) {
  for (const Extension &extension : Registry::get().extensions)
    if (extension.stage == stage && extension.isFor(target))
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
    return fail("this copy of Scull keeps its MLIR to itself, as the wheel "
                "does. Use the tools or the Python package that cmake "
                "--install gives, as docs/sdk.md describes");
  llvm::SmallString<128> file;
  if (std::error_code code = llvm::sys::fs::real_path(path, file))
    return fail(code.message());
  Registry &registry = Registry::get();
  if (llvm::is_contained(registry.plugins, file))
    return llvm::Error::success();
  // A plugin that fails must not fail every later compile.
  llvm::scope_exit takeBack([&, targets = getTargets().size(),
                             extensions = registry.extensions.size()] {
    keepFirstTargets(targets);
    registry.extensions.resize(extensions);
  });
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
  if (llvm::Error error = verifyRegistrations())
    return fail(llvm::toString(std::move(error)));
  takeBack.release();
  registry.plugins.emplace_back(file);
  return llvm::Error::success();
}
