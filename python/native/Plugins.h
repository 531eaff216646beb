//===- Plugins.h - Ops, passes and targets from elsewhere -------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_PLUGINS_H
#define SCULL_PYTHON_NATIVE_PLUGINS_H

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

/// No plugin loads while this lasts, so work without the GIL may read the
/// registries. It begins and ends with the GIL.
struct PluginsInUse {
  PluginsInUse();
  PluginsInUse(const PluginsInUse &) = delete;
  ~PluginsInUse();
};

/// Whether the file of a plugin has been changed since it was loaded.
bool havePluginFilesChanged();

/// Also gives the module its targets.
void bindPlugins(nanobind::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_PLUGINS_H
