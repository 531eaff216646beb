//===- BlockSums.cpp - Split long sums into blocks ------------------------===//

#include "scull/Target/CPU/Passes.h"

#include "Schedule.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUBLOCKSUMSPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// What a phase may add to an accumulator that outlives the slice.
constexpr int64_t kUpdatesPerSlice = 4;

namespace {
/// How often a phase updates one sum in memory.
struct Chain {
  unsigned output;
  int64_t updates = 1;
  /// The outermost loop that repeats the update, and how often it does.
  unsigned loop = 0;
  int64_t trips = 1;
};

class Blocker {
public:
  Blocker(linalg::GenericOp phase, const Hardware &target)
      : phase(phase), target(target), b(phase.getLoc(), phase),
        loops(getLoopSizes(b, phase)),
        schedule(chooseSchedule(phase, loops, target)) {}

  /// `inSliceLoop` says that the phase is one of many that update its sums.
  void run(bool inSliceLoop);

private:
  Chain measure(unsigned output);
  /// Whether `chain` adds whole rows, along one loop with no known bound.
  bool addsUnboundedRows(const Chain &chain);
  /// Builds the phase over `extent` of `loop`.
  linalg::GenericOp buildPart(unsigned loop, Size offset, Size extent);
  /// Branches to a copy of the phase for slices of so few rows that blocks for
  /// a sum of columns would cost more than the phase. Leaves `b` in the branch
  /// for the others.
  void branchOnFewRows(const Chain &chain);
  /// Builds the phase over `extent` of `loop`, with new accumulators for
  /// `sums`.
  void buildBlock(unsigned loop, Size offset, Size extent,
                  ArrayRef<unsigned> sums);

  linalg::GenericOp phase;
  const Hardware &target;
  ImplicitLocOpBuilder b;
  SmallVector<Size> loops;
  Schedule schedule;
};
} // namespace

/// The block of the slice that `phase` works on, around any branches.
static Block *getSliceBlock(Operation *phase) {
  while (isa<scf::IfOp>(phase->getParentOp()))
    phase = phase->getParentOp();
  return phase->getBlock();
}

Chain Blocker::measure(unsigned output) {
  AffineMap map = phase.getMatchingIndexingMap(phase.getDpsInitOperand(output));
  Chain chain = {output};
  for (unsigned loop : llvm::reverse(llvm::seq<unsigned>(loops.size()))) {
    if (map.isFunctionOfDim(loop))
      continue;
    // Tasks are small enough for these to cover a size that is not known.
    int64_t trips = loop == schedule.laneLoop
                        ? kSumBlock
                        : kSumBlock * kSumBlock * kSumBlock;
    trips = llvm::divideCeilSigned(trips, chain.updates);
    if (auto bound = getKnownBound(loops[loop].toFoldResult(b)))
      trips =
          llvm::divideCeilSigned(*bound, schedule.getElementsPerUpdate(loop));
    if (trips > 1)
      chain = {output, chain.updates * trips, loop, trips};
  }
  return chain;
}

bool Blocker::addsUnboundedRows(const Chain &chain) {
  AffineMap map =
      phase.getMatchingIndexingMap(phase.getDpsInitOperand(chain.output));
  return schedule.laneLoop && map.isFunctionOfDim(*schedule.laneLoop) &&
         chain.updates == chain.trips &&
         !getKnownBound(loops[chain.loop].toFoldResult(b));
}

linalg::GenericOp Blocker::buildPart(unsigned loop, Size offset, Size extent) {
  SmallVector<Size> offsets(loops.size(), 0), extents(loops);
  offsets[loop] = offset;
  extents[loop] = extent;
  IRMapping values;
  return clonePart(b, phase, offsets, extents, values);
}

void Blocker::branchOnFewRows(const Chain &chain) {
  Size rows = loops[chain.loop];
  int64_t few = kUpdatesPerSlice * schedule.getElementsPerUpdate(chain.loop);
  auto branch =
      scf::IfOp::create(b, compare(b, arith::CmpIPredicate::sle, rows, few),
                        /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  Blocker(buildPart(chain.loop, 0, min(rows, few)), target)
      .run(/*inSliceLoop=*/true);
  b.setInsertionPointToStart(branch.elseBlock());
}

void Blocker::buildBlock(unsigned loop, Size offset, Size extent,
                         ArrayRef<unsigned> sums) {
  linalg::GenericOp inner = buildPart(loop, offset, extent);
  SmallVector<std::pair<Value, Value>> carries;
  for (unsigned sum : sums) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(inner);
    Value total = inner.getOutputs()[sum];
    Value block = memref::AllocOp::create(
        b, toFoldResults(b, getSizes(b, total)), getElementTypeOrSelf(total));
    fillWithIdentity(b, block, Combiner::addf);
    inner.setDpsInitOperand(sum, block);
    carries.emplace_back(block, total);
  }
  for (auto [block, total] : carries) {
    AffineMap map =
        b.getMultiDimIdentityMap(cast<MemRefType>(block.getType()).getRank());
    buildPhase(b, {{block, map}}, {total, map}, Combiner::addf, firstElement);
  }
  Blocker(inner, target).run(/*inSliceLoop=*/false);
}

void Blocker::run(bool inSliceLoop) {
  SmallVector<Chain> chains;
  for (unsigned output : llvm::seq<unsigned>(phase.getNumDpsInits()))
    if (matchUpdate(phase, output)->combiner == Combiner::addf)
      chains.push_back(measure(output));

  SmallVector<unsigned> sums;
  if (inSliceLoop) {
    const Chain *columns = nullptr;
    for (const Chain &chain : chains) {
      Value sum = phase.getOutputs()[chain.output];
      bool isLocal = sum.getDefiningOp<memref::AllocOp>() &&
                     sum.getParentBlock() == getSliceBlock(phase);
      if (chain.updates <= kUpdatesPerSlice || isLocal)
        continue;
      sums.push_back(chain.output);
      if (addsUnboundedRows(chain))
        columns = &chain;
    }
    if (columns)
      branchOnFewRows(*columns);
    if (!sums.empty()) {
      buildBlock(0, 0, loops.front(), sums);
      return phase.erase();
    }
  }

  const Chain *longest = llvm::max_element(
      chains, [](auto &a, auto &b) { return a.updates < b.updates; });
  if (chains.empty() || longest->updates <= kSumBlock)
    return;
  int64_t perBlock = kSumBlock;
  while (perBlock * kSumBlock < longest->updates)
    perBlock *= kSumBlock;
  unsigned loop = longest->loop;
  int64_t trips =
      std::max<int64_t>(perBlock / (longest->updates / longest->trips), 1);
  for (const Chain &chain : chains)
    if (!phase.getMatchingIndexingMap(phase.getDpsInitOperand(chain.output))
             .isFunctionOfDim(loop))
      sums.push_back(chain.output);
  buildTileLoop(b, loops[loop], trips * schedule.getElementsPerUpdate(loop),
                [&](Size offset, Size extent) {
                  buildBlock(loop, offset, extent, sums);
                });
  phase.erase();
}

namespace {
struct BlockSumsPass : scull::impl::ScullCPUBlockSumsPassBase<BlockSumsPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    // Once tasks are kernels their scratch memory is fixed.
    SmallVector<linalg::GenericOp> phases;
    for (auto tasks : getHostOps<rt::TasksOp>(getOperation()))
      tasks.walk([&](linalg::GenericOp phase) { phases.push_back(phase); });
    for (linalg::GenericOp phase : phases) {
      if (failed(matchPhase(phase)))
        return signalPassFailure();
      Blocker(phase, *target)
          .run(isa<scf::ForOp>(getSliceBlock(phase)->getParentOp()));
    }
  }
};
} // namespace
