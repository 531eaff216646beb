//===- Guards.h - Whether the state that a trace read stands ----*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_GUARDS_H
#define SCULL_PYTHON_NATIVE_GUARDS_H

#include <nanobind/nanobind.h>

#include <vector>

namespace mlir::scull::python {

/// Checks a tuple of `scull._state.guards.Guard`s, which must outlive this.
class Guards {
public:
  explicit Guards(const nanobind::tuple &guards);

  bool hold() const;

private:
  struct Guard {
    long kind;
    PyObject *holder, *key, *expected;
    /// Where to read what the guard is about without a call, or null.
    PyObject **field;

    bool holds() const;
  };
  /// A dict, the guards that it alone decides, and its version when they last
  /// held.
  struct Table {
    PyObject *dict;
    std::vector<Guard> guards;
    mutable uint64_t version = 0;
  };
  std::vector<Table> tables;
  std::vector<Guard> others;
};

void bindGuards(nanobind::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_GUARDS_H
