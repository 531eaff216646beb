//===- CompiledLibrary.h - Call what scull-compile wrote --------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H
#define SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H

#include "Arrays.h"

namespace mlir::scull::python {

void bindCompiledLibrary(nb::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_COMPILEDLIBRARY_H
