//===- Scalars.cpp - Scalars that depend on data become tensors -----------===//

#include "Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;

static bool isLiftable(Type type) {
  return type.isIndex() || type.isSignlessInteger(64) ||
         type.isSignlessInteger(1);
}

Expr scull::toTensor(ExprBuilder &b, Value scalar) {
  if (scalar.getType().isInteger(1)) {
    Value one = Size(1).toValue(b), zero = Size(0).toValue(b);
    return toTensor(b, b.createOrFold<arith::SelectOp>(scalar, one, zero)) >
           0.0;
  }
  if (!scalar.getType().isIndex())
    scalar = b.createOrFold<arith::IndexCastOp>(b.getIndexType(), scalar);
  return b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()), scalar);
}

static std::optional<Predicate> convert(arith::CmpIPredicate predicate) {
  using Kind = arith::CmpIPredicate;
  for (auto [from, to] :
       {std::pair(Kind::eq, Predicate::eq), std::pair(Kind::ne, Predicate::ne),
        std::pair(Kind::slt, Predicate::lt),
        std::pair(Kind::sle, Predicate::le),
        std::pair(Kind::sgt, Predicate::gt),
        std::pair(Kind::sge, Predicate::ge)})
    if (predicate == from)
      return to;
  return std::nullopt;
}

namespace {
class Lifter {
public:
  explicit Lifter(Block &body)
      : b(body.getParentOp()->getLoc(), body.getParentOp()->getContext()) {}

  LogicalResult visit(Operation *op);
  void eraseScalars();

private:
  Expr lift(Value scalar) {
    return lifted.contains(scalar) ? b(lifted.at(scalar)) : toTensor(b, scalar);
  }
  bool varies(ValueRange scalars) const {
    return llvm::any_of(scalars,
                        [&](Value value) { return lifted.contains(value); });
  }
  /// Each gives null for an op that has no counterpart.
  Value liftArithmetic(Operation *op);
  Value liftUser(Operation *op);
  /// Gives the indices of a window along `axis`, which then takes all of that.
  Expr takeIndices(Expr whole, int64_t axis, Size size, Value &offset,
                   int64_t &step, StringRef user);
  Expr liftWindow(WindowOp op);
  Expr liftPlace(Expr x, Expr base, SmallVector<Value> offsets,
                 SmallVector<int64_t> steps);

  ExprBuilder b;
  DenseMap<Value, Value> lifted;
  SmallVector<Operation *> scalars;
};
} // namespace

Value Lifter::liftArithmetic(Operation *op) {
  if (op->getNumResults() != 1 ||
      !llvm::all_of(
          llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
          isLiftable))
    return {};
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return lift(operand); });
  Expr x = operands.front(), y = operands.back();
  Value bitwise =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](arith::AndIOp) { return x & y; })
          .Case([&](arith::OrIOp) { return x | y; })
          .Case([&](arith::XOrIOp) { return x.apply<XorOp>(y); })
          .Case([&](arith::SelectOp) { return select(x, operands[1], y); })
          .Default(Value());
  if (bitwise || x.getType().getElementType().isInteger(1))
    return bitwise;
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::IndexCastOp op) {
        return op.getType().isInteger(1) ? Expr() : x;
      })
      .Case([&](arith::AddIOp) { return x + y; })
      .Case([&](arith::SubIOp) { return x - y; })
      .Case([&](arith::MulIOp) { return x * y; })
      .Case([&](arith::DivSIOp) { return x.apply<TruncDivideOp>(y); })
      .Case([&](arith::RemSIOp) { return x.apply<FmodOp>(y); })
      .Case([&](arith::MinSIOp) { return x.apply<MinimumOp>(y); })
      .Case([&](arith::MaxSIOp) { return x.apply<MaximumOp>(y); })
      .Case([&](arith::CmpIOp op) {
        std::optional<Predicate> predicate = convert(op.getPredicate());
        return predicate ? b.make<CompareOp>(*predicate, x, y) : Expr();
      })
      .Default(Value());
}

Expr Lifter::takeIndices(Expr whole, int64_t axis, Size size, Value &offset,
                         int64_t &step, StringRef user) {
  auto [shape, sizes] = decomposeMixedValues(size.toFoldResult(b));
  Expr indices = b.make<IotaOp>(RankedTensorType::get(shape, b.getI64Type()),
                                sizes, /*axis=*/int64_t(0));
  indices = indices * static_cast<double>(std::exchange(step, 1));
  indices = indices + lift(std::exchange(offset, Size(0).toValue(b)));
  return indices.apply<CheckIndexOp>(whole, axis, /*from_end=*/false, user);
}

Expr Lifter::liftWindow(WindowOp op) {
  Expr x = b(op.getX());
  SmallVector<Size> sizes =
      toSizes(b, getMixedValues(op.getType().getShape(), op.getSizes(), b));
  SmallVector<Value> offsets(op.getOffsets());
  SmallVector<int64_t> steps(op.getSteps());
  for (int64_t axis : llvm::seq(x.getRank()))
    if (varies(offsets[axis]))
      x = x.apply<GatherOp>(takeIndices(x, axis, sizes[axis], offsets[axis],
                                        steps[axis], "window"),
                            axis);
  return b.makeSized<WindowOp>(sizes, op.getType().getElementType(), x, offsets,
                               steps);
}

Expr Lifter::liftPlace(Expr x, Expr base, SmallVector<Value> offsets,
                       SmallVector<int64_t> steps) {
  for (int64_t axis : llvm::seq(x.getRank())) {
    if (!varies(offsets[axis]))
      continue;
    SmallVector<Size> sizes(x.getRank(), 1);
    sizes[axis] = b.getSizes(x)[axis];
    Expr indices = takeIndices(base, axis, sizes[axis], offsets[axis],
                               steps[axis], "place");
    Expr rows =
        liftPlace(x, base.apply<GatherOp>(indices, axis), offsets, steps);
    return base.apply<PutAlongAxisOp>(reshape(indices, sizes), rows, axis,
                                      StringRef("assign"),
                                      /*include_self=*/true);
  }
  return x.apply<PlaceOp>(base, offsets, steps);
}

Value Lifter::liftUser(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tensor::FromElementsOp op) {
        Value scalar = op.getElements().front();
        return op.getType().getRank() == 0 && isLiftable(scalar.getType())
                   ? lift(scalar)
                   : Expr();
      })
      .Case([&](FromIndexOp op) {
        Type stated = op.getType().getElementType();
        Expr number = castTo(lift(op.getSize()), getComputeType(stated));
        return getComputeType(stated) == stated
                   ? number
                   : b.make<RetypeOp>(op.getType(), number);
      })
      .Case([&](WindowOp op) {
        return varies(op.getSizes()) ? Expr() : liftWindow(op);
      })
      .Case([&](PlaceOp op) {
        return liftPlace(b(op.getX()), b(op.getBase()), op.getOffsets(),
                         llvm::to_vector(op.getSteps()));
      })
      .Default(Value());
}

LogicalResult Lifter::visit(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(getNamedLocation(op));
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Type type = extract.getType();
    if (!extract.getIndices().empty() || !isLiftable(type) || type.isIndex())
      return emitError(op->getLoc(), "'tensor.extract' must read a tensor<i1> "
                                     "or a tensor<i64>, not ")
             << extract.getTensor().getType();
    lifted[extract] = extract.getTensor();
    scalars.push_back(op);
    return success();
  }
  auto packed = dyn_cast<tensor::FromElementsOp>(op);
  bool packsScalar = packed && packed.getType().getRank() == 0 &&
                     isLiftable(packed.getType().getElementType());
  if (isa<scf::ConditionOp>(op) || (!packsScalar && !varies(op->getOperands())))
    return success();
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    if (!getDecidingMask(op))
      branch.getConditionMutable().assign(tensor::ExtractOp::create(
          b, lift(branch.getCondition()), ValueRange()));
    return success();
  }
  if (Value tensor = liftUser(op)) {
    op->getResult(0).replaceAllUsesWith(
        withType(b(tensor), getTensorType(op->getResult(0))));
    op->erase();
    return success();
  }
  if (Value tensor = liftArithmetic(op)) {
    lifted[op->getResult(0)] = tensor;
    scalars.push_back(op);
    return success();
  }
  return emitError(op->getLoc(), "Scull cannot compile '")
         << op->getName()
         << "' of a scalar that depends on data or on a loop's counter: sizes "
            "and counts of steps must follow from the arguments' shapes";
}

void Lifter::eraseScalars() {
  for (Operation *op : llvm::reverse(scalars))
    if (op->use_empty())
      op->erase();
}

LogicalResult scull::liftScalars(Block &body) {
  SmallVector<Operation *> ops;
  walkFlow(body, [&](Operation *op) { ops.push_back(op); });
  Lifter lifter(body);
  for (Operation *op : ops)
    if (failed(lifter.visit(op)))
      return failure();
  lifter.eraseScalars();
  return success();
}
