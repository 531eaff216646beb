//===- Reshapes.cpp - Move reshapes out from between ops ------------------===//

#include "Reshapes.h"

#include "Redo.h"
#include "SizeTable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

SharedDims::SharedDims(ArrayRef<Size> from, ArrayRef<Size> to) {
  size_t most = std::min(from.size(), to.size());
  while (outer < most && from[outer].isSameAs(to[outer]))
    ++outer;
  while (outer + inner < most &&
         from.rbegin()[inner].isSameAs(to.rbegin()[inner]))
    ++inner;
}

static bool isReshape(Operation *op) {
  auto view = dyn_cast<ViewOp>(op);
  return view && view.getReshape();
}

/// Whether the dimensions between the shared ones have equal products, which
/// those of an empty tensor need not.
static bool haveEqualRuns(ImplicitLocOpBuilder &b, ArrayRef<Size> from,
                          ArrayRef<Size> to) {
  SharedDims shared(from, to);
  auto isPositive = [](Size size) { return size.getStaticOr(0) > 0; };
  if (llvm::all_of(from.take_front(shared.outer), isPositive) &&
      llvm::all_of(from.take_back(shared.inner), isPositive))
    return true;
  SizeTable table;
  auto count = [&](ArrayRef<Size> sizes) {
    Monomial elements;
    for (Size size : sizes.drop_front(shared.outer).drop_back(shared.inner))
      elements = elements * table.get(size, b);
    return elements;
  };
  return count(from) == count(to);
}

namespace {
/// Gives a run of dimensions other sizes, in tensors and in the ops that
/// compute them. It is told where the run starts in each.
class Regrouper {
public:
  Regrouper(ImplicitLocOpBuilder &builder, ArrayRef<Size> from,
            ArrayRef<Size> to)
      : b(builder), shared(from, to),
        length(from.size() - shared.outer - shared.inner),
        sizes(to.drop_front(shared.outer).drop_back(shared.inner)) {}

  Value hoist(Value tensor);
  void sink(ViewOp view);

private:
  /// Where a run starts in a tensor that lacks it.
  static constexpr int kAbsent = -1;
  using Placed = std::pair<Value, int>;

  /// Where `operand` has the loops from `first`, unless it has only some of
  /// them, or another order.
  std::optional<int> findRun(OpOperand &operand, int first) const;
  /// The loop that dimension `dim` of `operand` runs along.
  static std::optional<int> findLoop(OpOperand &operand, int dim);
  std::optional<Layout> regroupLayout(Placed stored);
  bool canRegroup(Placed tensor);
  bool canRedo(linalg::GenericOp op, int first);
  Value regroup(Placed tensor);
  Value redo(linalg::GenericOp op, int first);

  template <typename T>
  SmallVector<T> replaceRun(ArrayRef<T> list, int first,
                            ArrayRef<T> run) const {
    if (first == kAbsent)
      return llvm::to_vector(list);
    return llvm::to_vector_of<T>(llvm::concat<const T>(
        list.take_front(first), run, list.drop_front(first + length)));
  }

  ImplicitLocOpBuilder &b;
  SharedDims shared;
  size_t length;
  SmallVector<Size> sizes;
  /// The maps that may be redone, since nothing else needs them.
  DenseSet<Operation *> redoable;
  /// What can be regrouped, each with its new form once that is built.
  DenseMap<Placed, Value> known;
};
} // namespace

std::optional<int> Regrouper::findRun(OpOperand &operand, int first) const {
  AffineMap map = cast<linalg::GenericOp>(operand.getOwner())
                      .getMatchingIndexingMap(&operand);
  auto find = [&](int loop) {
    auto dim = map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
    return dim ? static_cast<int>(*dim) : kAbsent;
  };
  int start = find(first);
  for (int step : llvm::seq<int>(length))
    if (find(first + step) != (start == kAbsent ? kAbsent : start + step))
      return std::nullopt;
  return start;
}

std::optional<int> Regrouper::findLoop(OpOperand &operand, int dim) {
  auto loop =
      dyn_cast<AffineDimExpr>(cast<linalg::GenericOp>(operand.getOwner())
                                  .getMatchingIndexingMap(&operand)
                                  .getResult(dim));
  return loop ? std::optional<int>(loop.getPosition()) : std::nullopt;
}

/// The elements of the run must be evenly spaced.
std::optional<Layout> Regrouper::regroupLayout(Placed stored) {
  auto [tensor, first] = stored;
  Layout layout = Layout::of(b, tensor);
  SmallVector<Size> newSizes = replaceRun<Size>(layout.sizes, first, sizes);
  if (layout.isReshape)
    return Layout::reshaped(layout.base, newSizes);
  SizeTable table;
  size_t last = first + length - 1;
  for (size_t dim : llvm::seq<size_t>(first, last))
    if (table.get(layout.strides[dim], b) !=
        table.get(layout.strides[dim + 1], b) *
            table.get(layout.sizes[dim + 1], b))
      return std::nullopt;
  auto strides = llvm::map_to_vector(getDenseStrides(sizes), [&](Size stride) {
    return stride * layout.strides[last];
  });
  return Layout{layout.base, layout.offset, newSizes,
                replaceRun<Size>(layout.strides, first, strides)};
}

bool Regrouper::canRegroup(Placed placed) {
  auto [tensor, first] = placed;
  if (first == kAbsent || known.contains(placed))
    return true;
  bool isPossible = false;
  if (auto op = tensor.getDefiningOp<linalg::GenericOp>())
    isPossible = redoable.contains(op) && canRedo(op, first);
  else if (!getViewBase(tensor).getDefiningOp<linalg::GenericOp>())
    isPossible = regroupLayout(placed).has_value();
  return isPossible && known.try_emplace(placed).second;
}

bool Regrouper::canRedo(linalg::GenericOp op, int first) {
  auto isInRun = [&](linalg::IndexOp index) {
    return index.getDim() - first < length;
  };
  return first + length <= op.getNumLoops() && !isContraction(op) &&
         llvm::none_of(op.getOps<linalg::IndexOp>(), isInRun) &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           std::optional<int> dim = findRun(operand, first);
           return dim &&
                  (op.isDpsInit(&operand) || canRegroup({operand.get(), *dim}));
         });
}

Value Regrouper::regroup(Placed placed) {
  auto [tensor, first] = placed;
  if (first == kAbsent)
    return tensor;
  if (Value built = known.lookup(placed))
    return built;
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  Value built = op ? redo(op, first) : regroupLayout(placed)->materialize(b);
  return known[placed] = built;
}

Value Regrouper::redo(linalg::GenericOp op, int first) {
  auto rename = [&](uint64_t loop) {
    return std::cmp_less(loop, first) ? loop : loop + sizes.size() - length;
  };
  auto run = llvm::map_to_vector(llvm::seq(sizes.size()), [&](size_t step) {
    return b.getAffineDimExpr(first + step);
  });
  auto regroupMap = [&](OpOperand &operand) {
    auto indices = llvm::map_to_vector(
        op.getMatchingIndexingMap(&operand).getResults(),
        [&](AffineExpr index) {
          auto loop = dyn_cast<AffineDimExpr>(index);
          return loop ? b.getAffineDimExpr(rename(loop.getPosition())) : index;
        });
    return AffineMap::get(
        rename(op.getNumLoops()), 0,
        replaceRun<AffineExpr>(indices, *findRun(operand, first), run),
        b.getContext());
  };
  SmallVector<Indexed> inputs;
  for (OpOperand *input : op.getDpsInputOperands())
    inputs.push_back(
        {regroup({input->get(), *findRun(*input, first)}), regroupMap(*input)});
  OpOperand &init = *op.getDpsInitOperand(0);
  return redoOp(
      b, op, inputs, regroupMap(init),
      replaceRun<Size>(getSizes(b, init.get()), *findRun(init, first), sizes),
      [&](ImplicitLocOpBuilder &body, uint64_t loop) -> Value {
        return linalg::IndexOp::create(body, rename(loop));
      });
}

Value Regrouper::hoist(Value tensor) {
  if (!tensor.getDefiningOp<linalg::GenericOp>() || !hasOneReader(tensor))
    return {};
  redoable = findExclusiveOps(tensor, /*withReductions=*/false);
  Placed placed = {tensor, shared.outer};
  return length && canRegroup(placed) ? regroup(placed) : Value();
}

void Regrouper::sink(ViewOp view) {
  // Each op that the run reaches, and the first of its loops there.
  llvm::MapVector<linalg::GenericOp, int> followers;
  SmallVector<Placed> reached = {{view, shared.outer}};
  known[reached.front()] = view.getSource();
  for (size_t next = 0; length && next < reached.size(); ++next) {
    auto [tensor, dim] = reached[next];
    for (OpOperand &use : tensor.getUses()) {
      if (isa<func::ReturnOp>(use.getOwner()) || isReshape(use.getOwner()))
        continue;
      auto op = dyn_cast<linalg::GenericOp>(use.getOwner());
      std::optional<int> first = op ? findLoop(use, dim) : std::nullopt;
      if (!first || followers.size() > kMaxRedoneOps)
        return;
      auto [entry, isNew] = followers.insert({op, *first});
      std::optional<int> own = findRun(*op.getDpsInitOperand(0), *first);
      if (entry->second != *first || !own)
        return;
      if (isNew && own != kAbsent)
        known.try_emplace(reached.emplace_back(op.getResult(0), *own));
    }
  }
  for (auto [op, first] : followers)
    for (Value input : op.getInputs())
      if (hasOneReader(input))
        redoable.insert_range(
            findExclusiveOps(input, /*withReductions=*/false));
  auto ordered = followers.takeVector();
  llvm::sort(ordered, [](const auto &x, const auto &y) {
    return x.first->isBeforeInBlock(y.first);
  });
  for (auto [op, first] : ordered)
    if (b.setInsertionPoint(op); !canRedo(op, first))
      return;
  for (auto [op, first] : ordered) {
    b.setInsertionPoint(op);
    Value old = op.getResult(0), result = redo(op, first);
    int dim = *findRun(*op.getDpsInitOperand(0), first);
    if (dim == kAbsent) {
      old.replaceAllUsesWith(result);
      continue;
    }
    known[{old, dim}] = result;
    for (Operation *user : llvm::to_vector(old.getUsers()))
      if (isReshape(user)) {
        b.setInsertionPoint(user);
        Value reshaped = user->getResult(0);
        reshaped.replaceAllUsesWith(
            Layout::reshaped(result, getSizes(b, reshaped)).materialize(b));
      }
    b.setInsertionPoint(op);
    old.replaceUsesWithIf(
        Layout::reshaped(result, getSizes(b, old)).materialize(b),
        [](OpOperand &use) { return isa<func::ReturnOp>(use.getOwner()); });
  }
}

Value plan::hoistReshape(ImplicitLocOpBuilder &b, Value tensor,
                         ArrayRef<Size> sizes) {
  SmallVector<Size> own = getSizes(b, tensor);
  // Where only 1s come and go, the reshape is a map anyway.
  if (llvm::equal(findDimsBesidesOnes(own), findDimsBesidesOnes(sizes),
                  [&](size_t from, size_t to) {
                    return own[from].isSameAs(sizes[to]);
                  }) ||
      !haveEqualRuns(b, own, sizes))
    return {};
  return Regrouper(b, own, sizes).hoist(tensor);
}

void plan::sinkReshapes(Block &body) {
  // This also meets the views that take the place of later ones.
  for (ViewOp view : body.getOps<ViewOp>()) {
    if (!view.getReshape() ||
        !view.getSource().getDefiningOp<linalg::GenericOp>())
      continue;
    ImplicitLocOpBuilder b(view.getLoc(), view);
    SmallVector<Size> own = getSizes(b, view),
                      first = getSizes(b, view.getSource());
    if (haveEqualRuns(b, own, first))
      Regrouper(b, own, first).sink(view);
  }
  eraseDeadOps(body);
}
