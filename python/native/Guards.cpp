//===- Guards.cpp - Whether the state that a trace read stands ------------===//

#include "Guards.h"

#include "Gil.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"

#include <array>

using namespace mlir::scull;
namespace nb = nanobind;

namespace {
/// Mirrors `scull._state.guards.Kind`.
enum class Kind : uint8_t { Item, Attribute, Slot, Members, Summary };

struct OwnedGuards {
  explicit OwnedGuards(nb::tuple given) : guards(std::move(given)) {}

  nb::tuple guards;
  python::Guards checks{guards};
};
} // namespace

static llvm::ArrayRef<PyObject *> getItems(PyObject *sequence) {
  return {PySequence_Fast_ITEMS(sequence),
          static_cast<size_t>(Py_SIZE(sequence))};
}

static bool isSpelledAlike(PyObject *found, PyObject *expected) {
  nb::object held = nb::borrow(found);
  return python::runPython([&] {
    static nb::handle spell;
    if (!spell)
      spell = nb::getattr(nb::module_::import_("scull._state.guards"), "spell")
                  .release();
    return spell(held).equal(spell(nb::handle(expected)));
  });
}

/// `found` is null, and `expected` is NotImplemented, for what is not bound.
static bool isSame(PyObject *found, PyObject *expected) {
  if (!found || found == expected)
    return found || expected == Py_NotImplemented;
  if (Py_TYPE(found) != Py_TYPE(expected) || PyBool_Check(found))
    return false;
  if (PyFloat_CheckExact(found))
    return llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(found)) ==
           llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(expected));
  if (PyLong_CheckExact(found))
    return PyObject_RichCompareBool(found, expected, Py_EQ) == 1;
  return isSpelledAlike(found, expected);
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

static bool hasMembers(PyObject *iterable, PyObject *expected) {
  nb::object members = attempt([&] { return PySequence_Fast(iterable, ""); });
  // While a member is compared, another thread may resize the list.
  auto fits = [&] { return Py_SIZE(members.ptr()) == Py_SIZE(expected); };
  if (!members || !fits())
    return false;
  for (auto [index, member] : llvm::enumerate(getItems(expected))) {
    PyObject *found = getItems(members.ptr())[index];
    if (found != member && !(isSame(found, member) && fits()))
      return false;
  }
  return true;
}

bool python::Guards::Guard::holds() const {
  auto applyKey = [&] { return PyObject_CallOneArg(key, holder); };
  switch (static_cast<Kind>(kind)) {
  case Kind::Item:
    return isSame(PyDict_GetItem(holder, key), expected);
  case Kind::Attribute:
    return isSame(attempt([&] { return PyObject_GetAttr(holder, key); }).ptr(),
                  expected);
  case Kind::Slot:
    return isSame(attempt([&] {
                    return Py_TYPE(key)->tp_descr_get(key, holder, nullptr);
                  }).ptr(),
                  expected);
  case Kind::Members: {
    nb::object view = key == Py_None ? nb::borrow(holder) : attempt(applyKey);
    return view && hasMembers(view.ptr(), expected);
  }
  case Kind::Summary: {
    nb::object summary = attempt(applyKey);
    return summary && summary.equal(nb::handle(expected));
  }
  }
  return false;
}

/// Changes whenever `dict` does, or is always 0. Only Python 3.11 promises it.
static uint64_t getVersion(PyObject *dict) {
#if PY_VERSION_HEX < 0x030C0000
  return reinterpret_cast<PyDictObject *>(dict)->ma_version_tag;
#else
  return 0;
#endif
}

/// Whether the holder is a dict whose version changes if the guard fails.
static bool isVersioned(Kind kind, PyObject *holder, PyObject *expected) {
  if (!PyDict_Check(holder) || kind == Kind::Attribute || kind == Kind::Slot)
    return false;
  // An OrderedDict keeps its order elsewhere.
  return PyDict_CheckExact(holder) || kind == Kind::Item ||
         (kind == Kind::Members && Py_SIZE(expected) == 0);
}

/// The holder's field that the guard is about, if there is one.
static PyObject **findField(Kind kind, PyObject *holder, PyObject *key) {
  if (kind == Kind::Summary &&
      key == reinterpret_cast<PyObject *>(&PyType_Type))
    return reinterpret_cast<PyObject **>(&holder->ob_type);
  if (kind != Kind::Attribute)
    return nullptr;
  if (PyCell_Check(holder))
    return &reinterpret_cast<PyCellObject *>(holder)->ob_ref;
  llvm::StringRef name = PyUnicode_AsUTF8(key);
  if (name == "__dict__")
    return _PyObject_GetDictPtr(holder);
  if (!PyFunction_Check(holder))
    return nullptr;
  auto *function = reinterpret_cast<PyFunctionObject *>(holder);
  return llvm::StringSwitch<PyObject **>(name)
      .Case("__code__", &function->func_code)
      .Case("__defaults__", &function->func_defaults)
      .Case("__kwdefaults__", &function->func_kwdefaults)
      .Default(nullptr);
}

python::Guards::Guards(const nb::tuple &guards) {
  llvm::SmallDenseMap<PyObject *, size_t> positions;
  for (PyObject *given : getItems(guards.ptr())) {
    llvm::ArrayRef<PyObject *> fields = getItems(given);
    Guard guard{PyLong_AsLong(fields[0]), fields[1], fields[2], fields[3], {}};
    auto kind = static_cast<Kind>(guard.kind);
    if (!isVersioned(kind, guard.holder, guard.expected)) {
      guard.field = findField(kind, guard.holder, guard.key);
      others.push_back(guard);
      continue;
    }
    auto [position, isNew] = positions.try_emplace(guard.holder, tables.size());
    if (isNew)
      tables.push_back({guard.holder, {}});
    tables[position->second].guards.push_back(guard);
  }
}

bool python::Guards::hold() const {
  for (const Table &table : tables) {
    uint64_t version = getVersion(table.dict);
    if (version != 0 && version == table.version)
      continue;
    if (!llvm::all_of(table.guards, [](const Guard &x) { return x.holds(); }))
      return false;
    table.version = version;
  }
  return llvm::all_of(others, [](const Guard &guard) {
    return (guard.field && *guard.field == guard.expected) || guard.holds();
  });
}

void python::bindGuards(nb::module_ &module) {
  // A guard may lead to what holds it.
  traverseproc traverse = [](PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
      Py_VISIT(nb::inst_ptr<OwnedGuards>(self)->guards.ptr());
    return 0;
  };
  std::array<PyType_Slot, 2> slots = {
      {{Py_tp_traverse, reinterpret_cast<void *>(traverse)}, {}}};
  nb::class_<OwnedGuards>(module, "Guards", nb::type_slots(slots.data()))
      .def(nb::init<nb::tuple>())
      .def("hold", [](const OwnedGuards &self) { return self.checks.hold(); });
}
