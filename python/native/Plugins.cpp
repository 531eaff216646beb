//===- Plugins.cpp - Ops, passes and targets from elsewhere ---------------===//

#include "Plugins.h"

#include "Tracer.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Import/Common/Mappings.h"
#include "scull/Import/Common/NamedOp.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <pthread.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;

/// The GIL guards this.
static int compilesInProgress = 0;

PluginsInUse::PluginsInUse() { ++compilesInProgress; }
PluginsInUse::~PluginsInUse() { --compilesInProgress; }

using FileState = std::pair<llvm::sys::fs::UniqueID, llvm::sys::TimePoint<>>;

static FileState getState(StringRef path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return {{0, 0}, {}};
  return {status.getUniqueID(), status.getLastModificationTime()};
}

/// Of each plugin's file when it was loaded.
static std::vector<FileState> &getStates() {
  static std::vector<FileState> states;
  return states;
}

bool python::havePluginFilesChanged() {
  return !llvm::equal(llvm::map_range(getLoadedPlugins(), getState),
                      getStates());
}

static void publishTargets(nb::handle module) {
  nb::dict targets;
  for (const Target *target : getTargets())
    targets[target->getRunName().str().c_str()] =
        nb::cast(target, nb::rv_policy::reference);
  module.attr("targets") = targets;
}

static void loadPluginAt(const nb::bytes &path) {
  if (compilesInProgress > 0)
    raise("ScullError", makeError("cannot load the plugin '{0}' while another "
                                  "thread compiles: load it first",
                                  toRef(path)));
  if (llvm::Error error = loadPlugin(toRef(path)))
    raise("ScullError", std::move(error));
  for (StringRef file : getLoadedPlugins().drop_front(getStates().size()))
    getStates().push_back(getState(file));
  publishTargets(nb::module_::import_("scull._native"));
}

static void checkOp(const std::string &name) {
  Trace trace;
  orRaise(importer::findOp(name, trace.getBuilder().getContext()),
          "UnsupportedError");
}

static Numbers addNamedOp(Tracer &tracer, const std::string &name,
                          const std::vector<std::optional<size_t>> &operands,
                          const PySettings &settings,
                          const std::optional<Spec> &result) {
  orRaise(importer::findOp(name, tracer.trace.getBuilder().getContext()),
          "UnsupportedError");
  return tracer.put(orRaise(tracer.trace.addNamedOp(
      name, tracer.getOperands(operands), toSettings(settings),
      result ? std::optional(toTensorSpec(*result)) : std::nullopt)));
}

void python::bindPlugins(nb::module_ &module) {
  // The threads that were compiling are not in a forked child.
  pthread_atfork(nullptr, nullptr, [] { compilesInProgress = 0; });
  nb::class_<Target>(module, "Target")
      .def_ro("has_f64", &Target::hasF64)
      .def_ro("has_advanced_ops", &Target::hasAdvancedOps);
  publishTargets(module);
  module.attr("default_target") = getDefaultTarget().getRunName().str();
  // The only device, besides the host, whose arrays a call takes in place.
  for (const Target *target : getTargets())
    if (target->runtimeDevice == kDLCUDA)
      module.attr("device_target") = target->getRunName().str();

  module.def("load_plugin", loadPluginAt);
  module.def("count_plugins", [] { return getLoadedPlugins().size(); });
  module.def("check_op", checkOp);
  module.def("add_named_op", addNamedOp, nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none());
  module.def("map_onnx_op",
             [](const std::string &domain, const std::string &type,
                const std::string &op) { mapONNXOp(domain, type, op); });
  module.def("map_paddle_op",
             [](const std::string &name, const std::string &op) {
               mapPaddleOp(name, op);
             });
  module.def("is_paddle_op_mapped", [](const std::string &name) {
    return importer::findMapping("pd_op.", name).has_value();
  });
}
