//===- Paddle.h - The importer's rules, for a traced function ---*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_PADDLE_H
#define SCULL_PYTHON_NATIVE_PADDLE_H

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

void bindPaddle(nanobind::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_PADDLE_H
