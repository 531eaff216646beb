//===- Halos.cpp - Several steps of a stencil in one sweep ----------------===//
//
// A step needs the results of the one before it a little beyond its own slice.
// Each slice computes that margin, its halo, for itself. So the slices stay
// independent, and the steps meet in scratch memory.
//
//===----------------------------------------------------------------------===//

#include "Halos.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Plan/IR/Contraction.h"
#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Dialect/Plan/IR/Schedule.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Indices = SmallVector<int64_t>;

namespace {
/// A sweep that runs on each slice of the last one, moved by `shift` in its own
/// domain and grown by `halo`.
struct Step {
  SweepOp sweep;
  Indices shift, halo;
};

class Chain {
public:
  Chain(SweepOp last, const CostModel &costs)
      : last(last), costs(costs), b(last.getLoc(), last.getContext()),
        steps(
            {{last, Indices(last.getRank(), 0), Indices(last.getRank(), 0)}}) {}

  void grow();
  SmallVector<SweepOp> build();

private:
  const Step *findStep(Operation *op) const;
  std::optional<Step> measure(SweepOp producer) const;
  std::optional<Indices> chooseSlice() const;
  /// What `step` needs of one of its inputs.
  Value takePart(const Step &step, const SweepOperand &input);
  void buildStep(const Step &step);

  SweepOp last;
  const CostModel &costs;
  ImplicitLocOpBuilder b;
  /// From the last to the first.
  SmallVector<Step> steps;
  Indices slice;
  SmallVector<Size> offsets, extents;
  /// For each result of a step, the part that a slice has computed.
  IRMapping scratch;
};
} // namespace

static bool hasPlainDomain(SweepOp sweep) {
  return !sweep.getCondition() && sweep.getRank() > 0 &&
         llvm::all_of(sweep.getStaticDomain(),
                      [](int64_t size) { return size > 0; }) &&
         llvm::none_of(sweep.getOps<linalg::GenericOp>(), isContraction);
}

static bool hasAllDims(SweepOp sweep, const SweepOperand &operand) {
  return llvm::equal(operand.dims, llvm::seq(sweep.getRank()));
}

/// A masked read is fast only where its phase can be cut into pieces.
static bool isPlainMap(SweepOp sweep) {
  auto phases = sweep.getOps<linalg::GenericOp>();
  return hasPlainDomain(sweep) && llvm::hasSingleElement(phases) &&
         (*phases.begin()).getOps<ReadOp>().empty() &&
         !llvm::is_contained(sweep.getSlice(), SweepOp::kWhole) &&
         llvm::all_of(llvm::drop_begin(sweep.getSweepOperands(),
                                       sweep.getInputs().size()),
                      [&](const SweepOperand &output) {
                        return hasAllDims(sweep, output) &&
                               !output.isReduction();
                      });
}

/// Where `window` starts in the tensor that it shows, if it is a box of that.
static std::optional<Indices> findCorner(Value window) {
  ArrayRef<int64_t> sizes = cast<ShapedType>(window.getType()).getShape();
  auto view = window.getDefiningOp<ViewOp>();
  if (!view)
    return Indices(sizes.size(), 0);
  ArrayRef<int64_t> shape = view.getSource().getType().getShape();
  Indices strides = computeStrides(shape);
  if (view->getNumOperands() > 1 ||
      view.getStaticStrides() != ArrayRef(strides))
    return std::nullopt;
  Indices corner = delinearize(view.getStaticOffset().front(), strides);
  for (auto [start, size, bound] : llvm::zip_equal(corner, sizes, shape))
    if (start + size > bound)
      return std::nullopt;
  return corner;
}

const Step *Chain::findStep(Operation *op) const {
  const Step *found = llvm::find_if(
      steps, [&](Step step) { return step.sweep.getOperation() == op; });
  return found == steps.end() ? nullptr : found;
}

std::optional<Step> Chain::measure(SweepOp producer) const {
  int64_t rank = std::ssize(steps.front().halo);
  if (producer.getRank() != rank || !isPlainMap(producer) ||
      producer->hasAttr(kScheduleAttr))
    return std::nullopt;
  SmallVector<OpOperand *> reads;
  for (OpOperand &use : producer->getUses()) {
    if (isa<ViewOp>(use.getOwner()))
      llvm::append_range(reads,
                         llvm::make_pointer_range(use.getOwner()->getUses()));
    else
      reads.push_back(&use);
  }
  // The grouping has had its reasons to leave any other apart.
  if (llvm::none_of(producer->getUsers(), llvm::IsaPred<ViewOp>))
    return std::nullopt;
  Indices low(rank, INT64_MAX), high(rank, 0);
  for (OpOperand *read : reads) {
    const Step *reader = findStep(read->getOwner());
    if (!reader)
      return std::nullopt;
    SweepOp sweep = reader->sweep;
    std::optional<Indices> corner = findCorner(read->get());
    if (!corner || sweep.isDpsInit(read) ||
        !hasAllDims(sweep, sweep.getSweepOperands()[read->getOperandNumber()]))
      return std::nullopt;
    for (int64_t dim : llvm::seq(rank)) {
      int64_t start = reader->shift[dim] + (*corner)[dim];
      low[dim] = std::min(low[dim], start);
      high[dim] = std::max(high[dim], start + reader->halo[dim]);
    }
  }
  for (auto [end, start] : llvm::zip_equal(high, low))
    end -= start;
  return Step{producer, low, high};
}

std::optional<Indices> Chain::chooseSlice() const {
  SweepOp sweep = last;
  ArrayRef<int64_t> domain = sweep.getStaticDomain();
  Indices halo(domain.size(), 0);
  int64_t bytes = 0, widest = 1;
  for (Step step : llvm::drop_begin(steps)) {
    for (auto [most, own] : llvm::zip_equal(halo, step.halo))
      most = std::max(most, own);
    for (Type type : step.sweep.getResultTypes()) {
      bytes += getElementBytes(type);
      widest = std::max(widest, getElementBytes(type));
    }
  }
  for (auto own : sweep.getOps<tensor::EmptyOp>())
    if (own.getType().getRank() == sweep.getRank())
      bytes += getElementBytes(own.getType());
  for (int64_t ratio : kSlicesOverHalos) {
    Indices chosen(sweep.getSlice());
    Slices slices = {.hasHalos = true};
    int64_t elements = 1, run = widest;
    for (size_t dim : llvm::reverse(llvm::seq(domain.size()))) {
      if (domain[dim] < kSlicesOverHalos.back() * halo[dim])
        return std::nullopt;
      int64_t extent = domain[dim];
      if (!sweep.isWhole(dim)) {
        int64_t least =
            llvm::divideCeilSigned(costs.getBudget().minRunBytes, run);
        chosen[dim] = extent =
            std::min(extent, std::max({chosen[dim], ratio * halo[dim], least}));
      }
      run = multiplySizes(run, extent);
      slices.count = multiplySizes(slices.count, domain[dim] / extent);
      elements = multiplySizes(elements, extent + halo[dim]);
    }
    slices.largestBytes = run;
    slices.heldBytes = multiplySizes(elements, bytes);
    if (!llvm::errorToBool(costs.checkSlices(slices)))
      return chosen;
  }
  return std::nullopt;
}

void Chain::grow() {
  // The latest first, so that all its readers have had their turn.
  SetVector<Operation *> waiting;
  auto addProducers = [&](SweepOp reader) {
    for (Value input : reader.getInputs())
      if (auto producer = getViewBase(input).getDefiningOp<SweepOp>())
        waiting.insert(producer);
  };
  addProducers(last);
  while (!waiting.empty() && steps.size() < kMaxSteps) {
    Operation *next =
        *llvm::max_element(waiting, [](Operation *a, Operation *b) {
          return a->isBeforeInBlock(b);
        });
    waiting.remove(next);
    std::optional<Step> step = measure(cast<SweepOp>(next));
    if (!step)
      continue;
    steps.push_back(*step);
    if (std::optional<Indices> chosen = chooseSlice()) {
      slice = *chosen;
      addProducers(step->sweep);
    } else {
      steps.pop_back();
    }
  }
}

Value Chain::takePart(const Step &step, const SweepOperand &input) {
  Value base = getViewBase(input.value), source = input.value;
  const Step *producer = findStep(base.getDefiningOp());
  SmallVector<OpFoldResult> starts, sizes;
  for (int64_t dim : input.dims) {
    Size start = producer ? (*findCorner(source))[dim] - producer->shift[dim]
                          : offsets[dim];
    starts.push_back((start + step.shift[dim]).toFoldResult(b));
    // As values, since a cut dimension is a `?` in the phase's types.
    sizes.push_back((extents[dim] + step.halo[dim]).toValue(b));
  }
  if (sizes.empty())
    return source;
  return tensor::ExtractSliceOp::create(
      b, producer ? scratch.lookup(base) : source, starts, sizes,
      SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1)));
}

void Chain::buildStep(const Step &step) {
  SweepOp sweep = step.sweep;
  auto getExtent = [&](size_t dim) {
    return (extents[dim] + step.halo[dim]).toValue(b);
  };
  IRMapping values;
  for (auto [argument, operand] : llvm::zip_equal(
           sweep.getBody()->getArguments(), sweep.getSweepOperands()))
    values.map(argument,
               argument.getArgNumber() < sweep.getInputs().size()
                   ? takePart(step, operand)
                   : tensor::EmptyOp::create(
                         b, argument.getType(),
                         llvm::map_to_vector(operand.dims, getExtent)));
  for (Operation &op : sweep.getBody()->without_terminator()) {
    if (auto size = dyn_cast<SliceSizeOp>(op))
      values.map(size.getResult(), getExtent(size.getDim()));
    else if (auto offset = dyn_cast<SliceOffsetOp>(op))
      values.map(
          offset.getResult(),
          (offsets[offset.getDim()] + step.shift[offset.getDim()]).toValue(b));
    else
      // Its loops are not those of the domain.
      b.clone(op, values)->removeAttr(kPhaseDimsAttr);
  }
  for (auto [result, yielded] : llvm::zip_equal(
           sweep.getResults(), sweep.getBody()->back().getOperands()))
    scratch.map(result, values.lookup(yielded));
}

SmallVector<SweepOp> Chain::build() {
  if (steps.size() == 1)
    return {};
  Block *body = last.getBody();
  b.setInsertionPointToStart(body);
  last.setSlice(slice);
  for (auto [dim, size] : llvm::enumerate(last.getStaticDomain())) {
    bool isWhole = last.isWhole(dim);
    offsets.push_back(
        isWhole ? 0 : Size(b, SliceOffsetOp::create(b, dim).getResult()));
    extents.push_back(
        isWhole ? size : Size(b, SliceSizeOp::create(b, dim).getResult()));
  }
  SmallVector<SweepOp> absorbed;
  SmallVector<Location> places;
  for (const Step &step : llvm::reverse(llvm::drop_begin(steps))) {
    buildStep(step);
    places.push_back(absorbed.emplace_back(step.sweep).getLoc());
  }
  places.push_back(last.getLoc());
  last->setLoc(b.getFusedLoc(places));

  SmallVector<SweepOperand> operands = last.getSweepOperands();
  auto dims = llvm::to_vector(last.getOperandDims());
  for (size_t input : llvm::reverse(llvm::seq(last.getInputs().size()))) {
    if (!scratch.contains(getViewBase(operands[input].value)))
      continue;
    body->getArgument(input).replaceAllUsesWith(
        takePart(steps.front(), operands[input]));
    body->eraseArgument(input);
    last.getInputsMutable().erase(input);
    dims.erase(dims.begin() + input);
  }
  last.setOperandDimsAttr(b.getArrayAttr(dims));
  return absorbed;
}

SmallVector<SweepOp> plan::absorbWithHalos(SweepOp sweep,
                                           const CostModel &costs) {
  if (!costs.keepsHalos() || !hasPlainDomain(sweep))
    return {};
  Chain chain(sweep, costs);
  chain.grow();
  return chain.build();
}
