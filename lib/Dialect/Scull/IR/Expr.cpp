//===- Expr.cpp - Formulas over scull tensors -----------------------------===//

#include "scull/Dialect/Scull/IR/Expr.h"

#include "scull/Support/Tool.h"

using namespace mlir;
using namespace mlir::scull;

Expr Expr::number(double number) const {
  return builder->number(number, getType().getElementType());
}

Expr ExprBuilder::number(double number, Type elementType) {
  auto type = RankedTensorType::get({}, elementType);
  if (!elementType.isInteger())
    return make<ScalarOp>(type, getF64FloatAttr(number));
  APInt bits(elementType.getIntOrFloatBitWidth(), static_cast<int64_t>(number),
             /*isSigned=*/true, /*implicitTrunc=*/true);
  return make<ConstantOp>(DenseElementsAttr::get(type, bits));
}

Expr ExprBuilder::constant(TypedAttr number) {
  return make<ConstantOp>(DenseElementsAttr::get(
      RankedTensorType::get({}, number.getType()), Attribute(number)));
}

SmallVector<Size> ExprBuilder::getSizes(Value tensor) {
  SmallVector<Size> sizes;
  for (auto [dim, size] : llvm::enumerate(getTensorType(tensor).getShape()))
    sizes.push_back(ShapedType::isStatic(size)
                        ? size
                        : Size(*this, createOrFold<DimOp>(
                                          tensor, static_cast<int64_t>(dim))));
  return sizes;
}

SmallVector<Value> ExprBuilder::getDynamicSizes(Value tensor) {
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(getTensorType(tensor).getShape()))
    if (ShapedType::isDynamic(size))
      sizes.push_back(createOrFold<DimOp>(tensor, static_cast<int64_t>(dim)));
  return sizes;
}

template <typename Op>
static Expr binary(ExprOrNumber x, ExprOrNumber y) {
  Expr left = x.beside(y);
  return left.apply<Op>(y.beside(x));
}

static Expr compare(Predicate predicate, ExprOrNumber x, ExprOrNumber y) {
  Expr left = x.beside(y);
  return left.getBuilder().make<CompareOp>(predicate, left, y.beside(x));
}

Expr scull::operator+(ExprOrNumber x, ExprOrNumber y) {
  return binary<AddOp>(x, y);
}
Expr scull::operator-(ExprOrNumber x, ExprOrNumber y) {
  return binary<SubOp>(x, y);
}
Expr scull::operator*(ExprOrNumber x, ExprOrNumber y) {
  return binary<MulOp>(x, y);
}
Expr scull::operator/(ExprOrNumber x, ExprOrNumber y) {
  return binary<DivOp>(x, y);
}
Expr scull::pow(ExprOrNumber x, ExprOrNumber y) { return binary<PowOp>(x, y); }
Expr scull::operator<(ExprOrNumber x, ExprOrNumber y) {
  return compare(Predicate::lt, x, y);
}
Expr scull::operator<=(ExprOrNumber x, ExprOrNumber y) {
  return compare(Predicate::le, x, y);
}
Expr scull::operator>(ExprOrNumber x, ExprOrNumber y) {
  return compare(Predicate::gt, x, y);
}
Expr scull::operator>=(ExprOrNumber x, ExprOrNumber y) {
  return compare(Predicate::ge, x, y);
}
Expr scull::equal(ExprOrNumber x, ExprOrNumber y) {
  return compare(Predicate::eq, x, y);
}

Expr scull::select(Expr mask, ExprOrNumber x, ExprOrNumber y) {
  Expr first = x.beside(y);
  return mask.apply<SelectOp>(first, y.beside(x));
}

Expr scull::castTo(Expr x, Type elementType) {
  return x.getBuilder().make<CastOp>(x.getType().clone(elementType), x);
}

Expr scull::withType(Expr x, RankedTensorType type) {
  if (x.getType() == type)
    return x;
  ExprBuilder &builder = x.getBuilder();
  SmallVector<Value> sizes;
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      sizes.push_back(builder.createOrFold<DimOp>(x, dim));
  return builder.make<BroadcastToOp>(type, x, sizes);
}

template <typename Op, typename... Args>
static Expr shapeLike(Expr x, Value like, Args... args) {
  ExprBuilder &builder = x.getBuilder();
  return builder.make<Op>(x.getType().clone(getTensorType(like).getShape()), x,
                          builder.getDynamicSizes(like), args...);
}

/// `axis` places only an operand of lower rank.
static int64_t getAxisBetween(Expr x, Value like, int64_t axis) {
  return x.getRank() == getTensorType(like).getRank() ? -1 : axis;
}

Expr scull::broadcastLike(Expr x, Value like, int64_t axis) {
  return shapeLike<BroadcastToOp>(x, like, getAxisBetween(x, like, axis));
}

Expr scull::sumLike(Expr x, Value like, int64_t axis) {
  return shapeLike<SumToOp>(x, like, getAxisBetween(x, like, axis));
}

Expr scull::reshape(Expr x, ArrayRef<Size> sizes) {
  return x.getBuilder().makeSized<ReshapeOp>(sizes,
                                             x.getType().getElementType(), x);
}

Expr scull::reshapeLike(Expr x, Value like) {
  return shapeLike<ReshapeOp>(x, like);
}

Expr scull::moveAxis(Expr x, int64_t from, int64_t to) {
  auto perm = llvm::to_vector(llvm::seq(x.getRank()));
  llvm::erase(perm, from);
  perm.insert(perm.begin() + to, from);
  return x.apply<TransposeOp>(perm);
}

Expr scull::countAlong(Expr x, ArrayRef<int64_t> axes) {
  ExprBuilder &builder = x.getBuilder();
  Value count = arith::ConstantIndexOp::create(builder, 1);
  for (int64_t axis : axes)
    count = builder.createOrFold<arith::MulIOp>(
        count, builder.createOrFold<DimOp>(x, axis));
  return builder.make<FromIndexOp>(x.getType().clone(ArrayRef<int64_t>()),
                                   count);
}

bool scull::fits(Value value, Type type) {
  return isa<RankedTensorType>(value.getType()) &&
         getElementTypeOrSelf(value) == getElementTypeOrSelf(type) &&
         succeeded(verifyCompatibleShape(value.getType(), type));
}

FailureOr<SmallVector<Value>> scull::decompose(DecomposableOpInterface op,
                                               ExprBuilder &builder) {
  for (Type type : op->getResultTypes())
    if (failed(verifyTensorType(
            type, [&] { return op->emitOpError("has a result that "); })))
      return failure();
  CrashNote note([&] {
    return ("the fault is in the decomposition of " +
            op->getName().getStringRef())
        .str();
  });
  SmallVector<Value> results = op.decompose(builder);
  if (llvm::is_contained(results, Value()))
    return op->emitOpError("has a decomposition that gives a null value");
  if (!llvm::equal(results, op->getResultTypes(), fits))
    return op->emitOpError("gives (")
           << op->getResultTypes() << "), but its decomposition gives ("
           << ValueRange(results).getTypes() << ")";
  return results;
}
