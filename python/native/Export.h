//===- Export.h - A trace as the source of a library ------------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_EXPORT_H
#define SCULL_PYTHON_NATIVE_EXPORT_H

#include "Tracer.h"

namespace mlir::scull::python {

void bindExport(nb::class_<Tracer> &tracer);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_EXPORT_H
