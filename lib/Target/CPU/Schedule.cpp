//===- Schedule.cpp - How a phase is laid over vector registers -----------===//

#include "Schedule.h"

#include "CacheHints.h"
#include "Requests.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Planner/CostModel.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// In instructions. Such bodies leave registers for several copies of
/// themselves.
constexpr int64_t kTinyBody = 12;
constexpr int64_t kSmallBody = 48;
/// Longer rows take more shuffles to unroll than they waste lanes.
constexpr int64_t kUnrolledRow = 8;
/// A transposed store takes about as long as so many transposed loads.
constexpr int64_t kMostTransposed = 3;
/// As `estimateWork` counts: one large input, and a little arithmetic.
constexpr int64_t kJammedWork = 5;
/// Rows that lie a multiple of this apart share two sets of the first cache.
constexpr int64_t kCollidingBytes = 2048;

std::optional<int64_t> cpu::getStride(Indexed operand, unsigned loop) {
  std::optional<unsigned> dim = operand.map.getResultPosition(
      getAffineDimExpr(loop, operand.map.getContext()));
  if (!dim)
    return 0;
  int64_t stride = cast<MemRefType>(operand.value.getType())
                       .getStridesAndOffset()
                       .first[*dim];
  return ShapedType::isDynamic(stride) ? std::nullopt : std::optional(stride);
}

SmallVector<Indexed> cpu::getUsedOperands(linalg::GenericOp phase) {
  SmallVector<Indexed> operands;
  for (OpOperand &operand : phase->getOpOperands())
    if (phase.isDpsInit(&operand) ||
        phase.payloadUsesValueFromOperand(&operand))
      operands.push_back(
          {operand.get(), phase.getMatchingIndexingMap(&operand)});
  return operands;
}

FailureOr<SmallVector<Update>> cpu::matchPhase(linalg::GenericOp phase) {
  auto isStridedBuffer = [](Type type) {
    return isa<MemRefType>(type) && cast<MemRefType>(type).isStrided();
  };
  if (!llvm::all_of(phase->getOperandTypes(), isStridedBuffer) ||
      !hasPlainIndexing(phase))
    return phase.emitOpError("must index strided buffers by its loops alone");
  for (Operation &op : phase.getBody()->without_terminator())
    if (!isa<arith::ConstantOp, linalg::IndexOp, ReadOp>(op) &&
        !OpTrait::hasElementwiseMappableTraits(&op))
      return op.emitOpError("cannot be vectorised");
  SmallVector<Update> updates;
  for (unsigned output : llvm::seq<unsigned>(phase.getNumDpsInits())) {
    FailureOr<Update> update = matchUpdate(phase, output);
    if (failed(update))
      return phase.emitOpError("must store or accumulate output ") << output;
    updates.push_back(*update);
  }
  return updates;
}

/// The loop that `index` of `phase` has as a term, and so steps by 1 along.
static std::optional<unsigned> findUnitLoop(linalg::GenericOp phase,
                                            Value index) {
  Operation *op = index.getDefiningOp();
  if (auto loop = dyn_cast_if_present<linalg::IndexOp>(op))
    return loop.getDim();
  if (isa_and_nonnull<arith::AddIOp>(op) && op->getParentOp() == phase)
    for (Value term : op->getOperands())
      if (std::optional<unsigned> loop = findUnitLoop(phase, term))
        return loop;
  return std::nullopt;
}

std::optional<unsigned> cpu::findRowOfReads(linalg::GenericOp phase) {
  for (ReadOp read : phase.getOps<ReadOp>())
    if (std::optional<unsigned> loop = findUnitLoop(phase, read.getIndex()))
      return loop;
  return std::nullopt;
}

int64_t cpu::getLaneBytes(linalg::GenericOp phase) {
  int64_t bytes = sizeof(float);
  std::optional<unsigned> row = findRowOfReads(phase);
  for (OpOperand &operand : phase->getOpOperands()) {
    // The index of a whole row stays a scalar.
    Type type = getElementTypeOrSelf(operand.get());
    if (!row || !type.isInteger() || phase.isDpsInit(&operand) ||
        phase.getMatchingIndexingMap(&operand).isFunctionOfDim(*row))
      bytes = std::max(bytes, getElementBytes(type));
  }
  for (Operation &op : *phase.getBody())
    for (Type type : op.getResultTypes())
      if (isa<FloatType>(type) || isa<ReadOp>(op))
        bytes = std::max(bytes, getElementBytes(type));
  return bytes;
}

namespace {
class Scheduler {
public:
  Scheduler(linalg::GenericOp phase, ArrayRef<Size> loops,
            const Hardware &target)
      : phase(phase), loops(loops), target(target),
        operands(getUsedOperands(phase)),
        instructions(estimateArithmetic(phase)) {}

  Schedule run();

private:
  int64_t getBound(unsigned loop) const {
    Builder builder(phase->getContext());
    return getKnownBound(loops[loop].toFoldResult(builder)).value_or(INT64_MAX);
  }
  /// The loops of `operand` that are longer than 1, the innermost first.
  SmallVector<unsigned> getLoopsOf(Indexed operand) const;
  SmallVector<unsigned> findLeadingLoops() const;
  bool variesAlongLanes(Value value) const;
  bool tryAcrossShortRows(ArrayRef<unsigned> leading);
  bool storesCollide(unsigned loop) const;
  bool tryTransposing();
  bool tryJammingRows();
  void chooseInterleave();
  void follow(const RegisterRequest &request, ArrayRef<unsigned> leading);

  linalg::GenericOp phase;
  ArrayRef<Size> loops;
  const Hardware &target;
  SmallVector<Indexed> operands;
  int64_t instructions;
  Schedule schedule;
  unsigned laneLoop = 0;
  /// The reductions that combine the lanes, and so live in registers.
  int64_t accumulators = 0;
};
} // namespace

SmallVector<unsigned> Scheduler::getLoopsOf(Indexed operand) const {
  SmallVector<unsigned> result;
  for (AffineExpr index : llvm::reverse(operand.map.getResults()))
    if (auto loop = dyn_cast<AffineDimExpr>(index);
        loop && getBound(loop.getPosition()) > 1)
      result.push_back(loop.getPosition());
  return result;
}

/// Those of the operand with the most loops, and of an output if there is a
/// tie, unless that would have many others transposed.
SmallVector<unsigned> Scheduler::findLeadingLoops() const {
  auto all = llvm::map_to_vector(
      operands, [&](Indexed operand) { return getLoopsOf(operand); });
  auto getRank = [&](ArrayRef<unsigned> own) {
    int64_t alike = llvm::count_if(all, [&](ArrayRef<unsigned> other) {
      return other.size() == own.size() &&
             other.take_front() == own.take_front();
    });
    return std::pair(own.size(), alike > kMostTransposed ? alike : 0);
  };
  return *std::ranges::max_element(all.rbegin(), all.rend(), {}, getRank);
}

bool Scheduler::variesAlongLanes(Value value) const {
  linalg::GenericOp op = phase;
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value own = needed[next];
    if (own.getParentBlock() != op.getBody())
      continue;
    if (auto element = dyn_cast<BlockArgument>(own)) {
      if (op.getIndexingMapsArray()[element.getArgNumber()].isFunctionOfDim(
              laneLoop))
        return true;
    } else if (auto index = own.getDefiningOp<linalg::IndexOp>()) {
      if (index.getDim() == laneLoop)
        return true;
    } else {
      needed.insert_range(own.getDefiningOp()->getOperands());
    }
  }
  return false;
}

/// A row that does not fill a vector is unrolled, and each lane takes a row.
bool Scheduler::tryAcrossShortRows(ArrayRef<unsigned> leading) {
  if (leading.size() < 2 || !loops[laneLoop].isStatic() ||
      getBound(laneLoop) >= std::min(schedule.lanes, kUnrolledRow + 1) ||
      getBound(leading[1]) < schedule.lanes)
    return false;
  schedule.copyLoop = laneLoop;
  schedule.copies = getBound(laneLoop);
  laneLoop = leading[1];
  return true;
}

/// Whether the lines that are stored along `loop` would evict each other.
bool Scheduler::storesCollide(unsigned loop) const {
  linalg::GenericOp op = phase;
  return llvm::any_of(llvm::seq(op.getNumDpsInits()), [&](int64_t index) {
    OpOperand *output = op.getDpsInitOperand(index);
    int64_t stride =
        getStride({output->get(), op.getMatchingIndexingMap(output)}, loop)
            .value_or(0) *
        getElementBytes(output->get().getType());
    return stride != 0 && stride % kCollidingBytes == 0 &&
           !getStoreHint(op, index, target).streamed;
  });
}

bool Scheduler::tryTransposing() {
  for (const Indexed &operand : operands) {
    SmallVector<unsigned> own = getLoopsOf(operand);
    if (own.empty() || own.front() == laneLoop ||
        !llvm::is_contained(own, laneLoop) ||
        std::abs(getStride(operand, own.front()).value_or(0)) != 1)
      continue;
    int64_t bytes = getElementBytes(operand.value.getType());
    schedule.copyLoop = own.front();
    schedule.copies = schedule.lanes;
    if (instructions > kTinyBody)
      schedule.copies = std::min(target.shuffleBytes / bytes, schedule.lanes);
    if (loops[own.front()].isStatic() &&
        getBound(own.front()) < schedule.lanes) {
      schedule.copies = getBound(own.front());
    } else {
      schedule.copiesInnermost =
          accumulators == 0 && !storesCollide(own.front());
      schedule.fewerCopies =
          std::min(target.shuffleBytes / bytes, schedule.copies);
    }
    // Each copy then writes whole cache lines.
    if (instructions <= kTinyBody)
      schedule.interleave = std::clamp<int64_t>(
          target.lineBytes / (schedule.lanes *
                              getElementBytes(operands.back().value.getType())),
          1, 4);
    return true;
  }
  return false;
}

/// Several rows share one load and store of a column's accumulator. With more
/// work that would save little, and cost registers and streams from memory.
bool Scheduler::tryJammingRows() {
  if (estimateWork(phase) > kJammedWork)
    return false;
  for (unsigned output : llvm::seq<unsigned>(phase.getNumDpsInits())) {
    AffineMap map =
        phase.getMatchingIndexingMap(phase.getDpsInitOperand(output));
    if (!map.isFunctionOfDim(laneLoop))
      continue;
    for (unsigned loop : llvm::reverse(llvm::seq<unsigned>(loops.size()))) {
      if (map.isFunctionOfDim(loop) || getBound(loop) < 2)
        continue;
      schedule.copyLoop = loop;
      schedule.copies = getBound(loop) >= 4 ? 4 : 2;
      return true;
    }
  }
  return false;
}

void Scheduler::chooseInterleave() {
  // A math function is one long chain, unless it is among much other work.
  bool isChain = llvm::any_of(*phase.getBody(), isMathFunction) &&
                 instructions <= kSmallBody;
  bool isSum = instructions <= kTinyBody && accumulators > 0;
  schedule.interleave = isChain || isSum ? 4 : 2;
  while (schedule.interleave > 1 &&
         (schedule.interleave * accumulators > target.vectorRegisters / 2 ||
          schedule.interleave * schedule.lanes > getBound(laneLoop)))
    schedule.interleave /= 2;
}

/// The rows run along the loop that has copies anyway, or else the next one.
void Scheduler::follow(const RegisterRequest &request,
                       ArrayRef<unsigned> leading) {
  schedule.interleave = request.vectors;
  schedule.copies = request.rows;
  schedule.fewerCopies = 1;
  const unsigned *next =
      llvm::find_if(leading, [&](unsigned loop) { return loop != laneLoop; });
  if (!schedule.copyLoop && request.rows > 1 && next != leading.end())
    schedule.copyLoop = *next;
  if (!schedule.copyLoop)
    schedule.copies = 1;
}

Schedule Scheduler::run() {
  if (loops.empty())
    return schedule;
  SmallVector<unsigned> leading = findLeadingLoops();
  RegisterRequest request = RegisterRequest::of(phase);
  schedule.lanes =
      request.lanes ? request.lanes : target.vectorBytes / getLaneBytes(phase);
  // No operand need show the rows that are gathered. Operands that lie across
  // them can be transposed, where a read would have to go lane by lane.
  if (std::optional<unsigned> row = findRowOfReads(phase);
      row && getBound(*row) >
                 (llvm::is_contained(leading, *row) ? schedule.lanes : 1)) {
    llvm::erase(leading, *row);
    leading.insert(leading.begin(), *row);
  }
  laneLoop = leading.empty() ? loops.size() - 1 : leading.front();
  for (OpOperand &output : phase.getDpsInitsMutable())
    accumulators +=
        !phase.getMatchingIndexingMap(&output).isFunctionOfDim(laneLoop);

  if (!tryAcrossShortRows(leading) && !tryTransposing() && !tryJammingRows())
    chooseInterleave();
  if (request.rows)
    follow(request, leading);
  // LLVM 22 drops the mask of a load that it splits, if a half's is all false.
  // A rare sum is not worth the time to compile several copies.
  auto isMasked = [&](ReadOp read) { return variesAlongLanes(read.getMask()); };
  if (llvm::any_of(phase.getOps<ReadOp>(), isMasked) || getRareMask(phase))
    schedule.interleave = 1;
  while (!request.lanes && schedule.lanes > 1 &&
         schedule.lanes / 2 >= getBound(laneLoop))
    schedule.lanes /= 2;
  schedule.laneLoop = laneLoop;
  return schedule;
}

Schedule cpu::chooseSchedule(linalg::GenericOp phase, ArrayRef<Size> loops,
                             const Hardware &target) {
  return Scheduler(phase, loops, target).run();
}
