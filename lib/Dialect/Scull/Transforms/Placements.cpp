//===- Placements.cpp - Write parts where they belong ---------------------===//
//
// The gradient of a slice is a part among zeros. Adding n of those up would
// take n steps for each element, where one is enough. Those of a strided slice
// would need a test for each.
//
//===----------------------------------------------------------------------===//

#include "Placements.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "scull/Dialect/Scull/IR/Joining.h"
#include "scull/Support/Limits.h"

#include <cmath>
#include <map>

using namespace mlir;
using namespace mlir::scull;

/// A target cuts a shorter sum into pieces by itself.
constexpr size_t kLeastTerms = 5;
/// How many boxes may lie on top of each other.
constexpr size_t kMostLayers = 8;

/// Nothing unless they are known, and so are the sizes, of which none is 0.
static std::optional<SmallVector<int64_t>> findOffsets(PlaceOp op) {
  RankedTensorType part = getTensorType(op.getX());
  if (!part.hasStaticShape() || !op.getType().hasStaticShape() ||
      part.getNumElements() == 0)
    return std::nullopt;
  return getConstantIntValues(getAsOpFoldResult(op.getOffsets()));
}

static SmallVector<Size> toSizes(ArrayRef<int64_t> numbers) {
  return {numbers.begin(), numbers.end()};
}

namespace {
/// A tensor that is zero outside one box.
struct Box {
  static std::optional<Box> match(Value term);
  ArrayRef<int64_t> getShape() const { return getTensorType(part).getShape(); }

  Value part, zeros;
  SmallVector<int64_t> offsets;
};

/// Boxes that lie along one axis, and are alike along the others.
class BoxSum {
public:
  /// Takes the terms of a sum from the last on. Fails if `box` does not belong.
  bool add(const Box &box);
  /// `rest`, if there is one, plus the terms.
  Value buildSum(ExprBuilder &b, Value rest) const;
  size_t countLayers() const { return layers.size(); }

private:
  /// Boxes that do not overlap, by their offsets along the axis.
  using Layer = std::map<int64_t, Box>;

  int64_t getStart(const Box &box) const {
    return axis ? box.offsets[*axis] : 0;
  }
  int64_t getEnd(const Box &box) const {
    return axis ? box.offsets[*axis] + box.getShape()[*axis] : 1;
  }
  bool overlaps(const Layer &layer, const Box &box) const;
  Expr buildLayer(ExprBuilder &b, const Layer &layer) const;

  std::optional<size_t> axis;
  /// Each is added before the one ahead of it.
  SmallVector<Layer, kMostLayers> layers;
};
} // namespace

std::optional<Box> Box::match(Value term) {
  auto op = term.getDefiningOp<PlaceOp>();
  if (!op ||
      llvm::any_of(op.getSteps(), [](int64_t step) { return step != 1; }))
    return std::nullopt;
  std::optional<double> rest = matchUniformNumber(op.getBase());
  auto offsets = findOffsets(op);
  if (rest != 0 || std::signbit(*rest) || !offsets)
    return std::nullopt;
  return Box{op.getX(), op.getBase(), *offsets};
}

bool BoxSum::overlaps(const Layer &layer, const Box &box) const {
  auto next = layer.lower_bound(getStart(box));
  return (next != layer.end() && next->first < getEnd(box)) ||
         (next != layer.begin() &&
          getEnd(std::prev(next)->second) > getStart(box));
}

bool BoxSum::add(const Box &box) {
  Box first = layers.empty() ? box : layers[0].begin()->second;
  auto differing =
      llvm::filter_to_vector(llvm::seq(box.offsets.size()), [&](size_t dim) {
        return dim != axis && (box.offsets[dim] != first.offsets[dim] ||
                               box.getShape()[dim] != first.getShape()[dim]);
      });
  if (differing.size() > (axis ? 0 : 1))
    return false;
  if (!differing.empty()) {
    // Until now all boxes were one and the same.
    axis = differing.front();
    for (Layer &layer : layers)
      layer = {{getStart(first), layer.begin()->second}};
  }
  // Each element keeps the order of its terms.
  size_t depth = layers.size();
  while (depth > 0 && !overlaps(layers[depth - 1], box))
    --depth;
  if (depth == kMostLayers)
    return false;
  layers.resize(std::max(layers.size(), depth + 1));
  layers[depth].try_emplace(getStart(box), box);
  return true;
}

Value BoxSum::buildSum(ExprBuilder &b, Value rest) const {
  for (const Layer &layer : llvm::reverse(layers))
    rest = rest ? b(rest) + buildLayer(b, layer) : buildLayer(b, layer);
  return rest;
}

Expr BoxSum::buildLayer(ExprBuilder &b, const Layer &boxes) const {
  const Box &start = boxes.begin()->second;
  Expr zero = b(start.part).number(0);
  SmallVector<Value> parts;
  int64_t end = start.offsets[*axis];
  for (const auto &[offset, box] : boxes) {
    SmallVector<Size> gap = toSizes(box.getShape());
    gap[*axis] = offset - end;
    if (offset > end)
      parts.push_back(b.makeSized<BroadcastToOp>(
          gap, getElementTypeOrSelf(box.part), zero));
    // The sum turned -0 into 0.
    parts.push_back(b(box.part) + zero);
    end = getEnd(box);
  }
  return placeAt(join(b, parts, static_cast<int64_t>(*axis)), b(start.zeros),
                 toSizes(start.offsets));
}

static AddOp matchPlainSum(Value value) {
  auto op = value.getDefiningOp<AddOp>();
  return op && op.getType().hasStaticShape() &&
                 llvm::all_equal(llvm::concat<Type>(op->getOperandTypes(),
                                                    op->getResultTypes()))
             ? op
             : nullptr;
}

/// Replaces `last` and the additions before it, if they each add one of the
/// boxes along an axis.
static bool joinTerms(AddOp last) {
  BoxSum boxes;
  SmallVector<Operation *> replaced;
  Value rest = last;
  while (AddOp sum = matchPlainSum(rest)) {
    if (sum != last && !rest.hasOneUse())
      break;
    bool isSecond = Box::match(sum->getOperand(1)).has_value();
    Value term = sum->getOperand(isSecond);
    if (auto box = Box::match(term); !box || !boxes.add(*box))
      break;
    replaced.push_back(sum);
    rest = sum->getOperand(!isSecond);
  }
  if (replaced.size() < std::max(kLeastTerms - 1, 2 * boxes.countLayers()))
    return false;
  if (auto box = Box::match(rest); box && boxes.add(*box))
    rest = {};
  ExprBuilder b(last.getLoc(), last);
  last.replaceAllUsesWith(boxes.buildSum(b, rest));
  for (Operation *op : replaced)
    op->erase();
  return true;
}

/// With a dimension of its own for the step, the window is a box, whose inside
/// needs no test for each element.
static bool splitSteps(PlaceOp op) {
  auto offsets = findOffsets(op);
  if (!offsets)
    return false;
  SmallVector<Size> part, whole, corner;
  for (auto [size, full, offset, step] :
       llvm::zip_equal(getTensorType(op.getX()).getShape(),
                       op.getType().getShape(), *offsets, op.getSteps())) {
    if (step < 1 || full % step != 0)
      return false;
    part.push_back(size);
    whole.push_back(full / step);
    corner.push_back(offset / step);
    if (step == 1)
      continue;
    part.push_back(1);
    whole.push_back(step);
    corner.push_back(offset % step);
  }
  if (part.size() == offsets->size() || std::ssize(part) > kMaxRank)
    return false;
  ExprBuilder b(op.getLoc(), op);
  Expr placed = placeAt(reshape(b(op.getX()), part),
                        reshape(b(op.getBase()), whole), corner);
  op.replaceAllUsesWith(
      Value(reshape(placed, toSizes(op.getType().getShape()))));
  op.erase();
  return true;
}

bool scull::simplifyPlacements(func::FuncOp function) {
  // Going backwards meets the last addition of each sum first.
  bool hasChanged = false;
  function.walk([&](Block *block) {
    for (Operation *op = block->empty() ? nullptr : &block->back();
         op && op->getPrevNode();) {
      Operation *previous = op->getPrevNode();
      AddOp sum = previous->getNumResults() == 1
                      ? matchPlainSum(previous->getResult(0))
                      : nullptr;
      if (sum && joinTerms(sum))
        hasChanged = true;
      else
        op = previous;
    }
  });
  function.walk([&](PlaceOp op) { hasChanged |= splitSteps(op); });
  return hasChanged;
}
