//===- Flops.h - The arithmetic that a program asks for ---------*- C++ -*-===//

#ifndef SCULL_EXPLAIN_FLOPS_H
#define SCULL_EXPLAIN_FLOPS_H

#include "scull/Compiler/Program.h"

namespace mlir::scull {

/// The multiplications and additions of the products in `program`, whose shapes
/// are static, however they are computed or repeated. It is 0 for a program
/// that is past the scull dialect.
double countFlops(const Program &program);

} // namespace mlir::scull

#endif // SCULL_EXPLAIN_FLOPS_H
