//===- Lanes.h - Formulas over scalars and vectors --------------*- C++ -*-===//

#ifndef SCULL_LIB_CONVERSION_EXPANDMATH_LANES_H
#define SCULL_LIB_CONVERSION_EXPANDMATH_LANES_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::scull::lanes {

/// A scalar or a vector, of floats, integers or booleans. Integers are
/// unsigned.
struct Lanes {
  ImplicitLocOpBuilder *builder;
  Value value;

  Type getElementType() const { return getElementTypeOrSelf(value); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  unsigned getWidth() const { return getElementType().getIntOrFloatBitWidth(); }
  /// The first for f32, and the second for f64.
  template <typename T>
  T pick(T single, T wide) const {
    return getWidth() == 32 ? single : wide;
  }

  Type withElements(Type element) const {
    auto vector = dyn_cast<VectorType>(value.getType());
    return vector ? vector.clone(element) : element;
  }
  template <typename Op, typename... Args>
  Lanes build(Args... args) const {
    return {builder, builder->createOrFold<Op>(args...)};
  }
  template <typename Op>
  Lanes convert(Type element) const {
    return build<Op>(withElements(element), value);
  }
  Lanes toBits() const {
    return convert<arith::BitcastOp>(builder->getIntegerType(getWidth()));
  }
  Lanes toFloat() const {
    return convert<arith::BitcastOp>(
        pick<Type>(builder->getF32Type(), builder->getF64Type()));
  }

  /// A constant of this type.
  template <typename Number>
  Lanes like(Number number) const {
    TypedAttr element;
    if (isFloat())
      element =
          builder->getFloatAttr(getElementType(), static_cast<double>(number));
    else
      element = builder->getIntegerAttr(getElementType(),
                                        static_cast<int64_t>(number));
    if (auto vector = dyn_cast<VectorType>(value.getType()))
      element = DenseElementsAttr::get(vector, Attribute(element));
    return build<arith::ConstantOp>(element);
  }
  Lanes like(Lanes other) const { return other; }

  template <typename FloatOp, typename IntegerOp = FloatOp>
  Lanes apply(auto other) const {
    Value y = like(other).value;
    return isFloat() ? build<FloatOp>(value, y) : build<IntegerOp>(value, y);
  }
  Lanes compare(arith::CmpFPredicate floats, arith::CmpIPredicate integers,
                auto other) const {
    Value y = like(other).value;
    return isFloat() ? build<arith::CmpFOp>(floats, value, y)
                     : build<arith::CmpIOp>(integers, value, y);
  }

  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  Lanes operator+(auto y) const {
    return apply<arith::AddFOp, arith::AddIOp>(y);
  }
  Lanes operator-(auto y) const {
    return apply<arith::SubFOp, arith::SubIOp>(y);
  }
  Lanes operator*(auto y) const {
    return apply<arith::MulFOp, arith::MulIOp>(y);
  }
  Lanes operator/(auto y) const { return apply<arith::DivFOp>(y); }
  Lanes operator&(auto y) const { return apply<arith::AndIOp>(y); }
  Lanes operator|(auto y) const { return apply<arith::OrIOp>(y); }
  Lanes operator^(auto y) const { return apply<arith::XOrIOp>(y); }
  Lanes operator<<(auto y) const { return apply<arith::ShLIOp>(y); }
  Lanes operator>>(auto y) const { return apply<arith::ShRUIOp>(y); }
  Lanes operator-() const { return build<arith::NegFOp>(value); }
  Lanes operator<(auto y) const { return compare(F::OLT, I::ult, y); }
  Lanes operator>(auto y) const { return compare(F::OGT, I::ugt, y); }
  Lanes equals(auto y) const { return compare(F::OEQ, I::eq, y); }
  /// True for a NaN.
  Lanes differs(auto y) const { return compare(F::UNE, I::ne, y); }
};

inline Lanes select(Lanes mask, Lanes x, auto y) {
  Value other = x.like(y).value;
  return x.build<arith::SelectOp>(mask.value, x.value, other);
}
/// x * y + z, rounded once.
inline Lanes fma(Lanes x, auto y, auto z) {
  Value factor = x.like(y).value, term = x.like(z).value;
  return x.build<math::FmaOp>(x.value, factor, term);
}
inline Lanes abs(Lanes x) { return x.build<math::AbsFOp>(x.value); }
inline Lanes copySign(Lanes x, Lanes sign) {
  return x.apply<math::CopySignOp>(sign);
}
/// These two keep a NaN.
inline Lanes atMost(Lanes x, double limit) {
  return select(x > limit, x.like(limit), x);
}
inline Lanes atLeast(Lanes x, double limit) {
  return select(x < limit, x.like(limit), x);
}

/// A polynomial, with coefficients for f32 and for f64.
inline Lanes evaluate(Lanes x, ArrayRef<double> single, ArrayRef<double> wide) {
  ArrayRef<double> coefficients = x.pick(single, wide);
  Lanes sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

} // namespace mlir::scull::lanes

#endif // SCULL_LIB_CONVERSION_EXPANDMATH_LANES_H
