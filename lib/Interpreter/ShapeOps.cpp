//===- ShapeOps.cpp - The reference for constants and shape ops -----------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array transpose(const Evaluator &e, TransposeOp op) {
  SmallVector<int64_t> source(op.getPerm().size());
  return e.generate([&](Index index) {
    for (auto [position, dim] : llvm::zip_equal(index, op.getPerm()))
      source[wrapAxis(dim, std::ssize(source))] = position;
    return e.get(op.getX(), source);
  });
}

/// An integer as a number of `type`.
static Element fromInteger(int64_t integer, ElementType type) {
  if (isFloat(type))
    return Real::stated(static_cast<double>(integer), Precision::of(type))
        .toElement();
  return makeInteger(integer, type);
}

Results evaluateShape(const Evaluator &e) {
  TensorSpec spec = e.getResultSpec();
  auto number = [&](double value) {
    return e.generate([&](Index) {
      return Real::stated(value, Precision::of(spec.element)).toElement();
    });
  };
  using Result = std::optional<Array>;
  Result result =
      TypeSwitch<Operation *, Result>(e.op)
          .Case([&](ScalarOp op) { return number(op.getValue()); })
          .Case([&](TransposeOp op) { return transpose(e, op); })
          .Case([&](SumToOp op) { return e.sumTo(e[op.getX()], op.getAxis()); })
          .Case([&](FillOp op) {
            Element value = fromAttribute(op.getValue(), spec.element);
            return e.generate([&](Index) { return value; });
          })
          .Case([&](ConstantOp op) {
            auto value = op.getValue().value_begin<Attribute>();
            return e.generate(
                [&](Index) { return fromAttribute(*value++, spec.element); });
          })
          .Case([&](FromIndexOp op) {
            return e.generate([&](Index) {
              return fromInteger(e.getIndex(op.getSize()), spec.element);
            });
          })
          .Case([&](IotaOp op) {
            return e.generate([&](Index index) {
              return fromInteger(
                  index[wrapAxis(op.getAxis(), std::ssize(index))],
                  spec.element);
            });
          })
          .Case<ReshapeOp, ExpandDimsOp, SameShapeOp, CheckOp>([&](auto op) {
            Array reshaped = e[op.getX()];
            reshaped.spec = spec;
            return reshaped;
          })
          .Case([&](BroadcastToOp op) {
            return e.generate([&](Index index) {
              return e.get(op.getX(), index, op.getAxis());
            });
          })
          .Default(std::nullopt);
  return result ? Results{*result} : Results();
}

} // namespace mlir::scull::reference
