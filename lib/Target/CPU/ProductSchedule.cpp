//===- ProductSchedule.cpp - How a contraction meets registers ------------===//

#include "ProductSchedule.h"

#include "Requests.h"
#include "Schedule.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Planner/CostModel.h"

#include <numeric>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// Each row whose address is no constant away from the first takes a general
/// register, of which x86 has 15.
constexpr int64_t kMaxRows = 12;
constexpr int64_t kMaxScatteredRows = 8;
/// With one row, so many sums keep up with a core's cache.
constexpr int64_t kMaxVectors = 4;
/// So many taps leave as many of 16 registers for sums.
constexpr int64_t kMaxSharedTaps = 7;
/// So many rows make enough tasks to repay a pass that packs for them all.
constexpr int64_t kLeastPackedRows = 256;
/// Longer tiles save few more loads.
constexpr int64_t kMaxWindowRows = 14;

namespace {
/// What the types of a contraction's operands say of its loops.
class LoopFacts {
public:
  explicit LoopFacts(linalg::GenericOp phase)
      : sizes(phase.getNumLoops(), ShapedType::kDynamic),
        operands(getUsedOperands(phase)) {
    for (OpOperand &operand : phase->getOpOperands())
      for (auto [size, index] :
           llvm::zip_equal(phase.getShape(&operand),
                           phase.getMatchingIndexingMap(&operand).getResults()))
        if (auto loop = dyn_cast<AffineDimExpr>(index);
            loop && ShapedType::isStatic(size))
          sizes[loop.getPosition()] = size;
    bounds = sizes;
    if (auto sweep = dyn_cast<SweepOp>(phase->getParentOp()))
      for (auto [bound, dim] : llvm::zip(bounds, getPhaseDims(phase)))
        bound = sweep.getStaticDomain()[dim];
  }

  /// The most steps that `loops` take, which is huge if that is not known.
  int64_t count(ArrayRef<unsigned> loops) const {
    int64_t count = 1;
    for (unsigned loop : loops)
      count = multiplySizes(
          count, ShapedType::isStatic(bounds[loop]) ? bounds[loop] : INT64_MAX);
    return count;
  }
  bool isStatic(unsigned loop) const {
    return ShapedType::isStatic(sizes[loop]);
  }
  bool walksAsOne(Indexed operand, unsigned outer, unsigned inner) const {
    std::optional<int64_t> stride = getStride(operand, inner);
    return stride && isStatic(inner) &&
           getStride(operand, outer) == *stride * sizes[inner];
  }
  bool allWalkAsOne(unsigned outer, unsigned inner) const {
    return llvm::all_of(operands, [&](Indexed operand) {
      return walksAsOne(operand, outer, inner);
    });
  }
  /// The loops of the result that are longer than 1, in its order.
  SmallVector<unsigned> getResultLoops() const {
    SmallVector<unsigned> loops;
    for (AffineExpr index : operands.back().map.getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && sizes[loop.getPosition()] != 1)
        loops.push_back(loop.getPosition());
    return loops;
  }

private:
  SmallVector<int64_t> sizes, bounds;
  SmallVector<Indexed> operands;
};
} // namespace

static bool has(const Factor &factor, unsigned loop) {
  return factor.getIndexed().map.isFunctionOfDim(loop);
}

/// Whether a tile finds all its rows at constant distances.
static bool areEvenlySpaced(const LoopFacts &facts, Indexed operand,
                            ArrayRef<unsigned> rows) {
  for (auto [outer, inner] : llvm::zip(rows, rows.drop_front(!rows.empty())))
    if (!facts.walksAsOne(operand, outer, inner))
      return false;
  return rows.empty() || getStride(operand, rows.back());
}

static std::optional<SharedWindow> findWindow(const LoopFacts &facts,
                                              const ProductSchedule &schedule) {
  ArrayRef<unsigned> summed = schedule.summedLoops;
  if (!schedule.isDepthwise || summed.empty() || schedule.rowLoops.empty() ||
      facts.count(summed) > kBlockTerms / 2 ||
      !llvm::all_of(summed,
                    [&](unsigned loop) { return facts.isStatic(loop); }))
    return std::nullopt;
  Indexed image = schedule.other.getIndexed();
  SharedWindow window = {
      facts.count(summed.back()), getStride(image, summed.back()).value_or(0),
      getStride(image, schedule.rowLoops.back()).value_or(0)};
  bool overlaps = window.tapStride > 0 && window.rowStride > 0 &&
                  window.rowStride < window.taps * window.tapStride;
  return overlaps && window.taps <= kMaxSharedTaps ? std::optional(window)
                                                   : std::nullopt;
}

/// Whether `view` has far more elements than the memory that it spans, as the
/// windows of an image have.
static bool isUnfolded(Value view) {
  auto type = cast<MemRefType>(view.getType());
  int64_t span = 1;
  for (auto [size, stride] :
       llvm::zip_equal(type.getShape(), type.getStridesAndOffset().first))
    span += (size - 1) * std::abs(stride);
  return type.getNumElements() > kMostGrowth * span;
}

/// Whether each task has all columns and only some of many rows, so that each
/// would copy all of `weight`.
static bool isCopiedByMany(const LoopFacts &facts,
                           const ProductSchedule &schedule, SweepOp sweep,
                           Value weight) {
  auto type = cast<MemRefType>(weight.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  ArrayRef<int64_t> dims =
      getPhaseDims(cast<linalg::GenericOp>(schedule.panel.input->getOwner()));
  auto isCut = [&](unsigned loop) { return !sweep.isWhole(dims[loop]); };
  return !dims.empty() && type.hasStaticShape() &&
         ShapedType::isStatic(offset) && ShapedType::isStaticShape(strides) &&
         !schedule.isDepthwise && llvm::none_of(schedule.columnLoops, isCut) &&
         llvm::any_of(schedule.rowLoops, isCut) &&
         llvm::all_of(schedule.rowLoops,
                      [&](unsigned loop) {
                        return ShapedType::isStatic(
                            sweep.getStaticDomain()[dims[loop]]);
                      }) &&
         facts.count(schedule.rowLoops) >= kLeastPackedRows;
}

/// Whether the schedule of `sweep` lets a task or a slice start within a panel.
static bool cutsPanels(const ProductSchedule &schedule, SweepOp sweep) {
  UserSchedule wanted = UserSchedule::of(sweep).value_or(UserSchedule());
  ArrayRef<int64_t> dims =
      getPhaseDims(cast<linalg::GenericOp>(schedule.panel.input->getOwner()));
  int64_t step = schedule.getWidth();
  for (unsigned loop : llvm::reverse(schedule.columnLoops)) {
    int64_t size = sweep.getStaticDomain()[dims[loop]];
    for (const auto &extents : {wanted.slice, wanted.tile})
      if (extents && (*extents)[dims[loop]] % step != 0 &&
          (*extents)[dims[loop]] < size)
        return true;
    step /= std::gcd(step, std::max<int64_t>(size, 1));
  }
  return false;
}

/// Whether the panel is an input of a sweep that is best packed ahead of it.
static bool isPackable(const LoopFacts &facts,
                       const ProductSchedule &schedule) {
  auto slice = dyn_cast<BlockArgument>(schedule.panel.input->get());
  auto sweep =
      slice ? dyn_cast<SweepOp>(slice.getOwner()->getParentOp()) : nullptr;
  auto isOwn = [&](unsigned loop) { return has(schedule.panel, loop); };
  if (!sweep || slice.getArgNumber() >= sweep.getInputs().size() ||
      runsOnce(sweep) || schedule.columnLoops.empty() ||
      (hasTargetSchedule(sweep) && cutsPanels(schedule, sweep)))
    return false;
  Value weight = sweep.getSweepOperands()[slice.getArgNumber()].value;
  return (isFixed(weight) || isCopiedByMany(facts, schedule, sweep, weight)) &&
         !isUnfolded(weight) && llvm::all_of(schedule.columnLoops, isOwn) &&
         llvm::all_of(schedule.summedLoops, isOwn);
}

/// Whether a block of the panel lies so close together that it fits in the
/// first-level cache where it is, and in whole vectors.
static bool isAsGoodAsCopied(const LoopFacts &facts,
                             const ProductSchedule &schedule) {
  Indexed panel = schedule.panel.getIndexed();
  if (schedule.summedLoops.empty() || !schedule.panel.casts.empty() ||
      !areEvenlySpaced(facts, panel, schedule.summedLoops))
    return false;
  int64_t stride = *getStride(panel, schedule.summedLoops.back());
  return stride % schedule.lanes == 0 &&
         std::abs(stride) <= 2 * schedule.getWidth();
}

ProductSchedule::ProductSchedule(linalg::GenericOp phase,
                                 const Factors &factors, const Hardware &target)
    : panel(factors[1]), other(factors[0]) {
  LoopFacts facts(phase);
  auto packed = phase->getAttrOfType<DenseI64ArrayAttr>(kPanelsAttr);
  SmallVector<unsigned> kept = facts.getResultLoops();
  if (packed)
    llvm::erase(kept, packed[0]);
  if (packed || !kept.empty())
    columnLoops = {packed ? static_cast<unsigned>(packed[0])
                          : kept.pop_back_val()};
  while (!kept.empty() && facts.allWalkAsOne(kept.back(), columnLoops.front()))
    columnLoops.insert(columnLoops.begin(), kept.pop_back_val());

  auto getRank = [&](const Factor &factor) {
    auto isOwn = [&](unsigned loop) { return has(factor, loop); };
    return std::pair(llvm::none_of(columnLoops, isOwn),
                     llvm::count_if(kept, isOwn));
  };
  if (packed ? other.input->getOperandNumber() == packed[1]
             : getRank(other) < getRank(panel))
    std::swap(panel, other);
  isDepthwise = !getRank(other).first;
  for (unsigned loop : kept)
    (has(panel, loop) ? outerLoops : rowLoops).push_back(loop);
  for (unsigned loop : llvm::seq(phase.getNumLoops()))
    if (!phase.getIndexingMapsArray().back().isFunctionOfDim(loop))
      summedLoops.push_back(loop);

  // Three quarters of the registers hold sums, and the rest the factors.
  int64_t sums = target.vectorRegisters * 3 / 4;
  lanes = target.vectorBytes / getElementBytes(phase.getOutputs()[0].getType());
  int64_t allVectors = llvm::divideCeilSigned(facts.count(columnLoops), lanes);
  int64_t allRows = std::max<int64_t>(facts.count(rowLoops), 1);
  int64_t widest =
      std::clamp(sums / allRows, target.vectorRegisters / 8, kMaxVectors);
  window = findWindow(facts, *this);
  if (window)
    widest = target.vectorRegisters / 16;
  // Panels of about one width, so that the last is not much narrower.
  int64_t panels =
      std::max<int64_t>(llvm::divideCeilSigned(allVectors, widest), 1);
  vectors =
      packed ? packed[2] / lanes
             : std::max<int64_t>(llvm::divideCeilSigned(allVectors, panels), 1);

  RegisterRequest request = RegisterRequest::of(phase);
  if (request.vectors && !packed)
    vectors = request.vectors;

  Indexed elements = other.getIndexed();
  bool isAcrossTerms = llvm::none_of(summedLoops, [&](unsigned loop) {
    return getStride(elements, loop) == 1;
  });
  copiesOther = !isDepthwise &&
                (other.casts.empty() ? isAcrossTerms && allVectors > 2 * vectors
                                     : allVectors > vectors);
  bool isEven = areEvenlySpaced(facts, elements, rowLoops) &&
                llvm::all_of(rowLoops, [&](unsigned loop) {
                  return facts.isStatic(loop);
                });
  rows = std::min(sums / vectors, isEven ? kMaxRows : kMaxScatteredRows);
  if (window) {
    int64_t length = std::max<int64_t>(facts.count(rowLoops.back()), 1);
    int64_t most = (target.vectorRegisters - 2) / vectors - window->taps;
    rows = llvm::divideCeilSigned(
        length, llvm::divideCeilSigned(
                    length, std::clamp<int64_t>(most, 1, kMaxWindowRows)));
  }
  if (request.rows)
    rows = request.rows;

  if (packed || isPackable(facts, *this))
    source = Source::Packed;
  else if (!columnLoops.empty() &&
           getStride(panel.getIndexed(), columnLoops.back()) != 1)
    isTransposed = true;
  else if (allRows <= rows || window || isAsGoodAsCopied(facts, *this))
    source = Source::InPlace;
  // With so few rows a copy would take longer than the arithmetic, and the
  // registers have room for a square beside the sums.
  if (isTransposed && !isDepthwise && allRows <= target.vectorRegisters / 4 &&
      (!request.rows || (vectors == 1 && rows >= allRows)) &&
      !summedLoops.empty() &&
      areEvenlySpaced(facts, panel.getIndexed(), summedLoops) &&
      getStride(panel.getIndexed(), summedLoops.back()) == 1) {
    source = Source::InPlace;
    vectors = 1;
    rows = allRows;
  }
  rows = std::min(rows, allRows);
}

void ProductSchedule::markAsPacked(linalg::GenericOp phase) const {
  phase->setAttr(
      kPanelsAttr,
      DenseI64ArrayAttr::get(
          phase.getContext(),
          {columnLoops.back(), panel.input->getOperandNumber(), getWidth()}));
}
