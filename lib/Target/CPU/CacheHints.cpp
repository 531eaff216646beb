//===- CacheHints.cpp - What to prefetch, and what to stream --------------===//
//
// In a sweep that exceeds a core's own cache, the lines of a result are
// prefetched ahead of their stores. Where the core needs that help, each phase
// also prefetches a share of the next slice. In a sweep that exceeds the shared
// cache too, results are stored around the cache.
//
//===----------------------------------------------------------------------===//

#include "CacheHints.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/Loops.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// The hardware's prefetcher fills the memory pipeline from several streams,
/// but not from one.
constexpr int64_t kLookAheadBytes = 2048;

constexpr StringLiteral kPrefetchesAttr = "cpu.prefetches";
constexpr StringLiteral kDistantOutputsAttr = "cpu.distant_outputs";

CacheHints::CacheHints(ImplicitLocOpBuilder &builder, SweepOp sweep,
                       const Partition &partition, const Hardware &target)
    : b(builder), sweep(sweep), partition(partition), target(target),
      operands(sweep.getSweepOperands()) {
  if (partition.wantsPrefetches(target) || readsFromMemory())
    assignPrefetches();
}

bool CacheHints::readsFromMemory() const {
  return partition.movedBytes.getStaticOr(INT64_MAX) >=
         target.lastLevelCacheBytes / 2;
}

SmallVector<Prefetch> CacheHints::getLookAhead(linalg::GenericOp phase) const {
  if (!readsFromMemory() ||
      !llvm::hasSingleElement(phase->getBlock()->getOps<linalg::GenericOp>()))
    return {};
  auto large = llvm::filter_to_vector(
      phase.getDpsInputOperands(), [&](OpOperand *input) {
        return phase.getRank(input) == phase.getNumLoops();
      });
  if (large.size() != 1 ||
      !phase.getMatchingIndexingMap(large.front()).isIdentity())
    return {};
  return {{.input = large.front()->getOperandNumber(),
           .ahead = kLookAheadBytes /
                    getElementBytes(large.front()->get().getType())}};
}

SmallVector<int64_t> CacheHints::getDistantOutputs(linalg::GenericOp phase) {
  if (partition.fitsCoreCache(target))
    return {};
  return llvm::filter_to_vector(
      llvm::seq(phase.getNumDpsInits()), [&](int64_t output) {
        auto result = dyn_cast<BlockArgument>(phase.getDpsInits()[output]);
        return result &&
               partition.isLarge(sweep, operands[result.getArgNumber()].dims);
      });
}

void CacheHints::assignPrefetches() {
  int64_t rank = sweep.getRank();
  auto large = llvm::filter_to_vector(
      sweep.getOps<linalg::GenericOp>(), [&](linalg::GenericOp phase) {
        return partition.isLarge(sweep, getPhaseDims(phase)) &&
               llvm::is_sorted(getPhaseDims(phase)) && !getRareMask(phase);
      });
  auto cut = llvm::filter_to_vector(llvm::seq(rank), [&](int64_t dim) {
    return !sweep.isWhole(dim) &&
           !partition.slice[dim].isSameAs(partition.sizes[dim]);
  });
  if (large.size() < 2 || cut.empty())
    return;
  prefetchDim = cut.back();
  // The first phase is busy loading, and the shared cache is quick enough for
  // the others to fetch it all.
  if (!readsFromMemory())
    large.erase(large.begin());
  llvm::MapVector<ArrayRef<int64_t>, SmallVector<linalg::GenericOp>> groups;
  for (linalg::GenericOp phase : large)
    groups[getPhaseDims(phase)].push_back(phase);
  for (const auto &[dims, phases] : groups)
    sharePrefetches(dims, phases);
}

void CacheHints::sharePrefetches(ArrayRef<int64_t> dims,
                                 ArrayRef<linalg::GenericOp> phases) {
  auto inputs = llvm::filter_to_vector(
      llvm::seq<int64_t>(sweep.getInputs().size()),
      [&](int64_t input) { return ArrayRef(operands[input].dims) == dims; });
  // Each phase takes a share as large as its time, which keeps the flow even.
  int64_t total = llvm::sum_of(llvm::map_range(phases, estimateWork)) + 1;
  int64_t done = 1, part = 0;
  for (linalg::GenericOp phase : phases) {
    done += estimateWork(phase);
    for (int64_t end = std::ssize(inputs) * kRowParts * done / total;
         part < end;) {
      int64_t first = part % kRowParts;
      int64_t parts = std::min(kRowParts - first, end - part);
      prefetched[phase].push_back({inputs[part / kRowParts], first, parts});
      part += parts;
    }
  }
}

void CacheHints::moveToNextSlice(SmallVectorImpl<Size> &offsets,
                                 ArrayRef<Size> extents) const {
  // In a core's own cache, prefetching would only push the current slice out.
  Size isLarge = min(partition.movedBytes / target.coreCacheBytes, 1);
  // The last slice prefetches itself, and so stays inside the buffer.
  Size &offset = offsets[prefetchDim], extent = extents[prefetchDim];
  offset =
      min(offset + extent * isLarge, partition.sizes[prefetchDim] - extent);
}

Value CacheHints::streamIfLarge(size_t index) {
  const SweepOperand &operand = operands[index];
  Value buffer = operand.value;
  int64_t bytes = getElementBytes(buffer.getType()), rank = sweep.getRank();
  if (index < sweep.getInputs().size() || operand.isReduction() || bytes == 1 ||
      operand.dims.empty() || !partition.isLarge(sweep, operand.dims) ||
      operand.dims.back() != *llvm::max_element(operand.dims) ||
      !sweep.getBody()->getArgument(index).hasOneUse() ||
      partition.movedBytes.getStaticOr(INT64_MAX) <= target.lastLevelCacheBytes)
    return buffer;
  Size rowBytes = rank == 1 ? 0 : getSizes(b, buffer).back() * bytes;
  if (rowBytes.getStaticOr(0) % target.lineBytes != 0)
    return buffer;
  // A result that overwrites an argument has only the argument's alignment.
  Size address(
      b, memref::ExtractAlignedPointerAsIndexOp::create(b, buffer).getResult());
  Value isAligned =
      compare(b, arith::CmpIPredicate::eq,
              address % target.lineBytes + rowBytes % target.lineBytes, 0);
  Value isLarge = compare(b, arith::CmpIPredicate::sgt, partition.movedBytes,
                          target.lastLevelCacheBytes);
  return rt::StreamedOp::create(
      b, buffer.getType(), buffer,
      b.createOrFold<arith::AndIOp>(isAligned, isLarge));
}

void cpu::setPrefetches(linalg::GenericOp phase,
                        ArrayRef<Prefetch> prefetches) {
  SmallVector<int64_t> numbers;
  for (auto [input, firstPart, parts, ahead] : prefetches)
    numbers.append({input, firstPart, parts, ahead});
  if (!numbers.empty())
    phase->setAttr(kPrefetchesAttr,
                   DenseI64ArrayAttr::get(phase.getContext(), numbers));
}

SmallVector<Prefetch> cpu::getPrefetches(linalg::GenericOp phase) {
  SmallVector<Prefetch> prefetches;
  if (auto list = phase->getAttrOfType<DenseI64ArrayAttr>(kPrefetchesAttr))
    for (ArrayRef<int64_t> rest = list; rest.size() >= 4;
         rest = rest.drop_front(4))
      if (rest[0] >= 0 && rest[0] < phase.getNumDpsInputs() &&
          rest[2] <= kRowParts)
        prefetches.push_back({rest[0], rest[1], rest[2], rest[3]});
  return prefetches;
}

void cpu::setDistantOutputs(linalg::GenericOp phase,
                            ArrayRef<int64_t> outputs) {
  if (!outputs.empty())
    phase->setAttr(kDistantOutputsAttr,
                   DenseI64ArrayAttr::get(phase.getContext(), outputs));
}

static Value getStreamingCondition(Value buffer, const Hardware &target) {
  int64_t line = target.lineBytes / getElementBytes(buffer.getType());
  while (auto part = buffer.getDefiningOp<memref::SubViewOp>()) {
    if (getKnownDivisor(part.getMixedOffsets().back()) % line != 0)
      return {};
    buffer = part.getSource();
  }
  auto streamed = buffer.getDefiningOp<rt::StreamedOp>();
  return streamed ? streamed.getCondition() : Value();
}

StoreHint cpu::getStoreHint(linalg::GenericOp phase, int64_t output,
                            const Hardware &target) {
  auto distant = phase->getAttrOfType<DenseI64ArrayAttr>(kDistantOutputsAttr);
  return {getStreamingCondition(phase.getDpsInits()[output], target),
          distant && llvm::is_contained(distant.asArrayRef(), output)};
}
