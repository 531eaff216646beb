//===- Evaluator.h - What the interpreter's ops share -----------*- C++ -*-===//

#ifndef SCULL_LIB_INTERPRETER_EVALUATOR_H
#define SCULL_LIB_INTERPRETER_EVALUATOR_H

#include "Real.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/TensorIO/Types.h"

namespace mlir::scull::reference {

/// A position in an array: an index for each dimension.
using Index = ArrayRef<int64_t>;

/// Calls `visit` with each position of `shape`, in row-major order.
void forEachIndex(ArrayRef<int64_t> shape, function_ref<void(Index)> visit);

/// Where in an array of `shape` the element is that meets `index`, when the
/// array is placed at `axis` and its sizes of 1 are stretched.
int64_t findPlaced(ArrayRef<int64_t> shape, Index index, int64_t axis = -1);

inline Real toReal(Element element, ElementType type) {
  return {element.real, element.bound, &Precision::of(type)};
}

/// `value`, wrapped to the width of `type`.
Element makeInteger(uint64_t value, ElementType type, double bound = 0);
/// The larger or the smaller of two integers.
inline Element pickInteger(bool larger, Element x, Element y,
                           ElementType type) {
  bool takesY = isLess(x.integer, y.integer, type) == larger;
  return makeInteger(takesY ? y.integer : x.integer, type, x.bound + y.bound);
}

/// The operands of one op, and ways to make its results.
class Evaluator {
public:
  Evaluator(Operation *op, const DenseMap<Value, Array> &arrays,
            const DenseMap<Value, Attribute> &scalars)
      : op(op), arrays(arrays), scalars(scalars) {}

  const Array &operator[](Value value) const { return arrays.at(value); }
  /// For an optional operand.
  std::optional<Array> find(Value value) const {
    return value ? std::optional(arrays.at(value)) : std::nullopt;
  }
  int64_t getIndex(Value value) const {
    return cast<IntegerAttr>(scalars.at(value)).getInt();
  }
  Element get(Value value, Index index, int64_t axis = -1) const {
    const Array &array = arrays.at(value);
    return array[findPlaced(array.spec.shape, index, axis)];
  }
  Real getReal(Value value, Index index) const {
    return toReal(get(value, index), arrays.at(value).spec.element);
  }

  TensorSpec getResultSpec(unsigned result = 0) const {
    return toSpec(op->getResult(result).getType());
  }
  /// The shape that `x` and `y` broadcast to.
  ArrayRef<int64_t> getCommonShape(Value x, Value y) const {
    return ShapeRule(op).broadcast(x, y, -1).getShape();
  }

  /// Computes each element of a result from its position.
  Array generate(function_ref<Element(Index)> element,
                 unsigned result = 0) const;
  Array generateReals(function_ref<Real(Index)> element,
                      unsigned result = 0) const {
    return generate([&](Index at) { return element(at).toElement(); }, result);
  }
  /// A result that has `values` in row-major order, rounded to its precision.
  Array collect(ArrayRef<Real> values, unsigned result = 0) const;
  /// Sums `x` into a result, in which `target` says where each element goes.
  Array sum(const Array &x, function_ref<int64_t(Index)> target,
            unsigned result = 0) const;
  /// Sums `x` down to a result that is placed at `axis` of it.
  Array sumTo(const Array &x, int64_t axis, unsigned result = 0) const;

  Operation *op;

private:
  const DenseMap<Value, Array> &arrays;
  const DenseMap<Value, Attribute> &scalars;
};

/// Where a reduction of `shape` along `axes` puts the element at `index`.
int64_t findReduced(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes,
                    Index index);

Element fromAttribute(Attribute number, ElementType type);

/// One for each family of ops. Each gives no result for an op that it has no
/// case for, which is then run through its decomposition.
using Results = SmallVector<Array, 2>;
Results evaluateActivation(const Evaluator &e);
Results evaluateConvolution(const Evaluator &e);
Results evaluateElementwise(const Evaluator &e);
Results evaluateIndexing(const Evaluator &e);
Results evaluateLoss(const Evaluator &e);
Results evaluateMath(const Evaluator &e);
Results evaluateNorm(const Evaluator &e);
Results evaluateNormLayer(const Evaluator &e);
Results evaluateOrder(const Evaluator &e);
Results evaluatePool(const Evaluator &e);
Results evaluateProduct(const Evaluator &e);
Results evaluateRandom(const Evaluator &e);
Results evaluateReduction(const Evaluator &e);
Results evaluateRenorm(const Evaluator &e);
Results evaluateResize(const Evaluator &e);
Results evaluateShape(const Evaluator &e);
Results evaluateSoftmax(const Evaluator &e);
Results evaluateStandardize(const Evaluator &e);
Results evaluateWindow(const Evaluator &e);

/// Fails if the op is a loss, and has a label that is not a class.
LogicalResult checkLabels(const Evaluator &e);

} // namespace mlir::scull::reference

#endif // SCULL_LIB_INTERPRETER_EVALUATOR_H
