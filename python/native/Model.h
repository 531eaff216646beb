//===- Model.h - Models that a framework has saved --------------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_MODEL_H
#define SCULL_PYTHON_NATIVE_MODEL_H

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

void bindModel(nanobind::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_MODEL_H
