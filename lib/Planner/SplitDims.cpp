//===- SplitDims.cpp - Split dimensions until reshapes change nothing -----===//
//
// Dimensions that some loop runs along together form a class. A class is split
// at its cuts: the sizes of the runs of elements that a reshape makes a
// dimension of. Each cut divides the next. Sizes and cuts are monomials, so a
// `?` splits like a number.
//
//===----------------------------------------------------------------------===//

#include "scull/Planner/Passes.h"

#include "NormalForm.h"
#include "Redo.h"
#include "Reshapes.h"
#include "SizeTable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/SetOperations.h"

#include <set>

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLSPLITDIMSPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Cuts = std::set<Monomial>;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static bool isChain(const Cuts &cuts) {
  return std::ranges::adjacent_find(cuts,
                                    [](const Monomial &a, const Monomial &b) {
                                      return !b.divide(a);
                                    }) == cuts.end();
}

/// The finest chain whose cuts each lie between two of `cuts`, or on one. Rows
/// of 4 and of 6 first end together after 12 elements.
static Cuts findCommonCuts(const Cuts &cuts) {
  Cuts common;
  Monomial multiple;
  for (auto next = cuts.begin(); next != cuts.end();) {
    multiple = multiple.lcm(*next++);
    if (std::all_of(next, cuts.end(),
                    [&](const Monomial &cut) { return cut.divide(multiple); }))
      common.insert(multiple);
  }
  return common;
}

static bool isStaticReshape(ViewOp view) {
  return view.getReshape() && view.getType().hasStaticShape() &&
         view.getSource().getType().hasStaticShape();
}

static bool isWorthSplitting(ViewOp view) {
  return view.getReshape() &&
         (!isStaticReshape(view) || view.getType().getNumElements() > 1);
}

namespace {
/// Finds the cuts of every dimension.
class Cutter {
public:
  Cutter(ImplicitLocOpBuilder &builder, Block &body, SizeTable &table);

  /// The sizes that dimension `dim` of `tensor` is split into, outermost first.
  SmallVector<Size> split(Value tensor, size_t dim);

private:
  struct Dim {
    Size stated;
    Monomial size;
  };

  /// The position of a dimension in `dims`.
  unsigned find(Value tensor, size_t dim);
  unsigned getClass(Value tensor, size_t dim) {
    return classes.findLeader(find(tensor, dim));
  }
  void joinLoops(linalg::GenericOp op);
  /// Whether both sides are known to have the same product of sizes.
  bool isUnderstood(ViewOp reshape);
  /// Calls `visit` with the class, size and stride of each dimension of both
  /// sides.
  void forEachDim(
      ViewOp reshape,
      function_ref<void(unsigned, const Monomial &, const Monomial &)> visit);
  /// The cuts of both sides, counted in elements of the whole tensor.
  Cuts getCuts(ViewOp reshape);
  /// Returns whether any of `all` is new.
  bool shareCuts(ViewOp reshape, const Cuts &all);
  /// Returns those of `reshapes` that then change nothing. With `inPart`, the
  /// others share the cuts that they can.
  DenseSet<ViewOp> spreadCuts(SmallVector<ViewOp> reshapes, bool inPart);

  ImplicitLocOpBuilder &b;
  SizeTable &table;
  DenseMap<Value, unsigned> firstDimOf;
  std::vector<Dim> dims;
  llvm::IntEqClasses classes;
  DenseMap<unsigned, Cuts> cuts;
  /// The classes that have no one size, and so stay as they are.
  DenseSet<unsigned> unknown;
};

/// Rebuilds a function's tensors with their dimensions split.
class Splitter {
public:
  Splitter(Block &body, SizeTable &table)
      : body(body), table(table),
        b(body.getParentOp()->getLoc(), body.getTerminator()),
        cutter(b, body, table) {}
  void run();

private:
  SmallVector<Size> getSplitSizes(Value tensor);
  /// The split form of `tensor`.
  Value get(Value tensor);
  Value getBase(Value tensor) {
    return getViewBase(values.lookupOrDefault(tensor));
  }
  /// The one value that stands for all that equal `size`, if there is one.
  Size rebuild(Size size, const Monomial &known);
  Value splitReshape(ViewOp view);
  Value splitView(ViewOp view);
  Value splitGeneric(linalg::GenericOp op);
  /// Such an op takes inputs of any shape.
  void moveLineOp(Operation *op) {
    op->moveBefore(body.getTerminator());
    for (OpOperand &input : getLineInputs(op))
      input.set(getBase(input.get()));
  }

  Block &body;
  SizeTable &table;
  ImplicitLocOpBuilder b;
  Cutter cutter;
  IRMapping values;
};
} // namespace

unsigned Cutter::find(Value tensor, size_t dim) {
  auto [entry, isNew] = firstDimOf.try_emplace(tensor, dims.size());
  if (isNew) {
    for (Size size : getSizes(b, tensor))
      dims.push_back({size, table.getUnlessEmpty(size, b)});
    classes.grow(dims.size());
  }
  return entry->second + dim;
}

void Cutter::joinLoops(linalg::GenericOp op) {
  SmallVector<std::optional<unsigned>> loops(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = op.isDpsInit(&operand) ? op.getResult(0) : operand.get();
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      unsigned own = getClass(tensor, dim);
      if (auto loop = dyn_cast<AffineDimExpr>(index)) {
        std::optional<unsigned> &joined = loops[loop.getPosition()];
        joined = classes.join(joined.value_or(own), own);
      }
    }
  }
}

bool Cutter::isUnderstood(ViewOp reshape) {
  auto count = [&](Value tensor) {
    Monomial elements;
    for (size_t dim : llvm::seq(getShape(tensor).size())) {
      unsigned index = find(tensor, dim);
      const Monomial &size = dims[index].size;
      elements = elements * (table.isExact(size) ? size : 0);
    }
    return elements;
  };
  Monomial elements = count(reshape);
  return elements == count(reshape.getSource()) && table.isExact(elements) &&
         SizeTable::isBuildable(elements);
}

void Cutter::forEachDim(
    ViewOp reshape,
    function_ref<void(unsigned, const Monomial &, const Monomial &)> visit) {
  for (Value tensor : {Value(reshape.getSource()), Value(reshape)}) {
    Monomial stride;
    for (size_t dim : llvm::reverse(llvm::seq(getShape(tensor).size()))) {
      Monomial size = dims[find(tensor, dim)].size;
      visit(getClass(tensor, dim), size, stride);
      stride = stride * size;
    }
  }
}

Cuts Cutter::getCuts(ViewOp reshape) {
  Cuts all;
  forEachDim(reshape,
             [&](unsigned group, const Monomial &size, const Monomial &stride) {
               all.insert(stride * size);
               for (const Monomial &cut : cuts[group])
                 all.insert(stride * cut);
             });
  return all;
}

bool Cutter::shareCuts(ViewOp reshape, const Cuts &all) {
  bool changed = false;
  forEachDim(reshape,
             [&](unsigned group, const Monomial &size, const Monomial &stride) {
               if (unknown.contains(group))
                 return;
               Cuts wanted = cuts[group];
               for (const Monomial &cut : all)
                 if (stride < cut && cut < stride * size)
                   wanted.insert(*cut.divide(stride));
               if (wanted == cuts[group] || !isChain(wanted))
                 return;
               cuts[group] = std::move(wanted);
               changed = true;
             });
  return changed;
}

DenseSet<ViewOp> Cutter::spreadCuts(SmallVector<ViewOp> reshapes, bool inPart) {
  bool changed = true;
  for (int round = 0; changed && round < kMaxSplitRounds; ++round) {
    changed = false;
    for (ViewOp reshape : reshapes)
      if (Cuts all = getCuts(reshape); inPart || isChain(all))
        changed |= shareCuts(reshape, findCommonCuts(all));
    std::reverse(reshapes.begin(), reshapes.end());
  }
  llvm::erase_if(reshapes,
                 [&](ViewOp reshape) { return !isChain(getCuts(reshape)); });
  return {llvm::from_range, reshapes};
}

Cutter::Cutter(ImplicitLocOpBuilder &builder, Block &body, SizeTable &table)
    : b(builder), table(table) {
  for (auto op : body.getOps<linalg::GenericOp>())
    joinLoops(op);
  for (auto view : body.getOps<ViewOp>())
    for (Value tensor : {Value(view.getSource()), Value(view)})
      find(tensor, 0);
  // A known size of 0 or 1 takes forms that only normalising gives.
  for (auto [index, dim] : llvm::enumerate(dims))
    if (unsigned group = classes.findLeader(index);
        dim.size != dims[group].size || !SizeTable::isBuildable(dim.size) ||
        (!dim.stated.isStatic() && dim.size < 2))
      unknown.insert(group);
  auto reshapes =
      llvm::filter_to_vector(body.getOps<ViewOp>(), [&](ViewOp view) {
        return isWorthSplitting(view) && isUnderstood(view);
      });
  DenseSet<ViewOp> resolved = spreadCuts(reshapes, /*inPart=*/false);
  // A reshape that stays a view must not turn others into views.
  if (auto before = cuts;
      resolved.size() < reshapes.size() &&
      !llvm::set_is_subset(resolved, spreadCuts(reshapes, /*inPart=*/true)))
    cuts = std::move(before);
}

SmallVector<Size> Cutter::split(Value tensor, size_t dim) {
  unsigned group = getClass(tensor, dim);
  auto [stated, size] = dims[find(tensor, dim)];
  if (unknown.contains(group))
    return {stated};
  SmallVector<Size> parts;
  for (const Monomial &cut : llvm::reverse(cuts[group]))
    parts.push_back(table.build(b, *std::exchange(size, cut).divide(cut)));
  parts.push_back(table.build(b, size));
  return parts;
}

SmallVector<Size> Splitter::getSplitSizes(Value tensor) {
  SmallVector<Size> sizes;
  for (size_t dim : llvm::seq(getShape(tensor).size()))
    llvm::append_range(sizes, cutter.split(tensor, dim));
  return sizes;
}

Size Splitter::rebuild(Size size, const Monomial &known) {
  return SizeTable::isBuildable(known) ? table.build(b, known) : size;
}

Value Splitter::get(Value tensor) {
  if (values.contains(tensor))
    return values.lookup(tensor);
  SmallVector<Size> sizes = getSplitSizes(tensor);
  auto hasType = [](Size size, int64_t stated) {
    return size.getStaticOr(ShapedType::kDynamic) == stated;
  };
  Value split = tensor;
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    split = tensor::EmptyOp::create(b, toFoldResults(b, sizes),
                                    getElementTypeOrSelf(tensor));
  else if (!llvm::equal(sizes, getShape(tensor), hasType))
    split = Layout::reshaped(tensor, sizes).materialize(b);
  values.map(tensor, split);
  return split;
}

/// Gives a map if the two sides now differ only in their 1s.
Value Splitter::splitReshape(ViewOp view) {
  SmallVector<Size> from = getSplitSizes(view.getSource()),
                    to = getSplitSizes(view);
  auto dims = findDimsBesidesOnes(from), loops = findDimsBesidesOnes(to);
  if (!llvm::equal(dims, loops, [&](size_t dim, size_t loop) {
        return from[dim].isSameAs(to[loop]);
      }))
    return Layout::reshaped(getBase(view.getSource()), to).materialize(b);
  SmallVector<AffineExpr> indices(from.size(), b.getAffineConstantExpr(0));
  for (auto [dim, loop] : llvm::zip_equal(dims, loops))
    indices[dim] = b.getAffineDimExpr(loop);
  return buildTensor(b,
                     {{get(view.getSource()),
                       AffineMap::get(to.size(), 0, indices, b.getContext())}},
                     b.getMultiDimIdentityMap(to.size()), to,
                     getElementTypeOrSelf(view), Combiner::assign,
                     firstElement);
}

Value Splitter::splitView(ViewOp view) {
  if (isWorthSplitting(view))
    return splitReshape(view);
  auto rename = [&](Size size) {
    return rebuild(size, table.getUnlessEmpty(size, b));
  };
  Layout old = Layout::of(b, view);
  Layout layout = {getBase(old.base), rename(old.offset)};
  layout.isReshape = old.isReshape;
  for (auto [dim, stride] : llvm::enumerate(old.strides)) {
    SmallVector<Size> parts = cutter.split(view, dim);
    llvm::append_range(layout.sizes, parts);
    for (Size inner : getDenseStrides(parts))
      layout.strides.push_back(rename(stride * inner));
  }
  return layout.materialize(b);
}

Value Splitter::splitGeneric(linalg::GenericOp op) {
  // The parts of each loop, and the number of its first one.
  SmallVector<SmallVector<Size>> parts(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        parts[loop.getPosition()] = cutter.split(
            op.isDpsInit(&operand) ? op.getResult(0) : operand.get(), dim);
  SmallVector<unsigned> first = {0};
  for (ArrayRef<Size> own : parts)
    first.push_back(first.back() + own.size());
  auto splitMap = [&](AffineMap map) {
    SmallVector<AffineExpr> indices;
    for (AffineExpr index : map.getResults()) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        indices.push_back(index);
      for (unsigned part = 0; loop && part < parts[loop.getPosition()].size();
           ++part)
        indices.push_back(b.getAffineDimExpr(first[loop.getPosition()] + part));
    }
    return AffineMap::get(first.back(), 0, indices, b.getContext());
  };

  SmallVector<Indexed> inputs;
  for (OpOperand *input : op.getDpsInputOperands())
    inputs.push_back(
        {get(input->get()), splitMap(op.getMatchingIndexingMap(input))});
  IRMapping scalars;
  visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
    if (Value size = use->get(); size.getType().isIndex())
      scalars.map(size, rebuild({b, size}, table.get(size)).toValue(b));
  });
  Value result = redoOp(
      b, op, inputs, splitMap(op.getIndexingMapsArray().back()),
      getSplitSizes(op.getResult(0)),
      [&](ImplicitLocOpBuilder &body, uint64_t loop) {
        Size joined = 0;
        for (auto [part, size] : llvm::enumerate(parts[loop])) {
          Size index(
              body,
              linalg::IndexOp::create(body, first[loop] + part).getResult());
          joined =
              (part ? joined * Size(body, size.toFoldResult(body)) : 0) + index;
        }
        return joined.toValue(body);
      });
  for (Operation &inner :
       *result.getDefiningOp<linalg::GenericOp>().getBody()) {
    for (OpOperand &operand : inner.getOpOperands())
      operand.set(scalars.lookupOrDefault(operand.get()));
    if (auto read = dyn_cast<ReadOp>(inner))
      read.getSourceMutable().assign(getBase(read.getSource()));
  }
  return result;
}

void Splitter::run() {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(body.without_terminator()))) {
    b.setLoc(op->getLoc());
    if (auto view = dyn_cast<ViewOp>(op))
      values.map(view.getResult(), splitView(view));
    else if (auto generic = dyn_cast<linalg::GenericOp>(op))
      values.map(generic.getResult(0), splitGeneric(generic));
    else if (isa<rt::CheckOp>(op))
      IRRewriter(b).replaceOp(op, b.clone(*op, values));
    else if (isLineOp(op))
      moveLineOp(op);
  }
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    result.set(Layout::reshaped(getBase(getViewBase(result.get())),
                                getSizes(b, result.get()))
                   .materialize(b));
  table.requireBounds(b);
  eraseDeadOps(body);
}

namespace {
struct SplitDimsPass : scull::impl::ScullSplitDimsPassBase<SplitDimsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!needsPlanning(function) ||
        llvm::none_of(function.getOps<ViewOp>(), isWorthSplitting))
      return;
    if (failed(checkNormalForm(function.front())))
      return signalPassFailure();
    // Sizes that contradict each other are left for the call to report.
    if (SizeTable table; succeeded(table.learn(function.front())))
      Splitter(function.front(), table).run();
    sinkReshapes(function.front());
  }
};
} // namespace
