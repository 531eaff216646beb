//===- OrderOps.cpp - The reference for sorting and running sums ----------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

using Line = std::vector<Element>;

/// Makes each line of the result from that of `x` along `axis`.
static Array mapLines(const Evaluator &e, const Array &x, int64_t axis,
                      function_ref<Line(const Line &)> compute) {
  TensorSpec spec = e.getResultSpec();
  ArrayRef<int64_t> shape = x.spec.shape;
  axis = wrapAxis(axis, std::ssize(shape));
  int64_t inner = llvm::product_of(shape.drop_front(axis + 1));
  std::vector<Element> elements(spec.getNumElements());
  int64_t lines =
      elements.empty() ? 0 : std::ssize(elements) / spec.shape[axis];
  for (int64_t number : llvm::seq(lines)) {
    auto locate = [&](int64_t length, int64_t index) {
      return (number / inner * length + index) * inner + number % inner;
    };
    Line line;
    for (int64_t index : llvm::seq(shape[axis]))
      line.push_back(x[locate(shape[axis], index)]);
    line = compute(line);
    for (int64_t index : llvm::seq(spec.shape[axis]))
      elements[locate(spec.shape[axis], index)] = line[index];
  }
  return {spec, std::move(elements)};
}

static Line sumPrefixes(PrefixSumOp op, const Line &line, ElementType type) {
  Line sums(line.size());
  Sum real(Precision::of(type));
  Element total =
      isFloat(type) ? Element{{.real = 0}, 0} : makeInteger(0, type);
  for (size_t step : llvm::seq(line.size())) {
    size_t index = op.getReverse() ? line.size() - 1 - step : step;
    Element before = total, term = line[index];
    if (isFloat(type)) {
      real.add(toReal(term, type));
      total = real.get().toElement();
    } else {
      total = makeInteger(uint64_t(total.integer) + term.integer, type,
                          total.bound + term.bound);
    }
    sums[index] = op.getExclusive() ? before : total;
  }
  return sums;
}

/// Makes each place of `order` undecided whose element a rounding error could
/// swap with another. Equal values with equal bounds are taken for copies.
static void markNearTies(Line &order, const Line &line, double direction) {
  for (double side : {direction, -direction}) {
    // How far the elements that came before may reach, and the last one.
    std::optional<double> reach;
    std::optional<Element> last;
    for (Element &place : order) {
      Element own = line[place.integer];
      if (std::isnan(own.real))
        continue;
      if (last && (last->real != own.real || last->bound != own.bound))
        reach = std::max(reach.value_or(-INFINITY),
                         side * last->real + last->bound);
      if (reach && *reach >= side * own.real - own.bound)
        place.bound = INFINITY;
      last = own;
    }
    std::ranges::reverse(order);
  }
}

static Line findOrder(const Line &line, ElementType type, bool descending) {
  auto isBefore = [&](Element a, Element b) {
    if (!isFloat(type))
      return isLess(a.integer, b.integer, type);
    return !std::isnan(a.real) && (std::isnan(b.real) || a.real < b.real);
  };
  bool isUndecided = llvm::any_of(line, [&](Element each) {
    return isFloat(type) ? each.isUndecided() : each.bound != 0;
  });
  Line order;
  for (size_t index : llvm::seq(line.size()))
    order.push_back(
        makeInteger(index, ElementType::I64, isUndecided ? INFINITY : 0));
  llvm::stable_sort(order, [&](Element a, Element b) {
    return descending ? isBefore(line[b.integer], line[a.integer])
                      : isBefore(line[a.integer], line[b.integer]);
  });
  if (isFloat(type))
    markNearTies(order, line, descending ? -1 : 1);
  return order;
}

Results evaluateOrder(const Evaluator &e) {
  auto along = [&](auto op, auto compute) {
    const Array &x = e[op.getX()];
    return Results{mapLines(e, x, op.getAxis(), [&](const Line &line) {
      return compute(line, x.spec.element);
    })};
  };
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](PrefixSumOp op) {
        return along(op, std::bind_front(sumPrefixes, op));
      })
      .Case([&](SortIndicesOp op) {
        return along(op, [&](const Line &line, ElementType type) {
          return findOrder(line, type, op.getDescending());
        });
      })
      .Default(Results());
}

} // namespace mlir::scull::reference
