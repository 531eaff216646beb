//===- Rules.h - What the op families share ---------------------*- C++ -*-===//
//
// Each file of ops holds the shape rules, decompositions, derivative rules and
// folds of the .td file of its name. Derivative rules are written in
// differentiable ops, which is what gives every order. A term for an operand
// that does not vary is built all the same, and dropped.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_DIALECT_SCULL_IR_RULES_H
#define SCULL_LIB_DIALECT_SCULL_IR_RULES_H

#include "scull/Dialect/Scull/IR/Pullback.h"

/// Defines a derivative rule as a formula in the cotangent `d`, the operand `x`
/// and the result `y`.
#define UNARY_RULE(Op, formula)                                                \
  void Op::pullBack(Pullback &p) {                                             \
    [[maybe_unused]] Expr d = p.of(getOut()), x = p(getX()), y = p(getOut());  \
    p.add(x, formula);                                                         \
  }

namespace mlir::scull {

//===----------------------------------------------------------------------===//
// For shape rules
//===----------------------------------------------------------------------===//

inline RankedTensorType dropDimension(RankedTensorType type, int64_t axis) {
  return RankedTensorType::Builder(type).dropDim(
      wrapAxis(axis, type.getRank()));
}

inline RankedTensorType withSize(RankedTensorType type, int64_t axis,
                                 int64_t size) {
  SmallVector<int64_t> shape(type.getShape());
  shape[wrapAxis(axis, type.getRank())] = size;
  return type.clone(shape);
}

/// Checks that `operand`, unless it is null, broadcasts to `whole`.
inline LogicalResult checkOptional(ShapeRule &rule, StringRef name,
                                   Value operand, ShapeRule::Named whole) {
  return operand ? rule.checkStretch({name, operand}, whole, -1) : success();
}

//===----------------------------------------------------------------------===//
// For formulas
//===----------------------------------------------------------------------===//

inline SmallVector<int64_t> getAllAxes(Expr x) {
  return llvm::to_vector(llvm::seq(x.getRank()));
}

inline SmallVector<int64_t> getOtherAxes(Expr x, int64_t axis) {
  SmallVector<int64_t> axes = getAllAxes(x);
  llvm::erase(axes, wrapAxis(axis, x.getRank()));
  return axes;
}

/// `reduced`, which is shaped like the result of `op`, at the rank of its
/// operand.
template <typename Op>
Expr withKeptDims(Op op, Expr reduced) {
  return op.getKeepdims() ? reduced : reduced.apply<ExpandDimsOp>(op.getAxes());
}

/// `vector`, which must be as long as `axis` of `x`, shaped to broadcast along
/// that. It is null if `vector` is.
Expr alongAxis(Expr vector, Expr x, int64_t axis);

/// The numbers below `size`, along `axis` of a tensor of `rank` whose other
/// sizes are 1.
inline Expr indicesAlong(ExprBuilder &b, Size size, int64_t axis, int64_t rank,
                         Type elementType) {
  SmallVector<Size> sizes(rank, 1);
  sizes[axis] = size;
  auto [shape, dynamic] = decomposeMixedValues(toFoldResults(b, sizes));
  return b.make<IotaOp>(RankedTensorType::get(shape, elementType), dynamic,
                        axis);
}

/// These take a null `factor` or `term` for none.
inline Expr scaleBy(Expr x, Expr factor) {
  return factor.isNull() ? x : x * factor;
}
inline Expr shiftBy(Expr x, Expr term) { return term.isNull() ? x : x + term; }

/// `index`, checked in the name of `op` to lie within `axis` of `x`, and
/// counted from the front.
inline Expr checkIndex(Operation *op, Expr index, Expr x, int64_t axis,
                       bool fromEnd = true) {
  return index.apply<CheckIndexOp>(x, axis, fromEnd,
                                   op->getName().stripDialect());
}

/// The cotangent of `x`, where `d` is that of its elements at `index`.
inline Expr sumAt(Expr x, Expr index, Expr d, int64_t axis) {
  return zerosLike(x).apply<ScatterOrDropOp>(index, d, axis, StringRef("add"));
}

/// What to subtract from `x` so that no exponential overflows. It keeps the
/// rank of `x`, and has no derivative, since it cancels.
Expr findPeak(Expr x, ArrayRef<int64_t> axes);

//===----------------------------------------------------------------------===//
// For folds
//===----------------------------------------------------------------------===//

/// `value`, if it can stand for the op's result.
inline OpFoldResult ifSameType(Operation *op, Value value) {
  return value.getType() == op->getResult(0).getType() ? value : Value();
}

/// `kept`, if `dropped` can neither stretch it nor fail a run-time check.
OpFoldResult dropOperand(Operation *op, Value kept, Value dropped);

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_IR_RULES_H
