//===- Guards.h - Whether the state that a trace read stands ----*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_GUARDS_H
#define SCULL_PYTHON_NATIVE_GUARDS_H

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

/// Whether each `scull._closure.Guard` finds what it expects.
bool guardsHold(const nanobind::tuple &guards);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GUARDS_H
