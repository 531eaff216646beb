//===- CompiledLibrary.cpp - Call what scull-compile wrote ----------------===//

#include "CompiledLibrary.h"

#include "Dispatcher.h"
#include "Gil.h"
#include "GpuCall.h"
#include "scull/Compiler/AOT/LoadedLibrary.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <nanobind/stl/string.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

/// On a GPU a library takes only row-major order.
static bool read(Array &array, nb::handle object) {
  if (!array.read(object))
    return false;
  if (!array.isOnGpu() ||
      (array.order.empty() && array.storedShape == array.shape))
    return true;
  array = {};
  return array.read(array.owner = object.attr("contiguous")());
}

static void run(llvm::function_ref<llvm::Error()> work,
                GpuCall *onGpu = nullptr) {
  llvm::Error error = [&] {
    ReleasedGil released;
    return work();
  }();
  if (error)
    raise("ShapeError",
          onGpu ? onGpu->explain(std::move(error)) : std::move(error));
}

static nb::tuple callOnGpu(const LoadedLibrary &code, const Array &argument,
                           llvm::ArrayRef<DLTensor> arguments) {
  GpuCall call(
      argument, std::vector<std::vector<int64_t>>(code.getResults().size()),
      [&](DLTensor *shapes) { return code.describe(arguments, shapes); });
  run([&] { return code.run(arguments, call.destinations.data()); }, &call);
  nb::list results;
  for (const nb::object &result : call.results)
    results.append(result);
  return nb::tuple(results);
}

static nb::tuple
callOnHost(const Library *library, llvm::ArrayRef<ElementType> types,
           llvm::function_ref<llvm::Error(DLManagedTensor **)> call) {
  std::vector<DLManagedTensor *> made(types.size());
  llvm::scope_exit freeRest([&] {
    for (DLManagedTensor *tensor : made)
      if (tensor)
        tensor->deleter(tensor);
  });
  run([&] { return call(made.data()); });
  nb::list results;
  for (auto [tensor, type] : llvm::zip_equal(made, types))
    results.append(
        makeArray(library, std::exchange(tensor, nullptr), type, {}));
  return nb::tuple(results);
}

static nb::tuple call(const LoadedLibrary &code, const nb::args &objects) {
  llvm::ArrayRef<TensorSpec> wanted = code.getArguments();
  if (objects.size() != wanted.size())
    raise("ShapeError",
          makeError("@{0} takes {1}, not {2}", code.getName(),
                    countOf(std::ssize(wanted), "argument"), objects.size()));
  std::vector<Array> arrays(wanted.size());
  std::vector<int64_t> numbers(wanted.size());
  std::vector<DLTensor> arguments;
  const Library *library = nullptr;
  for (auto [index, array, spec] : llvm::enumerate(arrays, wanted)) {
    nb::handle object = objects[index];
    if (read(array, object))
      arguments.push_back(array.getLogicalTensor());
    else if (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr()))
      arguments.push_back(storeNumber(object, spec.element, &numbers[index]));
    else
      raise(
          "TraceError",
          makeError(
              "argument {0} is a {1}. A compiled library takes only arrays and "
              "numbers, and cannot be traced or differentiated: load the "
              "program instead",
              index, Py_TYPE(object.ptr())->tp_name));
    library = library ? library : array.library;
  }
  if (auto found = llvm::find_if(arrays, std::mem_fn(&Array::isOnGpu));
      found != arrays.end())
    return callOnGpu(code, *found, arguments);

  return callOnHost(
      library,
      llvm::map_to_vector(code.getResults(), std::mem_fn(&TensorSpec::element)),
      [&](DLManagedTensor **results) { return code.call(arguments, results); });
}

nb::tuple python::callDirectly(const Executable &code,
                               const nb::args &objects) {
  std::vector<Array> arrays(objects.size());
  std::vector<DLTensor> arguments;
  const Library *library = nullptr;
  for (auto [index, array] : llvm::enumerate(arrays)) {
    if (!array.read(objects[index]))
      throw nb::type_error("compiled code takes only arrays");
    arguments.push_back(array.getLogicalTensor());
    library = library ? library : array.library;
  }
  return callOnHost(library, code.results, [&](DLManagedTensor **results) {
    return code.call(arguments, nullptr, results);
  });
}

nb::str python::toText(llvm::StringRef bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(
      bytes.begin(), std::ssize(bytes), "backslashreplace"));
}

nb::tuple python::toTexts(llvm::ArrayRef<std::string> names) {
  nb::list texts;
  for (const std::string &name : names)
    texts.append(toText(name));
  return nb::tuple(texts);
}

void python::bindCompiledLibrary(nb::module_ &module) {
  module.def("is_machine_code", [](const nb::bytes &path) {
    return LoadedLibrary::isMachineCode(path.c_str());
  });
  nb::class_<LoadedLibrary>(module, "CompiledLibrary")
      .def("__init__",
           [](LoadedLibrary *self, const nb::bytes &path) {
             llvm::Expected<LoadedLibrary> opened =
                 LoadedLibrary::open(path.c_str());
             if (!opened)
               raise("ScullError", opened.takeError());
             new (self) LoadedLibrary(std::move(*opened));
           })
      .def_prop_ro(
          "name",
          [](const LoadedLibrary &self) { return self.getName().str(); })
      .def_prop_ro("input_names",
                   [](const LoadedLibrary &self) {
                     return toTexts(self.getArgumentNames());
                   })
      .def_prop_ro("output_names",
                   [](const LoadedLibrary &self) {
                     return toTexts(self.getResultNames());
                   })
      .def("__call__", &call);
}
