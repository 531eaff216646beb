//===- CompiledLibrary.cpp - Call what scull-compile wrote ----------------===//

#include "CompiledLibrary.h"

#include "Dispatcher.h"
#include "scull/Compiler/LoadedLibrary.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"

#include <nanobind/stl/string.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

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
    if (array.read(object))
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
    if (array.isOnGpu())
      array.useStream();
    library = library && !array.isOnGpu() ? library : array.library;
  }

  std::vector<DLManagedTensor *> made(code.getResults().size());
  llvm::scope_exit freeRest([&] {
    for (DLManagedTensor *tensor : made)
      if (tensor)
        tensor->deleter(tensor);
  });
  llvm::Error error = [&] {
    nb::gil_scoped_release released;
    return code.call(arguments, made.data());
  }();
  if (error)
    raise(error.isA<OutOfMemory>() ? "OutOfMemoryError" : "ShapeError",
          std::move(error));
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
