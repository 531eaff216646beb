//===- Host.h - The process that Scull is loaded into -----------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_HOST_H
#define SCULL_PYTHON_NATIVE_HOST_H

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

/// Threads, memory, and which build this is.
void bindHost(nanobind::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_HOST_H
