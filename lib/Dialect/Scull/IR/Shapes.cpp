//===- Shapes.cpp - The shape rule or verifier of each op -----------------===//

#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

//===----------------------------------------------------------------------===//
// Framework ops
//===----------------------------------------------------------------------===//

LogicalResult AddGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType sum = rule.broadcast(op.getX(), op.getY(), op.getAxis());
  if (!sum || !rule.unify({"dout", op.getDout()}, {"x + y", sum}))
    return failure();
  (void)rule.yield(op.getX().getType());
  return rule.yield(op.getY().getType());
}

LogicalResult AddDoubleGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  for (auto [name, operand] :
       {std::pair("ddx", op.getDdx()), std::pair("ddy", op.getDdy())}) {
    if (!operand)
      continue;
    // `axis` is for the operand of lower rank; the other may still have 1s.
    bool sameRank = getTensorType(operand).getRank() ==
                    getTensorType(op.getDout()).getRank();
    if (failed(rule.checkStretch({name, operand}, {"dout", op.getDout()},
                                 sameRank ? -1 : op.getAxis())))
      return failure();
  }
  return rule.yield(op.getDout().getType());
}

LogicalResult L1NormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return rule.yield(getTensorType(op.getX()).clone(ArrayRef<int64_t>()));
}

LogicalResult L1NormGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(rule.checkElementTypes({"x", op.getX()}, {"dout", op.getDout()})))
    return failure();
  ArrayRef<int64_t> shape = getTensorType(op.getDout()).getShape();
  for (int64_t size : shape)
    if (size != 1 && ShapedType::isStatic(size))
      return rule.fail("dout must have exactly one element, but has shape ",
                       formatShape(shape));
  return rule.yield(op.getX().getType());
}

static LogicalResult applyHuberRule(ShapeRule &rule, ShapeRule::Named a,
                                    ShapeRule::Named b, double delta) {
  if (delta < 0 || std::isnan(delta))
    return rule.fail("delta must be 0 or more, but is ", formatNumber(delta));
  RankedTensorType type = rule.unify(a, b);
  (void)rule.yield(type);
  return rule.yield(type);
}

LogicalResult HuberLossOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyHuberRule(rule, {"x", op.getX()}, {"y", op.getY()},
                        op.getDelta());
}

LogicalResult HuberLossGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  return applyHuberRule(rule, {"residual", op.getResidual()},
                        {"dout", op.getDout()}, op.getDelta());
}

template <typename Adaptor>
static LogicalResult checkRenormAttributes(ShapeRule &rule, Adaptor op) {
  if (op.getP() <= 0 || std::isnan(op.getP()))
    return rule.fail("p must be positive, but is ", formatNumber(op.getP()));
  if (op.getMaxNorm() < 0 || std::isnan(op.getMaxNorm()))
    return rule.fail("max_norm must be 0 or more, but is ",
                     formatNumber(op.getMaxNorm()));
  return rule.checkAxis(op.getAxis(), getTensorType(op.getX()).getRank());
}

LogicalResult RenormOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkRenormAttributes(rule, op)))
    return failure();
  return rule.yield(op.getX().getType());
}

LogicalResult RenormGradOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(checkRenormAttributes(rule, op)))
    return failure();
  return rule.yield(rule.unify({"x", op.getX()}, {"dout", op.getDout()}));
}

LogicalResult TransposeOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  if (std::ssize(op.getPerm()) != type.getRank())
    return rule.fail("perm must have one entry for each of x's ",
                     countOf(type.getRank(), "dimension"), ", but has ",
                     op.getPerm().size());
  if (failed(rule.checkAxes("perm", op.getPerm(), type.getRank())))
    return failure();
  SmallVector<int64_t> shape;
  for (int64_t dim : wrapAxes(op.getPerm(), type.getRank()))
    shape.push_back(type.getDimSize(dim));
  return rule.yield(type.clone(shape));
}

LogicalResult FillOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  if (failed(rule.checkNumber(op.getValue(), getTensorType(op.getLike()))))
    return failure();
  return rule.yield(op.getLike().getType());
}

//===----------------------------------------------------------------------===//
// Primitives
//===----------------------------------------------------------------------===//

LogicalResult CompareOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = rule.broadcast(op.getX(), op.getY(), -1);
  if (!type)
    return failure();
  return rule.yield(type.clone(IntegerType::get(type.getContext(), 1)));
}

LogicalResult SelectOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = rule.broadcast(op.getX(), op.getY(), -1);
  if (!type)
    return failure();
  return rule.yield(
      rule.broadcastShapes({"x and y", type}, {"mask", op.getMask()}, -1));
}

LogicalResult CheckOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  StringRef message = op.getMessage();
  if (message.contains('\0'))
    return rule.fail("message must not hold a zero byte");
  if (size_t wanted = 1 + op.getSizes().size(); message.count("{}") != wanted)
    return rule.fail("message needs a {} for the value and one for each size: ",
                     wanted, ", not ", message.count("{}"));
  RankedTensorType type = getTensorType(op.getX());
  return rule.yield(rule.unify(
      {"x", type},
      {"holds", getTensorType(op.getHolds()).clone(type.getElementType())}));
}

static LogicalResult verifyRankZero(Operation *op) {
  int64_t rank = getTensorType(op->getResult(0)).getRank();
  if (rank == 0)
    return success();
  return op->emitOpError("result must have rank 0, but has rank ") << rank;
}

LogicalResult ScalarOp::verify() { return verifyRankZero(*this); }

LogicalResult FromIndexOp::verify() { return verifyRankZero(*this); }

LogicalResult ConstantOp::verify() {
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  return emitOpError("value must be a dense<...> attribute");
}

LogicalResult DimOp::verify() {
  ShapeRule rule(*this);
  return rule.checkAxis(getAxis(), getX().getType().getRank());
}

LogicalResult IotaOp::verify() {
  return ShapeRule(*this).checkAxis(getAxis(), getType().getRank());
}

LogicalResult ExpandDimsOp::applyShapeRule(ShapeRule &rule, Adaptor op) {
  RankedTensorType type = getTensorType(op.getX());
  int64_t rank = type.getRank() + std::ssize(op.getAxes());
  if (failed(rule.checkAxes("axes", op.getAxes(), rank)))
    return failure();
  SmallVector<int64_t> axes = wrapAxes(op.getAxes(), rank);
  llvm::sort(axes);
  SmallVector<int64_t> shape(type.getShape());
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return rule.yield(type.clone(shape));
}

LogicalResult ReshapeOp::verify() {
  ShapeRule rule(*this);
  RankedTensorType from = getX().getType(), to = getType();
  if (from.hasStaticShape() && to.hasStaticShape() &&
      from.getNumElements() != to.getNumElements())
    return rule.fail("x (", formatShape(from.getShape()), ") and the result (",
                     formatShape(to.getShape()),
                     ") must have the same number of elements");
  return rule.checkElementTypes({"x", from}, {"the result", to});
}

LogicalResult BroadcastToOp::verify() {
  ShapeRule rule(*this);
  return rule.checkStretch({"x", getX()}, {"the result", getType()}, getAxis());
}

LogicalResult SumToOp::verify() {
  ShapeRule rule(*this);
  return rule.checkStretch({"the result", getType()}, {"x", getX()}, getAxis());
}
