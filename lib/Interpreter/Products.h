//===- Products.h - Products of matrices, with error bounds -----*- C++ -*-===//

#ifndef SCULL_LIB_INTERPRETER_PRODUCTS_H
#define SCULL_LIB_INTERPRETER_PRODUCTS_H

#include "Evaluator.h"

namespace mlir::scull::reference {

/// An operand as a batch of matrices, whose lines are summed along.
struct Matrices {
  int64_t count, lines, terms;
  std::function<Element(int64_t matrix, int64_t line, int64_t term)> get;
};

/// For each matrix, each line of `lhs` and each of `rhs`, the sum of the
/// products of their terms.
std::vector<Element> multiply(const Matrices &lhs, const Matrices &rhs,
                              ElementType type);

} // namespace mlir::scull::reference

#endif // SCULL_LIB_INTERPRETER_PRODUCTS_H
