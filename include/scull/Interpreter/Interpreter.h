//===- Interpreter.h - The reference meaning of each op ---------*- C++ -*-===//
//
// Plain f64 loops over the scull dialect that share no code with the lowering.
// An f64 result rightly differs from an f32 one after cancellation, and at
// comparisons and ties, so each value carries a bound on how far a correct
// implementation may be from it.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_INTERPRETER_INTERPRETER_H
#define SCULL_INTERPRETER_INTERPRETER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/TensorIO/Tensor.h"

namespace mlir::scull::reference {

struct Element {
  union {
    double real;
    /// Also a mask, as 0 or 1.
    int64_t integer;
  };
  /// Infinite if the element is undecided: a rounding error could make it
  /// anything.
  double bound;

  bool isUndecided() const { return std::isinf(bound); }
};

/// A tensor of the interpreter. Copies share their elements.
class Array {
public:
  /// Reads `tensor` in place, as exact values.
  explicit Array(const Tensor &tensor)
      : spec(tensor.getSpec()), exact(tensor) {}
  Array(TensorSpec spec, std::vector<Element> elements)
      : spec(std::move(spec)),
        elements(std::make_shared<std::vector<Element>>(std::move(elements))) {}

  Element operator[](int64_t index) const;
  /// The values, rounded to the element type.
  llvm::Expected<Tensor> toTensor() const;

  TensorSpec spec;

private:
  std::optional<Tensor> exact;
  std::shared_ptr<const std::vector<Element>> elements;
};

/// Whether `function` has only the kinds of ops that `interpret` knows.
bool canInterpret(func::FuncOp function);

/// Runs `function`, whose calls are inlined and whose shapes are static.
FailureOr<std::vector<Array>> interpret(func::FuncOp function,
                                        ArrayRef<Tensor> arguments);

struct Comparison {
  int64_t wrong = 0, undecided = 0;
  /// The element that is furthest off, in units of its bound.
  int64_t worst = 0;
  double worstRatio = 0;
  /// The RMS of the errors over that of the elements, where most bounds are too
  /// wide to show a fault, as they are after a chain of products.
  std::optional<double> unboundedError;
};

/// `actual` has the type of `expected`.
Comparison compare(const Tensor &actual, const Array &expected);

/// As in "element [1, 2] is 3, but the reference has 4 +- 0.01".
std::string describeElement(const Tensor &actual, const Array &expected,
                            int64_t index);

} // namespace mlir::scull::reference

#endif // SCULL_INTERPRETER_INTERPRETER_H
