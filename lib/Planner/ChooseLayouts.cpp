//===- ChooseLayouts.cpp - Move transposes down until they cancel ---------===//
//
// An op that reads a transposed image is made to read the image itself, and to
// give its result in the same order. A new transpose restores the old result
// for its users, which are then treated likewise.
//
//===----------------------------------------------------------------------===//

#include "scull/Planner/Passes.h"

#include "SizeTable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Storage.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCHOOSELAYOUTSPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Order = SmallVector<int64_t>;

namespace {
/// Dimension `i` of `tensor` is dimension `order[i]` of the value it holds.
struct Stored {
  Value tensor;
  Order order;
};

class Chooser {
public:
  explicit Chooser(func::FuncOp function)
      : body(function.front()), b(function.getLoc(), function.getContext()) {}
  void run();

private:
  /// Where `value` is, if that order should be kept.
  std::optional<Stored> findKept(Value value) const;
  /// A tensor that holds `value` in `order`.
  Value store(Value value, ArrayRef<int64_t> order);
  /// Has `value` computed in `order`, by `build` unless that changes nothing.
  void reorder(Value value, ArrayRef<int64_t> order,
               function_ref<Value()> build);

  /// Whether `op`, whose `result` is transposed from `order`, had better
  /// compute it in the program's order.
  bool isAlone(linalg::ContractOp op, Value result,
               ArrayRef<int64_t> order) const;
  /// Changes the order of the result of `op`, which starts from nothing or from
  /// a number.
  void permuteResult(linalg::LinalgOp op, ArrayRef<int64_t> order);

  void visitTranspose(linalg::GenericOp op);
  /// Gives the loops of the largest kept input, in the order that it has them.
  SmallVector<AffineExpr> readKept(linalg::LinalgOp op);
  void visitGeneric(linalg::GenericOp op);
  void visitExtract(tensor::ExtractSliceOp op);
  void visitInsert(tensor::InsertSliceOp op);
  SmallVector<Monomial> getMonomials(Value tensor);
  void visitReshape(ViewOp op);

  Block &body;
  ImplicitLocOpBuilder b;
  SizeTable table;
  /// The result of each transpose.
  DenseMap<Value, Stored> transposed;
  /// The tensors whose order goes back to a convolution.
  DenseSet<Value> kept;
  /// The tensors from which a contraction or a transpose is computed.
  DenseSet<Value> awaited;
};
} // namespace

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static Order getPlainOrder(Value tensor) {
  return llvm::to_vector(llvm::seq(std::ssize(getShape(tensor))));
}

/// The part of `order` that matters in memory, for a value of `shape`.
static Order dropOnes(ArrayRef<int64_t> order, ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector(order,
                                [&](int64_t dim) { return shape[dim] != 1; });
}

static AffineMap permuteResults(AffineMap map, ArrayRef<int64_t> order) {
  return map.getSubMap(llvm::to_vector_of<unsigned>(order));
}

static void setMap(linalg::LinalgOp op, OpOperand &operand, AffineMap map) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps[operand.getOperandNumber()] = map;
  op->setAttr("indexing_maps", Builder(op).getAffineMapArrayAttr(maps));
}

std::optional<Stored> Chooser::findKept(Value value) const {
  if (kept.contains(value))
    return Stored{value, getPlainOrder(value)};
  auto found = transposed.find(value);
  if (found == transposed.end() || !kept.contains(found->second.tensor))
    return std::nullopt;
  return found->second;
}

Value Chooser::store(Value value, ArrayRef<int64_t> order) {
  Stored stored =
      transposed.lookup_or(value, Stored{value, getPlainOrder(value)});
  if (ArrayRef(stored.order) == order)
    return stored.tensor;
  return buildTranspose(
      b, stored.tensor,
      applyPermutation(invertPermutationVector(stored.order), order));
}

void Chooser::reorder(Value value, ArrayRef<int64_t> order,
                      function_ref<Value()> build) {
  if (llvm::is_sorted(dropOnes(order, getShape(value)))) {
    kept.insert(value);
    return;
  }
  Type type = value.getType();
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  Value tensor = build();
  Value restored = buildTranspose(b, tensor, invertPermutationVector(order));
  kept.insert(tensor);
  transposed[restored] = {tensor, Order(order)};
  // A `?` may have turned out to be known.
  if (restored.getType() != type)
    restored = tensor::CastOp::create(b, type, restored);
  for (OpOperand *use : uses)
    use->set(restored);
}

void Chooser::permuteResult(linalg::LinalgOp op, ArrayRef<int64_t> order) {
  OpOperand &init = *op.getDpsInitOperand(0);
  Value result = op->getResult(0);
  b.setInsertionPoint(op);
  Value target = tensor::EmptyOp::create(
      b, toFoldResults(b, applyPermutation(getSizes(b, result), order)),
      getElementTypeOrSelf(result));
  if (auto fill = init.get().getDefiningOp<linalg::FillOp>())
    target = linalg::FillOp::create(b, fill.value(), target).getResult(0);
  init.set(target);
  result.setType(target.getType());
  setMap(op, init, permuteResults(op.getMatchingIndexingMap(&init), order));
}

/// A 1 x 1 convolution runs along the places as well as along the channels, and
/// sums in the same order. So with no neighbour to suit, it needs no transpose.
bool Chooser::isAlone(linalg::ContractOp op, Value result,
                      ArrayRef<int64_t> order) const {
  // So many leave few lanes of the last vectors idle.
  constexpr int64_t kLeastPlaces = 128;
  int64_t places = 1;
  for (int64_t size : getShape(result).drop_front(order.back() + 1))
    places *= ShapedType::isStatic(size) ? size : 0;
  auto fill = op.getOutputs().front().getDefiningOp<linalg::FillOp>();
  return places >= kLeastPlaces && op->hasOneUse() && fill &&
         !awaited.contains(result) &&
         llvm::none_of(op.getInputs(), [&](Value input) {
           return input.getDefiningOp<ViewOp>() || kept.contains(input) ||
                  transposed.contains(input);
         });
}

static bool isTranspose(linalg::GenericOp op) {
  return op.getNumDpsInputs() == 1 && op.getNumResults() == 1 &&
         isa<RankedTensorType>(op.getInputs().front().getType()) &&
         op.getBody()->getTerminator()->getOperand(0) ==
             op.getBody()->getArgument(0) &&
         llvm::all_of(op.getIndexingMapsArray(),
                      std::mem_fn(&AffineMap::isPermutation));
}

void Chooser::visitTranspose(linalg::GenericOp op) {
  OpOperand &input = *op.getDpsInputOperand(0);
  Value result = op.getResult(0);
  if (auto inner = transposed.find(input.get()); inner != transposed.end()) {
    setMap(
        op, input,
        permuteResults(op.getMatchingIndexingMap(&input), inner->second.order));
    input.set(inner->second.tensor);
  }
  Stored stored = {input.get()};
  for (AffineExpr loop : op.getMatchingIndexingMap(&input).getResults())
    stored.order.push_back(
        *op.getIndexingMapsArray().back().getResultPosition(loop));
  if (op->removeAttr(kStaysAttr)) {
    auto product = stored.tensor.getDefiningOp<linalg::ContractOp>();
    if (product && !stored.order.empty() &&
        isAlone(product, result, stored.order)) {
      permuteResult(product, invertPermutationVector(stored.order));
      setMap(op, input, op.getIndexingMapsArray().back());
      if (stored.tensor.getType() == result.getType())
        result.replaceAllUsesWith(stored.tensor);
      return;
    }
    kept.insert(stored.tensor);
  }
  transposed[result] = stored;

  // A view or a read counts elements in row-major order, so it needs no copy
  // where only 1s have moved. But it needs a whole tensor.
  auto view = stored.tensor.getDefiningOp<ViewOp>();
  Value whole = view && view.getReshape() ? view.getSource() : stored.tensor;
  Operation *producer = whole.getDefiningOp();
  if (!llvm::is_sorted(dropOnes(stored.order, getShape(result))) ||
      (producer && (!isa<linalg::LinalgOp, tensor::InsertSliceOp>(producer) ||
                    isa<linalg::FillOp>(producer))))
    return;
  // An insertion of a whole tensor turns into that, which may be a view.
  bool mayRead = !isa_and_nonnull<tensor::InsertSliceOp>(producer);
  result.replaceUsesWithIf(whole, [&](OpOperand &use) {
    if (auto user = dyn_cast<ViewOp>(use.getOwner()))
      return !user.getReshape();
    return mayRead && isa<ReadOp>(use.getOwner());
  });
}

SmallVector<AffineExpr> Chooser::readKept(linalg::LinalgOp op) {
  SmallVector<AffineExpr> leading;
  for (OpOperand *input : op.getDpsInputOperands()) {
    std::optional<Stored> stored = findKept(input->get());
    if (!stored)
      continue;
    AffineMap map =
        permuteResults(op.getMatchingIndexingMap(input), stored->order);
    setMap(op, *input, map);
    input->set(stored->tensor);
    SmallVector<AffineExpr> loops;
    for (auto [index, size] :
         llvm::zip_equal(map.getResults(), getShape(stored->tensor)))
      if (size != 1 && isa<AffineDimExpr>(index))
        loops.push_back(index);
    if (loops.size() > leading.size())
      leading = std::move(loops);
  }
  return leading;
}

void Chooser::visitGeneric(linalg::GenericOp op) {
  if (op.getNumResults() != 1 || !op.hasPureTensorSemantics())
    return;
  if (isTranspose(op))
    return visitTranspose(op);
  SmallVector<AffineExpr> leading = readKept(op);
  OpOperand &init = *op.getDpsInitOperand(0);
  auto fill = init.get().getDefiningOp<linalg::FillOp>();
  if (leading.size() < 2 ||
      !(fill ? fill.output() : init.get()).getDefiningOp<tensor::EmptyOp>())
    return;

  // The dimensions that the leading input has change places among themselves.
  Value result = op.getResult(0);
  AffineMap map = op.getMatchingIndexingMap(&init);
  Order shared, order = getPlainOrder(result);
  for (AffineExpr loop : leading)
    if (std::optional<unsigned> dim = map.getResultPosition(loop);
        dim && !llvm::is_contained(shared, *dim))
      shared.push_back(*dim);
  Order places = shared;
  llvm::sort(places);
  for (auto [place, dim] : llvm::zip_equal(places, shared))
    order[place] = dim;
  reorder(result, order, [&] {
    permuteResult(op, order);
    // A window moves up only through maps whose loops are their dimensions.
    if (IRRewriter rewriter(op); map.isIdentity())
      (void)linalg::interchangeGenericOp(rewriter, op,
                                         llvm::to_vector_of<unsigned>(order));
    b.setInsertionPointAfter(op);
    return result;
  });
}

void Chooser::visitExtract(tensor::ExtractSliceOp op) {
  std::optional<Stored> source = findKept(op.getSource());
  if (!source || op.getSourceType().getRank() != op.getType().getRank())
    return;
  const Order &order = source->order;
  reorder(op, order, [&] {
    return tensor::ExtractSliceOp::create(
        b, source->tensor, applyPermutation(op.getMixedOffsets(), order),
        applyPermutation(op.getMixedSizes(), order),
        applyPermutation(op.getMixedStrides(), order));
  });
}

void Chooser::visitInsert(tensor::InsertSliceOp op) {
  Value first = findKept(op.getDest()) ? op.getDest() : op.getSource();
  std::optional<Stored> leader = findKept(first);
  if (!leader || op.getSourceType().getRank() != op.getType().getRank())
    return;
  // Where a part has its 1s says nothing of the whole.
  Order order = leader->order;
  if (llvm::is_sorted(dropOnes(order, getShape(first))))
    llvm::sort(order);
  reorder(op, order, [&] {
    Value part = store(op.getSource(), order);
    return tensor::InsertSliceOp::create(
        b, part, store(op.getDest(), order),
        applyPermutation(op.getMixedOffsets(), order),
        applyPermutation(op.getMixedSizes(), order),
        applyPermutation(op.getMixedStrides(), order));
  });
}

/// The order of a reshape's result that needs no element to move, if each run
/// of dimensions that it splits or merges lies together in `order`.
static std::optional<Order> reshapeOrder(ArrayRef<Monomial> from,
                                         ArrayRef<Monomial> to,
                                         ArrayRef<int64_t> order) {
  Order stored = llvm::filter_to_vector(
      order, [&](int64_t dim) { return from[dim] != 1; });
  Order sources = stored, targets, result;
  llvm::sort(sources);
  for (auto [dim, size] : llvm::enumerate(to))
    (size == 1 ? result : targets).push_back(static_cast<int64_t>(dim));
  SmallVector<Order> madeOf(from.size());
  ArrayRef<int64_t> source = sources, target = targets;
  while (!source.empty() && !target.empty()) {
    Order &made = madeOf[source.front()] = {target.front()};
    const int64_t *place = llvm::find(stored, source.front());
    Monomial have = from[source.consume_front()],
             need = to[target.consume_front()];
    while (have != need) {
      bool grows = have < need;
      if ((grows ? source : target).empty())
        return std::nullopt;
      int64_t dim = (grows ? source : target).consume_front();
      place += grows;
      if (grows && (place == stored.end() || *place != dim))
        return std::nullopt;
      Monomial &smaller = grows ? have : need;
      smaller = smaller * (grows ? from : to)[dim];
      if (!grows)
        made.push_back(dim);
    }
  }
  if (!source.empty() || !target.empty())
    return std::nullopt;
  for (int64_t dim : stored)
    llvm::append_range(result, madeOf[dim]);
  return result;
}

SmallVector<Monomial> Chooser::getMonomials(Value tensor) {
  return llvm::map_to_vector(getSizes(b, tensor), [&](Size size) {
    return table.getUnlessEmpty(size, b);
  });
}

void Chooser::visitReshape(ViewOp op) {
  std::optional<Stored> source = findKept(op.getSource());
  if (!op.getReshape() || !source)
    return;
  auto from = getMonomials(op.getSource()), to = getMonomials(op);
  if (llvm::is_contained(from, 0))
    return;
  std::optional<Order> order = reshapeOrder(from, to, source->order);
  // A lone `?` on each side is the same size, once all others are matched.
  if (auto isOpen = std::not_fn(&Monomial::isStatic);
      !order && llvm::count_if(from, isOpen) == 1 &&
      llvm::count_if(to, isOpen) == 1) {
    *llvm::find_if(to, isOpen) = *llvm::find_if(from, isOpen);
    order = reshapeOrder(from, to, source->order);
  }
  auto inner = source->tensor.getDefiningOp<ViewOp>();
  if (!order || (inner && !inner.getReshape()))
    return;
  reorder(op, *order, [&] {
    return Layout::reshaped(getViewBase(source->tensor),
                            applyPermutation(getSizes(b, op), *order))
        .materialize(b);
  });
}

void Chooser::run() {
  // No order is wrong in a call that must fail.
  (void)table.learn(body);
  for (Operation &op : llvm::reverse(body)) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (isa<linalg::ContractOp>(op) ||
        (generic && isTranspose(generic) &&
         !llvm::all_equal(generic.getIndexingMapsArray())) ||
        llvm::any_of(op.getResults(),
                     [&](Value result) { return awaited.contains(result); }))
      awaited.insert_range(op.getOperands());
  }
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body))) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case([&](linalg::GenericOp op) { visitGeneric(op); })
        .Case([&](linalg::ContractOp op) { readKept(op); })
        .Case([&](tensor::ExtractSliceOp op) { visitExtract(op); })
        .Case([&](tensor::InsertSliceOp op) { visitInsert(op); })
        .Case([&](ViewOp op) { visitReshape(op); });
  }
  table.requireBounds(b);
}

namespace {
struct ChooseLayoutsPass
    : scull::impl::ScullChooseLayoutsPassBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (needsPlanning(function) &&
        llvm::any_of(function.front(),
                     [](Operation &op) { return op.hasAttr(kStaysAttr); }))
      Chooser(function).run();
  }
};
} // namespace
