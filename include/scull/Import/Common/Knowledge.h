//===- Knowledge.h - What is known of tensors while importing ---*- C++ -*-===//
//
// Models pass axes and sizes as tensors, which they compute with ordinary ops.
// Those are imported like any others, and then evaluated here: by the reference
// interpreter where all is known, and else as arithmetic on index values.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_IMPORT_COMMON_KNOWLEDGE_H
#define SCULL_IMPORT_COMMON_KNOWLEDGE_H

#include "scull/Import/Common/Term.h"

namespace mlir::scull::importer {

class Knowledge {
public:
  explicit Knowledge(ImplicitLocOpBuilder &builder) : b(builder) {}

  /// An argument whose elements count only where they are required. Without
  /// them, such a need is a refusal that names the input at `position`.
  void addArgument(Value argument, std::optional<Tensor> elements,
                   std::optional<size_t> position = std::nullopt) {
    arguments.try_emplace(argument, std::move(elements), position);
  }

  /// The same value each time.
  Size getSize(Value tensor, int64_t axis);
  bool isNonNegative(Size size) const;

  std::optional<Tensor> findConstant(Value tensor);
  std::optional<Sizes> findSizes(Value integers);
  /// These may use the elements of arguments, and throw if that is not enough.
  Tensor requireConstant(Value tensor);
  Sizes requireSizes(Value integers);

private:
  using Scalars = SmallVector<Value>;
  struct Known {
    /// There is at most one of these, until the scalars of a constant are
    /// asked for. Integers are of type index.
    std::optional<Tensor> constant;
    std::optional<Scalars> scalars;
    /// If there is none: an input whose elements might help.
    std::optional<size_t> wantedInput;

    explicit operator bool() const { return constant || scalars; }
  };

  const Known &evaluate(Value tensor, bool usesArguments, int depth = 0);
  Known evaluateAfresh(Value tensor, bool usesArguments, int depth);
  const Known &require(Value tensor);
  Scalars getScalars(Value tensor, const Known &known);
  std::optional<Scalars> move(Operation *op, ArrayRef<const Known *> operands);
  std::optional<Scalars> compute(Operation *op,
                                 ArrayRef<const Known *> operands);

  ImplicitLocOpBuilder &b;
  DenseMap<Value, std::pair<std::optional<Tensor>, std::optional<size_t>>>
      arguments;
  /// Without the elements of arguments, and with them.
  std::array<DenseMap<Value, std::unique_ptr<Known>>, 2> evaluated;
  DenseMap<std::pair<Value, int64_t>, Value> dims;
  DenseSet<Value> nonNegative;
};

/// What the scull op `op` gives for these scalars, or null if it is not one
/// that shapes are computed with. It adds to the values that are `nonNegative`.
Value buildSizeArithmetic(ImplicitLocOpBuilder &builder, Operation *op,
                          ArrayRef<Value> scalars,
                          DenseSet<Value> &nonNegative);

/// If so, `size` must not become data, where nothing would notice that.
bool mayDivideByZero(Value size);

} // namespace mlir::scull::importer

#endif // SCULL_IMPORT_COMMON_KNOWLEDGE_H
