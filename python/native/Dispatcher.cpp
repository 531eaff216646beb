//===- Dispatcher.cpp - The call path of a jitted function ----------------===//

#include "Dispatcher.h"

#include "GpuCall.h"
#include "Signature.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/ScopeExit.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

/// How many signatures one function remembers.
constexpr size_t kMaxEntries = 1024;

static thread_local bool isTracing = false;

namespace {
/// How to call the code of one signature. Mirrors `scull._jit.Plan`.
struct Entry {
  Entry(const Signature &signature, nb::handle plan);
  nb::object call(llvm::MutableArrayRef<Leaf> leaves) const;

  /// A constant, or a leaf. A number is converted to `element`.
  struct Source {
    std::optional<Tensor> constant;
    size_t leaf = 0;
    std::optional<ElementType> element;
  };

  std::vector<int64_t> words;
  std::vector<nb::object> objects;
  std::shared_ptr<Executable> executable;
  std::vector<Source> sources;
  std::vector<std::vector<int64_t>> orders;
  /// Each leaf that is donated, and the result that may overwrite it.
  std::vector<std::pair<size_t, size_t>> donations;
  /// The results' containers, with the number of a result for each array.
  nb::object structure;
  const Library *library = nullptr;
  bool releasesGIL;
  uint64_t lastUse = 0;
};

class Dispatcher {
public:
  Dispatcher(std::vector<size_t> staticNumbers, nb::handle staticNames,
             bool fixesNumbers)
      : staticNumbers(std::move(staticNumbers)),
        staticNames(nb::borrow(staticNames)), fixesNumbers(fixesNumbers) {}

  nb::object call(nb::handle self, nb::args arguments, nb::kwargs keywords);
  void clear() {
    // Freeing an entry can run Python, which must find the table empty.
    auto old = std::move(entries);
  }
  int traverse(visitproc visit, void *arg) const;

private:
  std::shared_ptr<Entry> find(const Signature &signature, llvm::hash_code hash);

  std::vector<size_t> staticNumbers;
  nb::object staticNames;
  bool fixesNumbers;
  /// An entry replaces another of the same hash.
  llvm::DenseMap<llvm::hash_code, std::shared_ptr<Entry>> entries;
  uint64_t calls = 0;
};
} // namespace

void python::raise(const char *kind, llvm::Error error) {
  std::string message = llvm::toString(std::move(error));
  nb::object text = nb::steal(PyUnicode_DecodeUTF8(
      message.data(), std::ssize(message), "backslashreplace"));
  PyErr_SetObject(nb::module_::import_("scull._errors").attr(kind).ptr(),
                  text.ptr());
  throw nb::python_error();
}

ElementType python::parseElementType(const std::string &name) {
  std::optional<ElementType> type = findElementType(&ElementInfo::name, name);
  if (!type)
    throw nb::value_error("unknown element type");
  return *type;
}

Entry::Entry(const Signature &signature, nb::handle plan)
    : words(signature.words.begin(), signature.words.end()),
      objects(signature.objects.begin(), signature.objects.end()),
      executable(
          nb::cast<std::shared_ptr<Executable>>(plan.attr("executable"))),
      orders(nb::cast<decltype(orders)>(plan.attr("orders"))),
      donations(nb::cast<decltype(donations)>(plan.attr("donations"))),
      structure(plan.attr("structure")),
      releasesGIL(nb::cast<bool>(plan.attr("is_long"))) {
  for (nb::handle given : plan.attr("sources")) {
    Source &source = sources.emplace_back();
    if (nb::isinstance<Tensor>(given)) {
      source.constant = nb::cast<Tensor>(given);
      continue;
    }
    source.leaf = nb::cast<size_t>(given[0]);
    if (source.leaf >= signature.leaves.size())
      throw nb::value_error("the arguments changed while they were traced");
    if (!given[1].is_none())
      source.element = parseElementType(nb::cast<std::string>(given[1]));
  }
  for (const Leaf &leaf : signature.leaves)
    library = library && !leaf.array.isOnGpu() ? library : leaf.array.library;
}

DLTensor python::storeNumber(nb::handle number, ElementType element,
                             int64_t *place) {
  Tensor tensor({element}, place, nullptr);
  if (isFloat(element)) {
    tensor.setReal(0, PyFloat_AsDouble(number.ptr()));
  } else {
    int64_t value = PyLong_AsLongLong(number.ptr());
    tensor.setInteger(0, value);
    if (!PyErr_Occurred() && tensor.getInteger(0) != value)
      PyErr_Format(PyExc_OverflowError,
                   "%R does not fit the int32 array that it meets",
                   number.ptr());
  }
  if (PyErr_Occurred())
    throw nb::python_error();
  return {
      .data = place, .device = {kDLCPU, 0}, .dtype = getInfo(element).dlpack};
}

static bool canOverwrite(const Leaf &leaf, llvm::ArrayRef<Leaf> leaves) {
  const Array &array = leaf.array;
  auto [first, end] = array.getRange();
  return array.isWritable && array.isDense() &&
         reinterpret_cast<intptr_t>(first) %
                 getInfo(array.element).getBytes() ==
             0 &&
         llvm::none_of(leaves, [&](const Leaf &other) {
           auto [otherFirst, otherEnd] = other.array.getRange();
           return &other != &leaf && otherFirst < end && first < otherEnd;
         });
}

static nb::object rebuild(nb::handle structure,
                          llvm::ArrayRef<nb::object> results) {
  PyObject *object = structure.ptr();
  if (PyLong_Check(object))
    return results[PyLong_AsLong(object)];
  if (structure.is_none())
    return nb::none();
  if (PyDict_Check(object)) {
    nb::dict items;
    for (auto [key, value] : nb::borrow<nb::dict>(structure))
      items[key] = rebuild(value, results);
    return items;
  }
  nb::list items;
  for (PyObject *item :
       llvm::ArrayRef(PySequence_Fast_ITEMS(object), Py_SIZE(object)))
    items.append(rebuild(item, results));
  if (PyList_Check(object))
    return items;
  return PyTuple_CheckExact(object) ? nb::tuple(items)
                                    : structure.attr("_make")(items);
}

nb::object Entry::call(llvm::MutableArrayRef<Leaf> leaves) const {
  llvm::SmallVector<DLTensor, 8> arguments;
  llvm::SmallVector<int64_t, 8> numbers(sources.size());
  for (auto [source, number] : llvm::zip_equal(sources, numbers))
    arguments.push_back(
        source.constant ? source.constant->getDLTensor()
        : source.element
            ? storeNumber(leaves[source.leaf].object, *source.element, &number)
            : leaves[source.leaf].array.getDLTensor());

  llvm::SmallVector<nb::object, 4> results(orders.size());
  llvm::SmallVector<const DLTensor *, 4> destinations(orders.size());
  std::optional<GpuCall> onGpu;
  int64_t noElements = 0;
  if (const Leaf *leaf = llvm::find_if(
          leaves, [](const Leaf &each) { return each.array.isOnGpu(); });
      leaf != leaves.end()) {
    // The last argument of such code is there to say where the results go.
    arguments.push_back({.device = leaf->array.device,
                         .ndim = 1,
                         .dtype = getInfo(ElementType::I1).dlpack,
                         .shape = &noElements});
    onGpu.emplace(leaf->array, orders, [&](DLTensor *shapes) {
      return executable->describe(arguments, shapes);
    });
    llvm::copy(onGpu->results, results.begin());
    llvm::copy(llvm::make_pointer_range(onGpu->destinations),
               destinations.begin());
  }

  llvm::SmallVector<DLTensor, 0> donated;
  donated.reserve(donations.size());
  for (auto [leaf, result] : donations) {
    if (leaves[leaf].array.library != library ||
        !canOverwrite(leaves[leaf], leaves))
      continue;
    destinations[result] =
        &donated.emplace_back(leaves[leaf].array.getDLTensor());
    noteWrite(library, results[result] = leaves[leaf].object);
  }

  llvm::SmallVector<DLManagedTensor *, 4> made(orders.size());
  llvm::scope_exit freeRest([&] {
    for (DLManagedTensor *tensor : made)
      if (tensor)
        tensor->deleter(tensor);
  });
  llvm::Error error = [&] {
    std::optional<nb::gil_scoped_release> released;
    if (releasesGIL)
      released.emplace();
    return executable->call(arguments, destinations.data(), made.data());
  }();
  if (error)
    raise(error.isA<OutOfMemory>() ? "OutOfMemoryError" : "ScullError",
          std::move(error));
  for (auto [index, result] : llvm::enumerate(results))
    if (!result)
      result = makeArray(library, std::exchange(made[index], nullptr),
                         executable->results[index], orders[index]);
  return rebuild(structure, results);
}

std::shared_ptr<Entry> Dispatcher::find(const Signature &signature,
                                        llvm::hash_code hash) {
  std::shared_ptr<Entry> entry = entries.lookup(hash);
  if (!entry || llvm::ArrayRef(entry->words) != llvm::ArrayRef(signature.words))
    return nullptr;
  for (auto [known, given] : llvm::zip_equal(entry->objects, signature.objects))
    if (!known.is(given) && !known.equal(given))
      return nullptr;
  return entry;
}

nb::object Dispatcher::call(nb::handle self, nb::args arguments,
                            nb::kwargs keywords) {
  if (isTracing)
    return self.attr("__wrapped__")(*arguments, **keywords);
  using Fixed = Signature::Fixed;
  Fixed usual = fixesNumbers ? Fixed::AllButArrays : Fixed::Nothing;
  Signature signature;
  signature.words.push_back(static_cast<int64_t>(arguments.size()));
  for (size_t index = 0; index < arguments.size(); ++index)
    signature.add(arguments[index], llvm::is_contained(staticNumbers, index)
                                        ? Fixed::Everything
                                        : usual);
  for (auto [name, value] : keywords) {
    signature.addObject(name);
    signature.add(value, PySequence_Contains(staticNames.ptr(), name.ptr())
                             ? Fixed::Everything
                             : usual);
  }

  llvm::hash_code hash = llvm::hash_combine_range(signature.words);
  std::shared_ptr<Entry> entry = find(signature, hash);
  if (!entry) {
    entry = std::make_shared<Entry>(signature,
                                    self.attr("_plan")(arguments, keywords));
    // Freeing an entry can run Python, so that waits until the table is whole.
    std::shared_ptr<Entry> replaced = std::exchange(entries[hash], entry),
                           oldest;
    entry->lastUse = ++calls;
    if (entries.size() > kMaxEntries) {
      auto found = llvm::min_element(entries, [](const auto &a, const auto &b) {
        return a.second->lastUse < b.second->lastUse;
      });
      oldest = std::move(found->second);
      entries.erase(found);
    }
  }
  entry->lastUse = ++calls;
  return entry->call(signature.leaves);
}

/// A static argument may be the object that holds the function.
int Dispatcher::traverse(visitproc visit, void *arg) const {
  for (const auto &[hash, entry] : entries)
    for (const nb::object &object : entry->objects)
      Py_VISIT(object.ptr());
  return 0;
}

void python::bindDispatcher(nb::module_ &module) {
  nb::class_<Executable>(module, "Executable")
      .def_ro("donations", &Executable::donations);

  traverseproc traverse = [](PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    return nb::inst_ready(self)
               ? nb::inst_ptr<Dispatcher>(self)->traverse(visit, arg)
               : 0;
  };
  inquiry clear = [](PyObject *self) {
    if (nb::inst_ready(self))
      nb::inst_ptr<Dispatcher>(self)->clear();
    return 0;
  };
  std::array<PyType_Slot, 3> slots = {
      {{Py_tp_traverse, reinterpret_cast<void *>(traverse)},
       {Py_tp_clear, reinterpret_cast<void *>(clear)},
       {}}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots.data()))
      .def(nb::init<std::vector<size_t>, nb::handle, bool>())
      .def("__call__", [](nb::pointer_and_handle<Dispatcher> self,
                          nb::args arguments, nb::kwargs keywords) {
        return self.p->call(self.h, std::move(arguments), std::move(keywords));
      });
  module.def("set_tracing", [](bool value) { isTracing = value; });
}
