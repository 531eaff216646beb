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

/// Changes whenever `table` does, or is always 0. Only Python 3.11 promises it.
static uint64_t getVersion(PyObject *table) {
#if PY_VERSION_HEX < 0x030C0000
  if (table)
    return reinterpret_cast<PyDictObject *>(table)->ma_version_tag;
#endif
  return 0;
}

static PyObject *findTable(Kind kind, PyObject *holder, PyObject *key) {
  bool isLength = kind == Kind::Summary &&
                  key == PyDict_GetItemString(PyEval_GetBuiltins(), "len");
  if (kind != Kind::Item && kind != Kind::Members && !isLength)
    return nullptr;
  // A class shows its members through a proxy, which refers to nothing else.
  if (Py_IS_TYPE(holder, &PyDictProxy_Type))
    PyDictProxy_Type.tp_traverse(
        holder,
        [](PyObject *mapping, void *found) {
          *static_cast<PyObject **>(found) = mapping;
          return 0;
        },
        static_cast<void *>(&holder));
  return PyDict_CheckExact(holder) ? holder : nullptr;
}

/// A way to read what the guard is about without calling into Python, or null.
static auto findPeek(Kind kind, PyObject *holder, PyObject *key)
    -> PyObject *(*)(PyObject *) {
  if (kind == Kind::Cell)
    return [](PyObject *cell) { return PyCell_GET(cell); };
  if (kind != Kind::Attribute || !PyUnicode_Check(key))
    return nullptr;
  if (PyFunction_Check(holder) &&
      PyUnicode_CompareWithASCIIString(key, "__defaults__") == 0)
    return PyFunction_GetDefaults;
  if (PyUnicode_CompareWithASCIIString(key, "__dict__") != 0)
    return nullptr;
  return [](PyObject *object) {
    PyObject **table = _PyObject_GetDictPtr(object);
    return table ? *table : nullptr;
  };
}

python::Guards::Guards(const nb::tuple &given) {
  for (PyObject *guard : getItems(given.ptr())) {
    llvm::ArrayRef<PyObject *> fields = getItems(guard);
    long kind = PyLong_AsLong(fields[0]);
    auto known = static_cast<Kind>(kind);
    guards.push_back({kind, fields[1], fields[2], fields[3],
                      findPeek(known, fields[1], fields[2]),
                      findTable(known, fields[1], fields[2])});
  }
}

bool python::Guards::hold() const {
  for (const Guard &guard : guards) {
    uint64_t version = getVersion(guard.table);
    if ((version != 0 && version == guard.version) ||
        (guard.peek && guard.peek(guard.holder) == guard.expected))
      continue;
    if (!holds(static_cast<Kind>(guard.kind), guard.holder, guard.key,
               guard.expected))
      return false;
    guard.version = version;
  }
  return true;
}
