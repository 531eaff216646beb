//===- Structural.cpp - The reference for shape primitives and reductions -===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

static Array findExtremum(const Evaluator &e, const Array &x,
                          ArrayRef<int64_t> axes, bool largest) {
  TensorSpec spec = toSpec(e.op->getResult(0).getType());
  ElementType type = spec.element;
  Element start = {{.real = largest ? -INFINITY : INFINITY}, 0};
  if (!isFloat(type)) {
    int64_t highest = type == ElementType::I32 ? INT32_MAX : INT64_MAX;
    start.integer = largest ? -highest - 1 : highest;
  }
  std::vector<Element> found(spec.getNumElements(), start);
  // Only the elements that might be the extremum have a say in its bound.
  std::vector<double> bounds(found.size(), 0);
  for (bool isSecondPass : {false, true}) {
    int64_t next = 0;
    forEachIndex(x.spec.shape, [&](Index index) {
      int64_t position = findReduced(x.spec.shape, axes, index);
      Element &best = found[position], element = x[next++];
      if (!isFloat(type)) {
        best.integer = largest ? std::max(best.integer, element.integer)
                               : std::min(best.integer, element.integer);
        bounds[position] += element.bound;
        return;
      }
      Real a = toReal(best, type), b = toReal(element, type);
      if (!isSecondPass)
        a.bound = b.bound = 0;
      Real winner = largest ? maximum(a, b) : minimum(a, b);
      best.real = winner.value;
      bounds[position] = std::max(bounds[position], winner.bound);
      if (isSecondPass && b.value == best.real)
        bounds[position] = std::max(bounds[position], b.bound);
    });
  }
  for (auto [element, bound] : llvm::zip_equal(found, bounds))
    element.bound = bound;
  return {spec, std::move(found)};
}

static Array transpose(const Evaluator &e, TransposeOp op) {
  SmallVector<int64_t> source(op.getPerm().size());
  return e.generate([&](Index index) {
    for (auto [position, dim] : llvm::zip_equal(index, op.getPerm()))
      source[wrapAxis(dim, std::ssize(source))] = position;
    return e.get(op.getX(), source);
  });
}

Results evaluateStructural(const Evaluator &e) {
  if (!isa<TensorType>(e.op->getResult(0).getType()))
    return {};
  TensorSpec spec = toSpec(e.op->getResult(0).getType());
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
          .Case([&](ReduceSumOp op) {
            return e.sumAlong(e[op.getX()], op.getAxes());
          })
          .Case([&](ReduceMeanOp op) {
            return e.meanAlong(e[op.getX()], op.getAxes());
          })
          .Case<ReduceMaxOp, ReduceMinOp>([&](auto op) {
            return findExtremum(e, e[op.getX()], op.getAxes(),
                                isa<ReduceMaxOp>(op));
          })
          .Case([&](ConstantOp op) {
            auto value = op.getValue().value_begin<Attribute>();
            return e.generate(
                [&](Index) { return fromAttribute(*value++, spec.element); });
          })
          .Case([&](FromIndexOp op) {
            int64_t size = e.getIndex(op.getSize());
            if (isFloat(spec.element))
              return number(static_cast<double>(size));
            return e.generate([&](Index) {
              bool isNarrow = spec.element == ElementType::I32;
              return makeInteger(
                  isNarrow ? std::clamp<int64_t>(size, INT32_MIN, INT32_MAX)
                           : size,
                  spec.element);
            });
          })
          .Case([&](ReshapeOp op) {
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
