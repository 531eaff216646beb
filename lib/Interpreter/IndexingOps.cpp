//===- IndexingOps.cpp - The reference for gathers and scatters -----------===//

#include "Evaluator.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull::reference {

namespace {
/// The element of x that one of the gathered elements, or an update, stands
/// for.
struct Place {
  /// The position of the first element along the axis.
  int64_t line;
  /// None if the index is out of range.
  std::optional<int64_t> position;
  bool isDecided;
};
} // namespace

template <typename Op>
static Place findPlace(const Evaluator &e, Op op, Index at) {
  ArrayRef<int64_t> shape = e[op.getX()].spec.shape;
  int64_t rank = std::ssize(shape), axis = wrapAxis(op.getAxis(), rank);
  SmallVector<int64_t> own(at.take_front(axis));
  own.push_back(0);
  llvm::append_range(own, at.take_back(rank - axis - 1));
  Element index = e.get(op.getIndex(), at);
  Place place = {findPlaced(shape, own), std::nullopt, index.bound == 0};
  own[axis] = index.integer;
  if (index.integer >= 0 && index.integer < shape[axis])
    place.position = findPlaced(shape, own);
  return place;
}

static Array gather(const Evaluator &e, GatherOrZeroOp op) {
  return e.generate([&](Index at) {
    Place place = findPlace(e, op, at);
    Element element = {{.integer = 0}, 0};
    if (place.position)
      element = e[op.getX()][*place.position];
    else if (isFloat(e.getResultSpec().element))
      element.real = 0;
    if (!place.isDecided)
      element.bound = INFINITY;
    return element;
  });
}

static Element combine(StringRef reduce, Element old, Element update,
                       ElementType type) {
  if (reduce == "assign")
    return update;
  if (isFloat(type)) {
    Real a = toReal(old, type), b = toReal(update, type);
    return (reduce == "add"    ? a + b
            : reduce == "amax" ? maximum(a, b)
                               : minimum(a, b))
        .toElement();
  }
  double bound = old.bound + update.bound;
  if (reduce == "add")
    return makeInteger(uint64_t(old.integer) + update.integer, type, bound);
  return pickInteger(/*larger=*/reduce == "amax", old, update, type);
}

static Array scatter(const Evaluator &e, ScatterOrDropOp op) {
  const Array &x = e[op.getX()], &updates = e[op.getUpdates()];
  std::vector<Element> elements;
  for (int64_t position : llvm::seq(x.spec.getNumElements()))
    elements.push_back(x[position]);
  DenseSet<int64_t> undecidedLines;
  int64_t next = 0;
  forEachIndex(updates.spec.shape, [&](Index at) {
    Place place = findPlace(e, op, at);
    Element update = updates[next++];
    if (!place.isDecided)
      undecidedLines.insert(place.line);
    if (place.position)
      elements[*place.position] = combine(
          op.getReduce(), elements[*place.position], update, x.spec.element);
  });
  next = 0;
  return e.generate([&](Index at) {
    SmallVector<int64_t> first(at);
    first[wrapAxis(op.getAxis(), std::ssize(at))] = 0;
    Element element = elements[next++];
    if (undecidedLines.contains(findPlaced(x.spec.shape, first)))
      element.bound = INFINITY;
    return element;
  });
}

Results evaluateIndexing(const Evaluator &e) {
  return TypeSwitch<Operation *, Results>(e.op)
      .Case([&](AfterChecksOp op) { return Results{e[op.getX()]}; })
      .Case([&](GatherOrZeroOp op) { return Results{gather(e, op)}; })
      .Case([&](ScatterOrDropOp op) { return Results{scatter(e, op)}; })
      .Default(Results());
}

} // namespace mlir::scull::reference
