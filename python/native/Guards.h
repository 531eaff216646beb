//===- Guards.h - Whether the state that a trace read stands ----*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_GUARDS_H
#define SCULL_PYTHON_NATIVE_GUARDS_H

#include <nanobind/nanobind.h>

#include <vector>

namespace mlir::scull::python {

/// Checks a tuple of `scull._walk.Guard`s, which must outlive this.
class Guards {
public:
  explicit Guards(const nanobind::tuple &guards);

  bool hold() const;

private:
  struct Guard {
    long kind;
    PyObject *holder, *key, *expected;
    PyObject *(*peek)(PyObject *holder);
    /// The dict that alone decides the guard, if there is one, and its version
    /// when the guard last held.
    PyObject *table;
    mutable uint64_t version = 0;
  };
  std::vector<Guard> guards;
};

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GUARDS_H
