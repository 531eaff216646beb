//===- Guards.cpp - Whether the state that a trace read stands ------------===//

#include "Guards.h"

#include "Gil.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

using namespace mlir::scull;
namespace nb = nanobind;

namespace {
/// Mirrors `scull._walk.Kind`.
enum class Kind : uint8_t { Cell, Item, Attribute, Members, Summary };
} // namespace

static llvm::ArrayRef<PyObject *> getItems(PyObject *sequence) {
  return {PySequence_Fast_ITEMS(sequence),
          static_cast<size_t>(Py_SIZE(sequence))};
}

/// `found` is null, and `expected` is NotImplemented, for what is not bound.
static bool isSame(PyObject *found, PyObject *expected) {
  if (!found || found == expected)
    return found || expected == Py_NotImplemented;
  if (PyFloat_CheckExact(found) && PyFloat_CheckExact(expected))
    return llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(found)) ==
           llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(expected));
  return PyLong_CheckExact(found) && PyLong_CheckExact(expected) &&
         PyObject_RichCompareBool(found, expected, Py_EQ) == 1;
}

/// Null if the object that `get` should give cannot be had.
template <typename Get>
static nb::object attempt(Get get) {
  PyObject *found = python::runPython(get);
  if (!found && !PyErr_ExceptionMatches(PyExc_Exception))
    throw nb::python_error();
  if (!found)
    PyErr_Clear();
  return nb::steal(found);
}

static bool holds(Kind kind, PyObject *holder, PyObject *key,
                  PyObject *expected) {
  switch (kind) {
  case Kind::Cell:
    return isSame(PyCell_GET(holder), expected);
  case Kind::Item:
    // Indexing a defaultdict would add the key.
    return isSame(PyDict_Check(holder) ? PyDict_GetItem(holder, key)
                                       : attempt([&] {
                                           return PyObject_GetItem(holder, key);
                                         }).ptr(),
                  expected);
  case Kind::Attribute:
    return isSame(attempt([&] { return PyObject_GetAttr(holder, key); }).ptr(),
                  expected);
  case Kind::Members: {
    nb::object members = attempt([&] { return PySequence_Fast(holder, ""); });
    return members &&
           llvm::equal(getItems(members.ptr()), getItems(expected), isSame);
  }
  case Kind::Summary: {
    nb::object summary =
        attempt([&] { return PyObject_CallOneArg(key, holder); });
    return summary && summary.equal(nb::handle(expected));
  }
  }
  return false;
}

bool python::guardsHold(const nb::tuple &guards) {
  return llvm::all_of(getItems(guards.ptr()), [](PyObject *guard) {
    llvm::ArrayRef<PyObject *> fields = getItems(guard);
    return holds(static_cast<Kind>(PyLong_AsLong(fields[0])), fields[1],
                 fields[2], fields[3]);
  });
}
