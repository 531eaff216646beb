//===- Signature.cpp - What decides which trace serves a call -------------===//

#include "Signature.h"

#include "Gil.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir::scull;
using namespace mlir::scull::python;

void Signature::addObject(nb::handle object) {
  Py_hash_t hash = runPython([&] { return PyObject_Hash(object.ptr()); });
  if (hash == -1) {
    PyErr_Clear();
    nb::module_::import_("scull._errors").attr("refuse_static")(object);
  }
  words.append(
      {Object, reinterpret_cast<intptr_t>(Py_TYPE(object.ptr())), hash});
  objects.push_back(nb::borrow(object));
}

void Signature::addNumber(nb::handle number, Token kind, Fixed fixed) {
  words.push_back(kind);
  if (fixed == Fixed::Nothing)
    leaves.emplace_back().object = nb::borrow(number);
  else if (kind == Float) // By its bits, since -0.0 == 0.0.
    words.push_back(llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(number.ptr())));
  else if (int64_t value = 0;
           PyLong_CheckExact(number.ptr()) && nb::try_cast(number, value))
    words.append({Int, value});
  else
    addObject(number);
}

bool Signature::addArray(nb::handle object) {
  Leaf &leaf = leaves.emplace_back();
  Array &array = leaf.array;
  if (!array.read(object)) {
    leaves.pop_back();
    return false;
  }
  leaf.object = nb::borrow(object);
  words.append({ArrayLeaf, reinterpret_cast<intptr_t>(array.library),
                static_cast<int64_t>(array.element), std::ssize(array.shape),
                std::ssize(array.order), array.isOnGpu()});
  words.append(array.shape);
  words.append(array.order);
  words.append(array.storedShape);
  return true;
}

void Signature::addSubclass(nb::handle container) {
  addObject(container.type());
  // A named tuple has nothing but its items.
  if (PyTuple_Check(container.ptr()) &&
      !Py_TYPE(container.ptr())->tp_dictoffset)
    return;
  static nb::handle getState;
  if (!getState)
    getState = nb::getattr(nb::module_::import_("scull._trees"), "get_state")
                   .release();
  add(callPython(getState, container), Fixed::Everything);
}

void Signature::addNode(nb::handle node) {
  static nb::handle split;
  if (!split)
    split = nb::getattr(nb::module_::import_("scull._trees"), "split_argument")
                .release();
  nb::object parts = callPython(split, node);
  addObject(node.type());
  add(parts[1], Fixed::Everything);
  add(parts[0], Fixed::Nothing);
}

void Signature::add(nb::handle tree, Fixed fixed) {
  PyObject *object = tree.ptr();
  if (tree.is_none())
    return words.push_back(None);
  if (PyFloat_CheckExact(object))
    return addNumber(tree, Float, fixed);
  if (PyLong_Check(object))
    return addNumber(tree, PyBool_Check(object) ? Bool : Int, fixed);
  bool isDict = PyDict_Check(object), isTuple = PyTuple_Check(object);
  if (!isDict && !isTuple && !PyList_Check(object)) {
    if (fixed != Fixed::Everything && addArray(tree))
      return;
    if (fixed != Fixed::Nothing)
      return addObject(tree);
    return addNode(tree);
  }

  if (Py_EnterRecursiveCall(" in the arguments of a jitted function"))
    throw nb::python_error();
  llvm::scope_exit leave([] { Py_LeaveRecursiveCall(); });
  // A copy, since a key's __hash__ could change the container.
  nb::object items =
      nb::steal(isDict ? PyMapping_Items(object) : PySequence_Tuple(object));
  if (!items)
    throw nb::python_error();
  words.append({isDict ? Dict : isTuple ? Tuple : List, Py_SIZE(items.ptr())});
  if (!PyTuple_CheckExact(object) && !PyList_CheckExact(object) &&
      !PyDict_CheckExact(object))
    addSubclass(tree);
  for (PyObject *item : llvm::ArrayRef(PySequence_Fast_ITEMS(items.ptr()),
                                       Py_SIZE(items.ptr()))) {
    if (isDict)
      add(PyTuple_GET_ITEM(item, 0), Fixed::Everything);
    add(isDict ? PyTuple_GET_ITEM(item, 1) : item, fixed);
  }
}
