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

static Array slice(const Evaluator &e, SliceOp op) {
  SmallVector<int64_t> source(op.getStarts());
  return e.generate([&](Index index) {
    for (auto [position, i, size, start, step] :
         llvm::zip_equal(source, index, e[op.getX()].spec.shape, op.getStarts(),
                         op.getSteps()))
      position =
          std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - 1) +
          i * step;
    return e.get(op.getX(), source);
  });
}

/// The element of `x` that is at `index` of a tensor that `x` is a window of.
static std::optional<Element> findInWindow(const Evaluator &e, Value x,
                                           Index index,
                                           ArrayRef<int64_t> offsets,
                                           ArrayRef<int64_t> steps = {}) {
  SmallVector<int64_t> source;
  for (auto [dim, i, offset, size] :
       llvm::enumerate(index, offsets, e[x].spec.shape)) {
    int64_t step = steps.empty() ? 1 : steps[dim];
    source.push_back((i - offset) / step);
    if ((i - offset) % step != 0 || source.back() < 0 || source.back() >= size)
      return std::nullopt;
  }
  return e.get(x, source);
}

static Array concatenate(const Evaluator &e, ConcatOp op) {
  int64_t axis = wrapAxis(op.getAxis(), op.getType().getRank());
  return e.generate([&](Index index) {
    SmallVector<int64_t> source(index);
    OperandRange parts = op.getParts();
    for (; source[axis] >= e[parts.front()].spec.shape[axis];
         parts = parts.drop_front())
      source[axis] -= e[parts.front()].spec.shape[axis];
    return e.get(parts.front(), source);
  });
}

/// An integer as a number of `type`.
static Element fromInteger(int64_t integer, ElementType type) {
  if (isFloat(type))
    return Real::stated(static_cast<double>(integer), Precision::of(type))
        .toElement();
  if (type == ElementType::I32)
    integer = std::clamp<int64_t>(integer, INT32_MIN, INT32_MAX);
  return makeInteger(integer, type);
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
  auto getIndices = [&](ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return e.getIndex(value); });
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
          .Case([&](SliceOp op) { return slice(e, op); })
          .Case([&](ConcatOp op) { return concatenate(e, op); })
          .Case([&](PadOp op) {
            Element value = op.getValue()
                                ? fromAttribute(*op.getValue(), spec.element)
                                : makeInteger(0, spec.element);
            return e.generate([&](Index index) {
              return findInWindow(e, op.getX(), index, op.getLow())
                  .value_or(value);
            });
          })
          .Case([&](PlaceOp op) {
            SmallVector<int64_t> offsets = getIndices(op.getOffsets());
            return e.generate([&](Index index) {
              return findInWindow(e, op.getX(), index, offsets, op.getSteps())
                  .value_or(e.get(op.getBase(), index));
            });
          })
          .Case([&](WindowOp op) {
            return e.generate([&](Index index) {
              SmallVector<int64_t> source = getIndices(op.getOffsets());
              for (auto [position, i, step] :
                   llvm::zip_equal(source, index, op.getSteps()))
                position += i * step;
              return e.get(op.getX(), source);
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
