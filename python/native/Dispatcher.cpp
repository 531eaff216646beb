//===- Dispatcher.cpp - The call path of a jitted function ----------------===//

#include "Dispatcher.h"

#include "CompiledLibrary.h"
#include "Gil.h"
#include "GpuCall.h"
#include "Guards.h"
#include "Signature.h"
#include "scull/Support/Diagnostics.h"
#include "scull/Support/Exponents.h"
#include "scull/Support/Headroom.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallBitVector.h"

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
  /// Adds the arrays that the function closes over to `signature`.
  Entry(Signature &signature, nb::handle plan);
  /// The same, if the function's state is as it was traced.
  bool capture(Signature &signature) const;
  nb::object call(llvm::MutableArrayRef<Leaf> leaves) const;

  /// A constant, or a leaf. A number is converted to `element`.
  struct Source {
    std::optional<Tensor> constant;
    size_t leaf = 0;
    std::optional<ElementType> element;
  };

  std::vector<int64_t> words;
  std::vector<nb::object> objects;
  /// A `scull._closure.State`, and its two parts.
  nb::object state;
  nb::tuple guards, captured;
  Guards checks{guards};
  std::vector<int64_t> capturedWords;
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
        staticNames(nb::borrow(staticNames)), fixesNumbers(fixesNumbers) {
    llvm::sort(this->staticNumbers);
  }

  /// Sets `state`, unless it is null, to that which the call has read.
  nb::object call(nb::handle self, const nb::args &arguments,
                  const nb::kwargs &keywords, nb::object *state = nullptr);
  void clear() {
    // Freeing an entry can run Python, which must find the table empty.
    auto old = std::move(entries);
  }
  int traverse(visitproc visit, void *arg) const;

private:
  void addExponents(Signature &signature) const;
  std::shared_ptr<Entry> find(const Signature &signature);
  void insert(const std::shared_ptr<Entry> &entry);
  void dropStaleEntries();

  std::vector<size_t> staticNumbers;
  nb::object staticNames;
  bool fixesNumbers;
  /// The leaves that a trace has used as an exponent.
  std::vector<size_t> exponents;
  /// An entry replaces another of the same hash.
  llvm::DenseMap<llvm::hash_code, std::shared_ptr<Entry>> entries;
  uint64_t calls = 0;
};
} // namespace

void python::raise(const char *kind, llvm::Error error) {
  if (error.isA<OutOfMemory>() || isOutOfMemory(error))
    kind = "OutOfMemoryError";
  else if (error.isA<OutOfRange>())
    kind = "OutOfRangeError";
  std::string message = abridge(llvm::toString(std::move(error)));
  // The work was stopped by what a signal's handler has raised.
  if (PyErr_Occurred())
    throw nb::python_error();
  nb::object text = toText(message);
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

Entry::Entry(Signature &signature, nb::handle plan)
    : words(signature.words.begin(), signature.words.end()),
      objects(signature.objects.begin(), signature.objects.end()),
      state(plan.attr("state")), guards(state.attr("guards")),
      captured(state.attr("arrays")),
      executable(
          nb::cast<std::shared_ptr<Executable>>(plan.attr("executable"))),
      orders(nb::cast<decltype(orders)>(plan.attr("orders"))),
      donations(nb::cast<decltype(donations)>(plan.attr("donations"))),
      structure(plan.attr("structure")),
      releasesGIL(nb::cast<bool>(plan.attr("is_long"))) {
  size_t numGiven = signature.leaves.size();
  for (nb::handle array : captured)
    signature.addArray(array);
  capturedWords.assign(signature.words.begin() + words.size(),
                       signature.words.end());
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
  for (auto [index, leaf] : llvm::enumerate(signature.leaves))
    if (leaf.array.isOnGpu() || (!library && index < numGiven))
      library = leaf.array.library;
}

bool Entry::capture(Signature &signature) const {
  if (!checks.hold())
    return false;
  size_t numGiven = signature.leaves.size();
  for (nb::handle array : captured)
    signature.addArray(array);
  if (llvm::ArrayRef(signature.words).drop_front(words.size()) ==
      llvm::ArrayRef(capturedWords))
    return true;
  signature.leaves.truncate(numGiven);
  signature.words.truncate(words.size());
  return false;
}

DLTensor python::storeNumber(nb::handle number, ElementType element,
                             int64_t *place) {
  Tensor tensor({element}, place, nullptr);
  if (isFloat(element)) {
    tensor.setReal(0, PyFloat_AsDouble(number.ptr()));
  } else {
    int64_t value =
        isUnsigned(element)
            ? static_cast<int64_t>(PyLong_AsUnsignedLongLong(number.ptr()))
            : PyLong_AsLongLong(number.ptr());
    tensor.setInteger(0, value);
    if (PyErr_Occurred() ? PyErr_ExceptionMatches(PyExc_OverflowError)
                         : tensor.getInteger(0) != value)
      PyErr_Format(PyExc_OverflowError,
                   "%R does not fit the %sint%d array that it meets",
                   number.ptr(), isUnsigned(element) ? "u" : "",
                   getInfo(element).dlpack.bits);
  }
  if (PyErr_Occurred())
    throw nb::python_error();
  return {
      .data = place, .device = {kDLCPU, 0}, .dtype = getInfo(element).dlpack};
}

static bool canOverwrite(const Array &array) {
  return array.isWritable && array.isDense() &&
         reinterpret_cast<intptr_t>(array.data) %
                 getInfo(array.element).getBytes() ==
             0;
}

/// Which leaves may share memory with another.
static llvm::SmallBitVector findOverlaps(llvm::ArrayRef<Leaf> leaves) {
  struct Range {
    const char *first, *end;
    size_t leaf;
  };
  llvm::SmallVector<Range, 8> ranges;
  for (auto [index, leaf] : llvm::enumerate(leaves)) {
    auto [first, end] = leaf.array.getRange();
    ranges.push_back({first, end, index});
  }
  std::ranges::sort(ranges, {}, &Range::first);
  llvm::SmallBitVector isShared(leaves.size());
  const Range *farthest = nullptr;
  for (const Range &range : ranges) {
    if (farthest && range.first < farthest->end)
      isShared.set(range.leaf).set(farthest->leaf);
    if (!farthest || range.end > farthest->end)
      farthest = &range;
  }
  return isShared;
}

static nb::object rebuild(nb::handle structure,
                          llvm::ArrayRef<nb::object> results) {
  PyObject *object = structure.ptr();
  if (PyLong_Check(object))
    return results[PyLong_AsLong(object)];
  if (structure.is_none())
    return nb::none();
  if (PyDict_CheckExact(object)) {
    nb::dict items;
    for (auto [key, value] : nb::borrow<nb::dict>(structure))
      items[key] = rebuild(value, results);
    return items;
  }
  nb::list items;
  if (PyDict_Check(object))
    for (auto [key, value] : nb::borrow<nb::dict>(structure))
      items.append(rebuild(value, results));
  else
    for (PyObject *item :
         llvm::ArrayRef(PySequence_Fast_ITEMS(object), Py_SIZE(object)))
      items.append(rebuild(item, results));
  if (PyList_CheckExact(object))
    return items;
  if (PyTuple_CheckExact(object))
    return nb::tuple(items);
  static nb::handle makeLike;
  if (!makeLike)
    makeLike = nb::getattr(nb::module_::import_("scull._trees"), "make_like")
                   .release();
  return callPython(makeLike, structure, items);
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
  const Leaf *gpuLeaf = llvm::find_if(
      leaves, [](const Leaf &each) { return each.array.isOnGpu(); });
  bool isOnGpu = gpuLeaf != leaves.end();

  llvm::SmallVector<DLTensor, 0> donated;
  donated.reserve(donations.size());
  llvm::SmallBitVector isShared;
  if (!donations.empty())
    isShared = findOverlaps(leaves);
  for (auto [leaf, result] : donations) {
    if (leaves[leaf].array.library != library || isShared[leaf] ||
        leaves[leaf].array.isOnGpu() != isOnGpu ||
        !canOverwrite(leaves[leaf].array))
      continue;
    destinations[result] =
        &donated.emplace_back(leaves[leaf].array.getDLTensor());
    noteWrite(library, results[result] = leaves[leaf].object);
  }

  std::optional<GpuCall> onGpu;
  int64_t noElements = 0;
  if (isOnGpu) {
    // The last argument of such code is there to say where the results go.
    arguments.push_back({.device = gpuLeaf->array.device,
                         .ndim = 1,
                         .dtype = getInfo(ElementType::I1).dlpack,
                         .shape = &noElements});
    onGpu.emplace(
        gpuLeaf->array, orders,
        [&](DLTensor *shapes) {
          return executable->describe(arguments, shapes);
        },
        destinations);
    for (auto [index, result] : llvm::enumerate(onGpu->results)) {
      if (!result)
        continue;
      results[index] = result;
      destinations[index] = &onGpu->destinations[index];
    }
  }

  llvm::SmallVector<DLManagedTensor *, 4> made(orders.size());
  llvm::scope_exit freeRest([&] {
    for (DLManagedTensor *tensor : made)
      if (tensor)
        tensor->deleter(tensor);
  });
  llvm::Error error = [&] {
    std::optional<ReleasedGil> released;
    if (releasesGIL)
      released.emplace();
    return executable->call(arguments, destinations.data(), made.data());
  }();
  if (error)
    raise("ScullError",
          onGpu ? onGpu->explain(std::move(error)) : std::move(error));
  for (auto [index, result] : llvm::enumerate(results))
    if (!result)
      result = makeArray(library, std::exchange(made[index], nullptr),
                         executable->results[index], orders[index]);
  return rebuild(structure, results);
}

/// A simple exponent has code of its own, as it has where it is written out.
void Dispatcher::addExponents(Signature &signature) const {
  for (size_t leaf : exponents) {
    double value = 0;
    if (leaf < signature.leaves.size() && !signature.leaves[leaf].array.data &&
        nb::try_cast(signature.leaves[leaf].object, value) &&
        isSimpleExponent(value))
      signature.words.append(
          {static_cast<int64_t>(leaf), llvm::bit_cast<int64_t>(value)});
  }
}

std::shared_ptr<Entry> Dispatcher::find(const Signature &signature) {
  llvm::ArrayRef<int64_t> words = signature.words;
  std::shared_ptr<Entry> entry = entries.lookup(llvm::hash_value(words));
  if (!entry || llvm::ArrayRef(entry->words) != words)
    return nullptr;
  for (auto [known, given] : llvm::zip_equal(entry->objects, signature.objects))
    if (!known.is(given) && !runPython([&] { return known.equal(given); }))
      return nullptr;
  return entry;
}

void Dispatcher::insert(const std::shared_ptr<Entry> &entry) {
  entry->lastUse = ++calls;
  // Freeing an entry can run Python, so that waits until the table is whole.
  std::shared_ptr<Entry> oldest,
      replaced = std::exchange(
          entries[llvm::hash_value(llvm::ArrayRef(entry->words))], entry);
  if (entries.size() <= kMaxEntries)
    return;
  auto found = llvm::min_element(entries, [](const auto &a, const auto &b) {
    return a.second->lastUse < b.second->lastUse;
  });
  oldest = std::move(found->second);
  entries.erase(found);
}

/// They would keep the old values of variables alive.
void Dispatcher::dropStaleEntries() {
  // A guard can run Python, which can change the table.
  for (auto copy = entries; const auto &[hash, entry] : copy)
    if (!entry->checks.hold() && entries.lookup(hash) == entry)
      entries.erase(hash);
}

nb::object Dispatcher::call(nb::handle self, const nb::args &arguments,
                            const nb::kwargs &keywords, nb::object *state) {
  if (isTracing)
    return callPython(self.attr("_inline"), arguments, keywords);
  using Fixed = Signature::Fixed;
  Fixed usual = fixesNumbers ? Fixed::AllButArrays : Fixed::Nothing;
  Signature signature;
  signature.words.push_back(static_cast<int64_t>(arguments.size()));
  for (size_t index = 0; index < arguments.size(); ++index)
    signature.add(arguments[index], llvm::binary_search(staticNumbers, index)
                                        ? Fixed::Everything
                                        : usual);
  for (auto [name, value] : keywords) {
    signature.addObject(name);
    signature.add(value, PySequence_Contains(staticNames.ptr(), name.ptr())
                             ? Fixed::Everything
                             : usual);
  }
  size_t numWords = signature.words.size();
  addExponents(signature);

  std::shared_ptr<Entry> entry = find(signature);
  if (!entry || !entry->capture(signature)) {
    // It goes first, or the new plan could take over its prepared weights.
    if (std::exchange(entry, nullptr))
      dropStaleEntries();
    nb::object plan = callPython(self.attr("_plan"), arguments, keywords);
    if (auto used = nb::cast<std::vector<size_t>>(plan.attr("exponents"));
        !llvm::includes(exponents, used)) {
      llvm::append_range(exponents, used);
      llvm::sort(exponents);
      exponents.erase(llvm::unique(exponents), exponents.end());
    }
    signature.words.truncate(numWords);
    addExponents(signature);
    entry = std::make_shared<Entry>(signature, plan);
    if (nb::cast<bool>(plan.attr("is_reusable")))
      insert(entry);
  }
  entry->lastUse = ++calls;
  if (state)
    *state = entry->state;
  return entry->call(signature.leaves);
}

/// A static argument or a guard may lead to what holds the function.
int Dispatcher::traverse(visitproc visit, void *arg) const {
  for (const auto &[hash, entry] : entries) {
    for (const nb::object &object : entry->objects)
      Py_VISIT(object.ptr());
    for (PyObject *object : {entry->state.ptr(), entry->guards.ptr(),
                             entry->captured.ptr(), entry->structure.ptr()})
      Py_VISIT(object);
  }
  return 0;
}

/// A `__call__` method would copy the arguments twice, which is a tenth of a
/// small call.
static PyObject *callDispatcher(PyObject *self, PyObject *arguments,
                                PyObject *keywords) {
  std::exception_ptr thrown;
  try {
    if (!nb::inst_ready(self))
      throw nb::type_error("the function has not been initialised");
    return nb::inst_ptr<Dispatcher>(self)
        ->call(self, nb::borrow<nb::args>(arguments),
               keywords ? nb::borrow<nb::kwargs>(keywords) : nb::kwargs())
        .release()
        .ptr();
  } catch (const std::exception &) {
    thrown = std::current_exception();
  }
  // Only a bound function turns an exception into Python's.
  return PyObject_CallNoArgs(
      nb::cpp_function([&] { std::rethrow_exception(thrown); }).ptr());
}

void python::bindDispatcher(nb::module_ &module) {
  nb::class_<Executable>(module, "Executable", nb::is_weak_referenceable())
      .def("__call__", &callDirectly)
      .def("renew",
           [](const Executable &self) {
             Executable renewed = self.renew ? self.renew() : self;
             renewed.results = self.results;
             return renewed;
           })
      .def("match_donations",
           [](const Executable &self, const std::vector<size_t> &arguments,
              const std::vector<size_t> &results) {
             return self.donations.match(arguments, results);
           });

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
  std::array<PyType_Slot, 4> slots = {
      {{Py_tp_call, reinterpret_cast<void *>(callDispatcher)},
       {Py_tp_traverse, reinterpret_cast<void *>(traverse)},
       {Py_tp_clear, reinterpret_cast<void *>(clear)},
       {}}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots.data()))
      .def(nb::init<std::vector<size_t>, nb::handle, bool>())
      .def("_call_for_state", [](nb::pointer_and_handle<Dispatcher> self,
                                 const nb::args &arguments) {
        nb::object state = nb::none();
        nb::object results = self.p->call(self.h, arguments, {}, &state);
        return nb::make_tuple(results, state);
      });
  bindGuards(module);
  module.def("is_simple_exponent", &isSimpleExponent);
  module.def("set_tracing", [](bool value) { isTracing = value; });
}
