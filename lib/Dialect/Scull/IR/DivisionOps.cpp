//===- DivisionOps.cpp - Whole quotients and remainders -------------------===//

#include "Rules.h"

using namespace mlir;
using namespace mlir::scull;

static bool isInteger(Expr x) {
  return x.getType().getElementType().isInteger();
}

/// x / y toward 0, once y is checked not to be 0.
static Expr divideIntegers(Operation *op, Expr x, Expr y) {
  if (matchUniformNumber(y).value_or(0) != 0)
    return x.apply<QuotientOp>(y);
  ExprBuilder &b = x.getBuilder();
  Type type = y.getType().getElementType();
  Expr holds = ~equal(y, 0.0);
  // With no element in x, nothing is divided.
  if (Size count = product(b.getSizes(x)); count.getStaticOr(0) == 0) {
    auto word = RankedTensorType::get({}, b.getI64Type());
    holds = holds | equal(b.make<FromIndexOp>(word, count.toValue(b)), 0.0);
  }
  Expr checked = castTo(y, b.getIntegerType(type.isInteger(64) ? 64 : 32))
                     .apply<CheckOp>(holds, ValueRange(),
                                     (op->getName().stripDialect() +
                                      ": integer division by {}")
                                         .str());
  // The message names the op already.
  if (auto named = dyn_cast<NameLoc>(b.getLoc()))
    Value(checked).getDefiningOp()->setLoc(named.getChildLoc());
  return x.apply<QuotientOp>(castTo(checked, type));
}

/// What is left of x, with its sign.
static Expr getRest(Operation *op, Expr x, Expr y) {
  return isInteger(x) ? x - divideIntegers(op, x, y) * y
                      : x.apply<ResidueOp>(y);
}

/// Where rounding toward 0, which left `rest`, rounded the quotient up.
static Expr isRoundedUp(Expr rest, Expr y) {
  return ((rest < 0.0) & (y > 0.0)) | ((rest > 0.0) & (y < 0.0));
}

SmallVector<Value> TruncDivideOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), y = b(getY());
  return {isInteger(x) ? divideIntegers(*this, x, y)
                       : (x / y).apply<TruncOp>()};
}

SmallVector<Value> FmodOp::decompose(ExprBuilder &b) {
  return {getRest(*this, b(getX()), b(getY()))};
}

SmallVector<Value> FloorDivideOp::decompose(ExprBuilder &b) {
  Expr x = b(getX()), y = b(getY());
  if (isInteger(x)) {
    Expr whole = divideIntegers(*this, x, y);
    return {select(isRoundedUp(x - whole * y, y), whole - 1.0, whole)};
  }
  Expr rest = x.apply<ResidueOp>(y), whole = (x - rest) / y;
  whole = select(isRoundedUp(rest, y), whole - 1.0, whole);
  // It may be a rounding away from the integer that it stands for.
  Expr below = whole.apply<FloorOp>();
  whole = select(whole - below > 0.5, below + 1.0, below);
  Expr plain = x / y;
  return {select(equal(y, 0.0), plain,
                 select(equal(whole, 0.0), plain * 0.0, whole))};
}

void FloorDivideOp::pullBack(Pullback &) {}

SmallVector<Value> RemainderOp::decompose(ExprBuilder &b) {
  Expr y = b(getY()), rest = getRest(*this, b(getX()), y);
  rest = select(isRoundedUp(rest, y), rest + y, rest);
  if (isInteger(y))
    return {rest};
  return {select(equal(rest, 0.0), select(y < 0.0, y.number(-0.0), 0.0), rest)};
}

void RemainderOp::pullBack(Pullback &p) {
  Expr x = p(getX()), y = p(getY()), d = p.of(getOut());
  p.add(x, sumLike(d, x));
  p.add(y, sumLike(-d * x.apply<FloorDivideOp>(y), y));
}
