//===- Windows.cpp - Slices, insertions and gathers as indexing -----------===//

#include "Windows.h"

#include "Redo.h"
#include "Schedules.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"

#include <deque>

namespace mlir::scull::plan {

static bool isWhole(const Window &window) {
  return llvm::all_of(window, std::mem_fn(&Range::isWhole));
}

/// Whether `use` says which row a gather takes. Those are few, and stored.
static bool isRowIndex(OpOperand &use) {
  auto user = dyn_cast<linalg::GenericOp>(use.getOwner());
  return user && user.isDpsInput(&use) && !user.getOps<ReadOp>().empty() &&
         cast<ShapedType>(use.get().getType()).getShape() !=
             ArrayRef(user.getStaticLoopRanges()) &&
         llvm::any_of(user.getMatchingBlockArgument(&use).getUsers(),
                      llvm::IsaPred<arith::IndexCastOp>);
}

/// The map that computes `tensor`, if there is one whose loops are its
/// dimensions, and it may be redone.
static linalg::GenericOp getMap(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  return op && isMap(op) && !isScheduled(op) &&
                 llvm::none_of(tensor.getUses(), isRowIndex)
             ? op
             : nullptr;
}

/// What `input` has of a list with an entry for each loop of its op.
template <typename T>
static SmallVector<T> project(OpOperand &input, const SmallVector<T> &loops,
                              T unit) {
  auto op = cast<linalg::GenericOp>(input.getOwner());
  SmallVector<T> own;
  for (AffineExpr index : op.getMatchingIndexingMap(&input).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    own.push_back(loop ? loops[loop.getPosition()] : unit);
  }
  return own;
}

static Window project(OpOperand &input, const Window &window) {
  return project(input, window, Range{0, 1, 1, true});
}

static bool areEqual(const Window &a, const Window &b) {
  return std::ranges::equal(a, b, [](const Range &x, const Range &y) {
    return x.isWhole == y.isWhole && x.start.isSameAs(y.start) &&
           x.size.isSameAs(y.size) && x.step.isSameAs(y.step);
  });
}

namespace {
/// The windows that a walk has met, so that a value with several users is
/// redone once.
class Windows {
public:
  /// What was made of this one. It is null at first, and lasts as long as this.
  Value &operator[](std::pair<Value, Window> key) {
    auto found = llvm::find_if(entries, [&](const auto &entry) {
      return entry.first.first == key.first &&
             areEqual(entry.first.second, key.second);
    });
    return found != entries.end()
               ? found->second
               : entries.emplace_back(std::move(key), Value()).second;
  }

private:
  std::deque<std::pair<std::pair<Value, Window>, Value>> entries;
};

/// What redoing the ops that a window cuts takes, for each element.
struct Redoing {
  /// Of reductions, only those among `exclusive` are redone.
  Redoing(ImplicitLocOpBuilder &builder, Value tensor, const Window &window,
          DenseSet<Operation *> exclusive = {})
      : b(builder), exclusive(std::move(exclusive)) {
    add(tensor, window);
  }
  bool isShort() const { return ops <= kMaxRedoneOps; }
  /// The op that computes `tensor`, if it is among those to redo.
  linalg::GenericOp getOp(Value tensor, const Window &window) const;

  int64_t ops = 0;
  /// Of stored tensors.
  size_t reads = 0;
  /// Whether one of the maps reads across the rows of an input.
  bool crossesRows = false;
  /// Whether a tensor that is cut has a pass of its own, which a whole
  /// reduction could join: other ops read it, or it is computed and not redone.
  bool isSwept = false;

private:
  void add(Value tensor, const Window &window);

  ImplicitLocOpBuilder &b;
  DenseSet<Operation *> exclusive;
  Windows seen;
};
} // namespace

/// The window of the loops of `op` that gives `window` of its result.
static Window getLoopWindow(ImplicitLocOpBuilder &b, linalg::GenericOp op,
                            const Window &window) {
  if (isMap(op))
    return window;
  auto loops = llvm::map_to_vector(
      getLoopSizes(b, op), [](Size size) { return Range{0, size, 1, true}; });
  for (auto [range, index] :
       llvm::zip_equal(window, op.getIndexingMapsArray().back().getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      loops[loop.getPosition()] = range;
  return loops;
}

linalg::GenericOp Redoing::getOp(Value tensor, const Window &window) const {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!exclusive.contains(op) || op.getNumReductionLoops() == 0)
    return getMap(tensor);
  // No loop could leave out the one element of a dimension that was reduced.
  auto hasLoop = [](const Range &range, AffineExpr index) {
    return range.isWhole || isa<AffineDimExpr>(index);
  };
  return !isContraction(op) && !isScheduled(op) &&
                 llvm::equal(window,
                             op.getIndexingMapsArray().back().getResults(),
                             hasLoop)
             ? op
             : nullptr;
}

void Redoing::add(Value tensor, const Window &window) {
  if (!isShort() || isWhole(window) ||
      std::exchange(seen[{tensor, window}], tensor))
    return;
  linalg::GenericOp op = getOp(tensor, window);
  if (!op) {
    ++reads;
    isSwept |=
        getViewBase(tensor).getDefiningOp<linalg::GenericOp>() != nullptr;
    return;
  }
  ops += std::max<int64_t>(std::ssize(op.getBody()->getOperations()) - 1, 1);
  crossesRows |= llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) {
    unsigned row = map.getNumDims() - 1;
    return map.isFunctionOfDim(row) &&
           !map.getResults().back().isFunctionOfDim(row);
  });
  Window loops = getLoopWindow(b, op, window);
  for (OpOperand *input : op.getDpsInputOperands()) {
    Window own = project(*input, loops);
    isSwept |= !isWhole(own) && !isOnlyReadBy(input->get(), exclusive);
    add(input->get(), own);
  }
}

/// `size`, for arithmetic inside a body.
static Size within(ImplicitLocOpBuilder &body, Size size) {
  return {body, size.toFoldResult(body)};
}

//===----------------------------------------------------------------------===//
// Taking a window
//===----------------------------------------------------------------------===//

/// Without `redoing`, it is a view.
static Value takeWindow(ImplicitLocOpBuilder &b, Value tensor,
                        const Window &window, const Redoing *redoing,
                        Windows &taken) {
  if (isWhole(window))
    return tensor;
  Value &part = taken[{tensor, window}];
  if (part)
    return part;
  auto sizes = llvm::map_to_vector(window, std::mem_fn(&Range::size));
  linalg::GenericOp op = redoing ? redoing->getOp(tensor, window) : nullptr;
  if (!op) {
    Layout layout = Layout::of(b, tensor);
    for (auto [range, stride] : llvm::zip_equal(window, layout.strides)) {
      layout.offset = layout.offset + range.start * stride;
      stride = stride * range.step;
    }
    layout.sizes = sizes;
    layout.isReshape = false;
    return part = layout.materialize(b);
  }
  Window loops = getLoopWindow(b, op, window);
  SmallVector<Indexed> inputs;
  for (OpOperand *input : op.getDpsInputOperands())
    inputs.push_back(
        {takeWindow(b, input->get(), project(*input, loops), redoing, taken),
         op.getMatchingIndexingMap(input)});
  return part = redoOp(b, op, inputs, op.getIndexingMapsArray().back(), sizes,
                       [&](ImplicitLocOpBuilder &body, uint64_t loop) {
                         Size index(
                             body,
                             linalg::IndexOp::create(body, loop).getResult());
                         return (index * within(body, loops[loop].step) +
                                 within(body, loops[loop].start))
                             .toValue(body);
                       });
}

/// Whether `window` has so much of `tensor` that any other like it overlaps.
static bool isMostOf(Value tensor, const Window &window) {
  double share = 1;
  for (auto [range, size] :
       llvm::zip_equal(window, cast<ShapedType>(tensor.getType()).getShape()))
    if (range.size.isStatic() && size > 0)
      share *= static_cast<double>(range.size.getStatic()) /
               static_cast<double>(size);
  return 2 * share > 1;
}

Value buildWindow(ImplicitLocOpBuilder &b, Value tensor, const Window &window,
                  size_t windows, bool keepsHalos) {
  size_t most =
      keepsHalos && cast<ShapedType>(tensor.getType()).hasStaticShape()
          ? kMostNeighboursBesideHalos
          : kMostNeighbours;
  auto repays = [&](const Redoing &redoing) {
    return redoing.isShort() &&
           (!isMostOf(tensor, window) || windows * redoing.reads <= most);
  };
  Windows taken;
  if (windows == 1 && hasOneReader(tensor))
    if (Redoing all(b, tensor, window,
                    findExclusiveOps(tensor, /*withReductions=*/true));
        !all.isSwept && repays(all))
      return takeWindow(b, tensor, window, &all, taken);
  Redoing maps(b, tensor, window);
  return takeWindow(b, tensor, window, repays(maps) ? &maps : nullptr, taken);
}

void mergeEqualViews(Block &body) {
  DenseMap<std::pair<Value, Attribute>, Value> known;
  for (auto view : body.getOps<ViewOp>()) {
    if (view->getNumOperands() > 1)
      continue;
    auto [first, isNew] =
        known.try_emplace({view.getSource(), view->getAttrDictionary()}, view);
    if (!isNew)
      view.replaceAllUsesWith(first->second);
  }
}

//===----------------------------------------------------------------------===//
// Placing in a window
//===----------------------------------------------------------------------===//

namespace {
/// Computes the part's element for each position of the base. What does not
/// depend on a cut dimension is an ordinary input; the rest is read under a
/// mask.
class Placement {
public:
  Placement(ImplicitLocOpBuilder &builder, const Window &window, bool recompute)
      : outer(builder), window(window), numLoops(window.size()),
        recompute(recompute) {}

  Value build(Value part, Value base);
  /// Here the window has a whole range for each of `sizes`, and then a cut one
  /// for the axis, whose position comes from `index`.
  Value gather(Value x, Value index, size_t axis, ArrayRef<Size> sizes);

private:
  /// The loop of each dimension, or null for one of size 1.
  using Loops = SmallVector<std::optional<unsigned>>;

  bool isUncut(const Loops &loops) const {
    return llvm::all_of(loops, [&](std::optional<unsigned> loop) {
      return !loop || window[*loop].isWhole;
    });
  }
  void findInputs(Value tensor, const Loops &loops);
  Value getElement(ImplicitLocOpBuilder &b, Value tensor, const Loops &loops);
  Value computeElement(ImplicitLocOpBuilder &b, Value tensor,
                       const Loops &loops);
  void findPosition(ImplicitLocOpBuilder &b);
  /// Its place in `known`, and whether that is new.
  std::pair<size_t, bool> meet(Value tensor, const Loops &loops);

  ImplicitLocOpBuilder &outer;
  const Window &window;
  size_t numLoops;
  bool recompute;
  SmallVector<Indexed> inputs;
  /// Of the tensors that are read under the mask.
  DenseMap<Value, Layout> layouts;
  /// The tensors that are needed, each with its element once that is built.
  SmallVector<std::tuple<Value, Loops, Value>, 0> known;
  /// The elements of the inputs that `getElement` has yet to meet.
  ValueRange elements;
  /// The current position in the part, and whether it is inside it.
  SmallVector<Size> position;
  Value inside;
};
} // namespace

std::pair<size_t, bool> Placement::meet(Value tensor, const Loops &loops) {
  for (auto [index, entry] : llvm::enumerate(known))
    if (std::get<0>(entry) == tensor && std::get<1>(entry) == loops)
      return {index, false};
  known.emplace_back(tensor, loops, Value());
  return {known.size() - 1, true};
}

void Placement::findInputs(Value tensor, const Loops &loops) {
  if (!meet(tensor, loops).second)
    return;
  if (isUncut(loops)) {
    auto indices =
        llvm::map_to_vector(loops, [&](std::optional<unsigned> loop) {
          return loop ? outer.getAffineDimExpr(*loop)
                      : outer.getAffineConstantExpr(0);
        });
    inputs.push_back(
        {tensor, AffineMap::get(numLoops, 0, indices, outer.getContext())});
  } else if (linalg::GenericOp op = getMap(tensor); op && recompute) {
    for (OpOperand *input : op.getDpsInputOperands())
      findInputs(input->get(), project(*input, loops, {}));
  } else {
    layouts[tensor] = Layout::of(outer, tensor);
  }
}

Value Placement::getElement(ImplicitLocOpBuilder &b, Value tensor,
                            const Loops &loops) {
  Value &element = std::get<2>(known[meet(tensor, loops).first]);
  if (!element)
    element = computeElement(b, tensor, loops);
  return element;
}

Value Placement::computeElement(ImplicitLocOpBuilder &b, Value tensor,
                                const Loops &loops) {
  if (isUncut(loops))
    return std::exchange(elements, elements.drop_front()).front();
  auto getIndex = [&](uint64_t dim) {
    return loops[dim] ? position[*loops[dim]] : Size(0);
  };
  if (!layouts.contains(tensor)) {
    auto op = tensor.getDefiningOp<linalg::GenericOp>();
    SmallVector<Value> operands;
    for (OpOperand *input : op.getDpsInputOperands())
      operands.push_back(
          getElement(b, input->get(), project(*input, loops, {})));
    return cloneBody(
        b, op, operands,
        [&](ImplicitLocOpBuilder &, uint64_t dim) {
          return getIndex(dim).toValue(b);
        },
        inside);
  }
  const Layout &layout = layouts.at(tensor);
  Size index = within(b, layout.offset);
  for (auto [dim, stride] : llvm::enumerate(layout.strides))
    index = index + getIndex(dim) * within(b, stride);
  return ReadOp::create(b, layout.base, index.toValue(b), inside);
}

void Placement::findPosition(ImplicitLocOpBuilder &b) {
  inside = arith::ConstantIntOp::create(b, 1, 1);
  auto require = [&](arith::CmpIPredicate predicate, Value x, Size y) {
    inside = b.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(b, predicate, x, y.toValue(b)), inside);
  };
  for (auto [loop, range] : llvm::enumerate(window)) {
    Size own(b, linalg::IndexOp::create(b, loop).getResult());
    Value index = (own - within(b, range.start)).toValue(b);
    if (range.step.is(-1)) {
      index = (within(b, range.start) - own).toValue(b);
    } else if (!range.step.is(1)) {
      Value step = range.step.toValue(b);
      require(arith::CmpIPredicate::eq, arith::RemSIOp::create(b, index, step),
              0);
      index = arith::DivSIOp::create(b, index, step);
    }
    // As an unsigned number, an index before the start is past the end.
    if (!range.isWhole)
      require(arith::CmpIPredicate::ult, index, range.size);
    position.emplace_back(b, index);
  }
}

Value Placement::build(Value part, Value base) {
  AffineMap identity = outer.getMultiDimIdentityMap(window.size());
  Loops loops = llvm::to_vector_of<std::optional<unsigned>>(
      llvm::seq<unsigned>(window.size()));
  inputs.push_back({base, identity});
  findInputs(part, loops);
  return buildTensor(
      outer, inputs, identity, getSizes(outer, base),
      getElementTypeOrSelf(base), Combiner::assign,
      [&](ImplicitLocOpBuilder &body, ValueRange arguments) -> Value {
        elements = arguments.drop_front();
        findPosition(body);
        Value element = getElement(body, part, loops);
        return arith::SelectOp::create(body, inside, element,
                                       arguments.front());
      });
}

Value buildPlacement(ImplicitLocOpBuilder &b, Value part, Value base,
                     const Window &window) {
  auto isWholeOrReversed = [](const Range &range, Size size) {
    return range.isWhole || (range.step.is(-1) && range.size.isSameAs(size));
  };
  // A reversal is its own inverse.
  if (std::ranges::equal(window, getSizes(b, base), isWholeOrReversed))
    return buildWindow(b, part, window, 1, /*keepsHalos=*/false);
  return Placement(b, window, Redoing(b, part, window).isShort())
      .build(part, base);
}

//===----------------------------------------------------------------------===//
// Gathering
//===----------------------------------------------------------------------===//

Value Placement::gather(Value x, Value index, size_t axis,
                        ArrayRef<Size> sizes) {
  numLoops = sizes.size();
  Loops loops;
  for (auto [dim, size] : llvm::enumerate(getSizes(outer, index)))
    loops.push_back(size.is(1) ? std::nullopt : std::optional<unsigned>(dim));
  findInputs(index, loops);
  SmallVector<Size> own = getSizes(outer, x);
  loops.clear();
  for (size_t dim : llvm::seq(own.size()))
    loops.push_back(dim < axis    ? dim
                    : dim == axis ? numLoops
                                  : dim + numLoops - own.size());
  findInputs(x, loops);
  Type type = getElementTypeOrSelf(x);
  Value result = buildTensor(
      outer, inputs, outer.getMultiDimIdentityMap(numLoops), sizes, type,
      Combiner::assign,
      [&](ImplicitLocOpBuilder &body, ValueRange arguments) -> Value {
        for (size_t loop : llvm::seq(numLoops))
          position.emplace_back(
              body, linalg::IndexOp::create(body, loop).getResult());
        Value at = arith::IndexCastOp::create(body, body.getIndexType(),
                                              arguments.front());
        position.emplace_back(body, at);
        // As an unsigned number, a negative index is too large.
        inside = arith::CmpIOp::create(body, arith::CmpIPredicate::ult, at,
                                       own[axis].toValue(body));
        // The maps of `x` may read the index too.
        std::get<2>(known.front()) = arguments.front();
        elements = arguments.drop_front();
        Value element = getElement(body, x, loops);
        if (element.getDefiningOp<ReadOp>())
          return element;
        return arith::SelectOp::create(
            body, inside, element,
            arith::ConstantOp::create(body, body.getZeroAttr(type)));
      });
  // Loops whose indices are not used can be merged.
  eraseDeadOps(*result.getDefiningOp<linalg::GenericOp>().getBody());
  return result;
}

/// Whether the maps that make `tensor` do no more than move and convert the
/// elements of one other.
static bool isOnlyMoved(Value tensor) {
  linalg::GenericOp op = getMap(tensor);
  return !op || (op.getNumDpsInputs() <= 1 &&
                 CostModel::isTrivial(estimateArithmetic(op)) &&
                 llvm::all_of(op.getInputs(), isOnlyMoved));
}

Value buildGather(ImplicitLocOpBuilder &b, Value x, Value index, size_t axis,
                  ArrayRef<Size> sizes) {
  Window source, window;
  int64_t available = 1, taken = 1;
  for (auto [dim, size] : llvm::enumerate(getSizes(b, x))) {
    source.push_back({0, size, 1, dim != axis});
    available = multiplySizes(available, size.getStaticOr(kGuessedSize));
  }
  for (Size size : sizes) {
    window.push_back({0, size, 1, true});
    taken = multiplySizes(taken, size.getStaticOr(kGuessedSize));
  }
  if (available == 0 || taken == 0)
    return buildSplat(b, sizes, b.getZeroAttr(getElementTypeOrSelf(x)));
  window.push_back(source[axis]);
  Redoing redoing(b, x, source);
  bool takesAsManyRows = taken == available && axis + 1 < source.size() &&
                         redoing.reads <= kMostGatheredStreams;
  bool recompute = redoing.isShort() &&
                   (taken < available || ((isOnlyMoved(x) || takesAsManyRows) &&
                                          !redoing.crossesRows));
  return Placement(b, window, recompute).gather(x, index, axis, sizes);
}

} // namespace mlir::scull::plan
