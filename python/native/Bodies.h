//===- Bodies.h - Loops, branches and batches of a trace --------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_BODIES_H
#define SCULL_PYTHON_NATIVE_BODIES_H

#include "Tracer.h"

namespace mlir::scull::python {

void bindBodies(nb::class_<Tracer> &tracer);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_BODIES_H
