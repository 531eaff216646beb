//===- CompiledLibrary.cpp - Call what scull-compile wrote ----------------===//

#include "CompiledLibrary.h"

#include "Dispatcher.h"
#include "Gil.h"
#include "GpuCall.h"
#include "scull/Compiler/AOT/LoadedLibrary.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"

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

  std::vector<DLManagedTensor *> made(code.getResults().size());
  llvm::scope_exit freeRest([&] {
    for (DLManagedTensor *tensor : made)
      if (tensor)
        tensor->deleter(tensor);
  });
  run([&] { return code.call(arguments, made.data()); });
  nb::list results;
  for (auto [tensor, spec] : llvm::zip_equal(made, code.getResults()))
    results.append(
        makeArray(library, std::exchange(tensor, nullptr), spec.element, {}));
  return nb::tuple(results);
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
      .def("__call__", &call);
}
