//===- SplitDims.cpp - Split dimensions until reshapes change nothing -----===//
//
// Dimensions that some loop runs along together form a class. A class is split
// at its cuts: the sizes of the runs of elements that a reshape makes a
// dimension of. Each cut divides the next.
//
//===----------------------------------------------------------------------===//

#include "scull/Planner/Passes.h"

#include "NormalForm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"
#include "llvm/ADT/IntEqClasses.h"

#include <set>

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLSPLITDIMSPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Cuts = std::set<int64_t>;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static bool isChain(const Cuts &cuts) {
  return std::adjacent_find(cuts.begin(), cuts.end(), [](int64_t a, int64_t b) {
           return b % a != 0;
         }) == cuts.end();
}

static bool isStaticReshape(ViewOp view) {
  return view.getReshape() && view.getType().hasStaticShape() &&
         view.getSource().getType().hasStaticShape() &&
         view.getType().getNumElements() > 1;
}

namespace {
/// Finds the cuts of every dimension.
class Cutter {
public:
  explicit Cutter(Block &body);

  /// The sizes that dimension `dim` of `tensor` is split into, outermost first.
  SmallVector<Size> split(Value tensor, size_t dim, Size size);

private:
  unsigned getClass(Value tensor, size_t dim);
  void joinLoops(linalg::GenericOp op);
  /// Returns whether any cut is new.
  bool shareCuts(ViewOp reshape);

  DenseMap<Value, unsigned> firstDimOf;
  llvm::IntEqClasses classes;
  unsigned count = 0;
  DenseMap<unsigned, Cuts> cuts;
  /// Classes that have a `?`, and so cannot be split.
  DenseSet<unsigned> unknown;
};

/// Rebuilds a function's tensors with their dimensions split.
class Splitter {
public:
  explicit Splitter(Block &body)
      : body(body), cutter(body),
        b(body.getParentOp()->getLoc(), body.getTerminator()) {}
  void run();

private:
  SmallVector<Size> getSplitSizes(Value tensor);
  /// The split form of `tensor`.
  Value get(Value tensor);
  Value getBase(Value tensor) {
    return getViewBase(values.lookupOrDefault(tensor));
  }
  Value splitView(ViewOp view);
  Value splitGeneric(linalg::GenericOp op);
  /// Such an op takes inputs of any shape.
  void moveLineOp(Operation *op) {
    op->moveBefore(body.getTerminator());
    for (OpOperand &input : getLineInputs(op))
      input.set(getBase(input.get()));
  }

  Block &body;
  Cutter cutter;
  ImplicitLocOpBuilder b;
  IRMapping values;
};
} // namespace

unsigned Cutter::getClass(Value tensor, size_t dim) {
  auto [entry, isNew] = firstDimOf.try_emplace(tensor, count);
  if (isNew)
    classes.grow(count += getShape(tensor).size());
  return classes.findLeader(entry->second + dim);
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

bool Cutter::shareCuts(ViewOp reshape) {
  // Calls `visit` with each dimension's class, size and stride.
  auto forEachDim = [&](function_ref<void(unsigned, int64_t, int64_t)> visit) {
    for (Value tensor : {Value(reshape.getSource()), Value(reshape)}) {
      int64_t stride = 1;
      for (size_t dim : llvm::reverse(llvm::seq(getShape(tensor).size()))) {
        visit(getClass(tensor, dim), getShape(tensor)[dim], stride);
        stride *= getShape(tensor)[dim];
      }
    }
  };
  Cuts all;
  forEachDim([&](unsigned group, int64_t size, int64_t stride) {
    all.insert(stride * size);
    for (int64_t cut : cuts[group])
      all.insert(stride * cut);
  });
  if (!isChain(all))
    return false;
  bool changed = false;
  forEachDim([&](unsigned group, int64_t size, int64_t stride) {
    Cuts wanted = cuts[group];
    for (int64_t cut : all)
      if (cut > stride && cut < stride * size)
        wanted.insert(cut / stride);
    if (wanted == cuts[group] || unknown.contains(group) || !isChain(wanted))
      return;
    cuts[group] = std::move(wanted);
    changed = true;
  });
  return changed;
}

Cutter::Cutter(Block &body) {
  for (auto op : body.getOps<linalg::GenericOp>())
    joinLoops(op);
  for (auto [tensor, first] : firstDimOf)
    for (auto [dim, size] : llvm::enumerate(getShape(tensor)))
      if (ShapedType::isDynamic(size))
        unknown.insert(classes.findLeader(first + dim));
  auto reshapes =
      llvm::filter_to_vector(body.getOps<ViewOp>(), isStaticReshape);
  bool changed = true;
  for (int round = 0; changed && round < kMaxSplitRounds; ++round) {
    changed = false;
    for (ViewOp reshape : reshapes)
      changed |= shareCuts(reshape);
    std::reverse(reshapes.begin(), reshapes.end());
  }
}

SmallVector<Size> Cutter::split(Value tensor, size_t dim, Size size) {
  SmallVector<Size> parts;
  for (int64_t cut : llvm::reverse(cuts[getClass(tensor, dim)]))
    parts.push_back(std::exchange(size, cut) / cut);
  parts.push_back(size);
  return parts;
}

SmallVector<Size> Splitter::getSplitSizes(Value tensor) {
  SmallVector<Size> sizes;
  for (auto [dim, size] : llvm::enumerate(getSizes(b, tensor)))
    llvm::append_range(sizes, cutter.split(tensor, dim, size));
  return sizes;
}

Value Splitter::get(Value tensor) {
  if (values.contains(tensor))
    return values.lookup(tensor);
  SmallVector<Size> sizes = getSplitSizes(tensor);
  Value split = tensor;
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    split = tensor::EmptyOp::create(b, toFoldResults(b, sizes),
                                    getElementTypeOrSelf(tensor));
  else if (sizes.size() != getShape(tensor).size())
    split = Layout::reshaped(tensor, sizes).materialize(b);
  values.map(tensor, split);
  return split;
}

Value Splitter::splitView(ViewOp view) {
  // This is a map if the two sides now differ only in their 1s.
  if (isStaticReshape(view))
    return buildReshape(b, get(view.getSource()), getSplitSizes(view));
  Layout old = Layout::of(b, view);
  Layout layout = {getBase(old.base), old.offset};
  layout.isReshape = old.isReshape;
  for (auto [dim, size, stride] : llvm::enumerate(old.sizes, old.strides)) {
    SmallVector<Size> parts = cutter.split(view, dim, size);
    llvm::append_range(layout.sizes, parts);
    for (Size inner : getDenseStrides(parts))
      layout.strides.push_back(stride * inner);
  }
  return layout.materialize(b);
}

Value Splitter::splitGeneric(linalg::GenericOp op) {
  // The parts of each loop, and the number of its first one.
  SmallVector<SmallVector<Size>> parts(op.getNumLoops());
  SmallVector<Size> loops = getLoopSizes(b, op);
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        parts[loop.getPosition()] = cutter.split(
            op.isDpsInit(&operand) ? op.getResult(0) : operand.get(), dim,
            loops[loop.getPosition()]);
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
  Update update = *matchUpdate(op, 0);
  Value old = op.getRegionOutputArgs().front();
  return buildTensor(
      b, inputs, splitMap(op.getIndexingMapsArray().back()),
      getSplitSizes(op.getResult(0)), old.getType(), update.combiner,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        IRMapping scalars;
        scalars.map(op.getRegionInputArgs(), elements);
        for (Operation &inner : op.getBody()->without_terminator()) {
          if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
            Size joined = 0;
            for (auto [part, size] : llvm::enumerate(parts[index.getDim()]))
              joined = (part ? joined * size : 0) +
                       Size(body, linalg::IndexOp::create(
                                      body, first[index.getDim()] + part)
                                      .getResult());
            scalars.map(index.getResult(), joined.toValue(body));
          } else if (!llvm::is_contained(inner.getOperands(), old)) {
            if (auto read = dyn_cast<ReadOp>(body.clone(inner, scalars)))
              read.getSourceMutable().assign(getBase(read.getSource()));
          }
        }
        return scalars.lookupOrDefault(update.element);
      });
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
  eraseDeadOps(body);
}

namespace {
struct SplitDimsPass : scull::impl::ScullSplitDimsPassBase<SplitDimsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!needsPlanning(function) ||
        llvm::none_of(function.getOps<ViewOp>(), isStaticReshape))
      return;
    if (failed(checkNormalForm(function.front())))
      return signalPassFailure();
    Splitter(function.front()).run();
  }
};
} // namespace
