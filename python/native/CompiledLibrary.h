//===- CompiledLibrary.h - Call what scull-compile wrote --------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H
#define SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H

#include "Dispatcher.h"

namespace mlir::scull::python {

/// Calls code for the CPU with arrays that the runtime checks.
nb::tuple callDirectly(const Executable &code, const nb::args &objects);

/// For what a file has named, which need not be UTF-8.
nb::str toText(llvm::StringRef bytes);
nb::tuple toTexts(llvm::ArrayRef<std::string> names);

void bindCompiledLibrary(nb::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H
