//===- Reduce.cpp - Exchanges between the cores of a cluster --------------===//

#include "Partials.h"
#include "PassSupport.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUREDUCEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using plan::Combiner;
using Predicate = arith::CmpIPredicate;

namespace {
/// One exchange, in up to three steps that barriers separate.
class Exchange {
public:
  /// Exchanges with different `turn`s are led by different cores.
  Exchange(ImplicitLocOpBuilder &builder, Operation *op, int64_t turn,
           const Hardware &target);

  bool needsPeers() const { return !peers.is(1); }
  void buildWithoutPeers();
  void publish();
  void collect();
  /// Whether the peers have each combined a share, which one must now write.
  bool needsDelivery() const { return isa<ReduceOp>(op) && !offsets.empty(); }
  void deliver();

private:
  /// The slot of `peer` of this core's team, which holds a whole slice.
  View getSlot(Size peer) const;
  /// This core's part in the slots of `count` peers, from `first` on.
  Value getParts(Size first, Size count, const View &own) const;
  Value isLeader();

  Operation *op;
  ImplicitLocOpBuilder &b;
  const Hardware &target;
  int64_t turn;
  Combiner combiner = Combiner::assign;
  View part, whole;
  SmallVector<Size> offsets;
  Size peer, peers, team, teams;
  Value shared;
  Size slotSize;
};
} // namespace

Exchange::Exchange(ImplicitLocOpBuilder &builder, Operation *op, int64_t turn,
                   const Hardware &target)
    : op(op), b(builder), target(target), turn(turn) {
  TypeSwitch<Operation *>(op).Case<AllReduceOp, BroadcastOp, ReduceOp>(
      [&](auto op) {
        whole = part = View::of(b, op.getPart());
        offsets.resize(part.sizes.size());
        peer = Size(b, op.getPeer());
        peers = Size(b, op.getPeers());
        team = Size(b, op.getTeam());
        teams = Size(b, op.getTeams());
        if constexpr (requires { op.getCombiner(); })
          combiner = op.getCombiner();
        if constexpr (requires { op.getWhole(); }) {
          whole = View::of(b, op.getWhole());
          offsets = toSizes(b, getAsOpFoldResult(op.getOffsets()));
        }
      });
}

void Exchange::buildWithoutPeers() {
  if (isa<AllReduceOp>(op))
    return;
  for (auto [offset, size] : llvm::zip_equal(offsets, whole.sizes))
    if (!offset.is(0))
      offset = min(offset, max(size - 1, 0));
  Value global = whole.slice(offsets, part.sizes).materialize(b);
  Value local = part.materialize(b);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    buildIf(b, reduce.getWrites(),
            [&] { memref::CopyOp::create(b, local, global); });
  else
    memref::CopyOp::create(b, global, local);
}

View Exchange::getSlot(Size own) const {
  Size slot = isa<BroadcastOp>(op) ? team : team * peers + own;
  View view = View::dense(shared, slot * slotSize, whole.sizes);
  if (isa<AllReduceOp>(op))
    view.strides = part.strides;
  return view;
}

Value Exchange::getParts(Size first, Size count, const View &own) const {
  View view = own;
  view.offset = own.offset + first * slotSize;
  view.sizes.insert(view.sizes.begin(), count);
  view.strides.insert(view.strides.begin(), slotSize);
  return view.materialize(b);
}

Value Exchange::isLeader() {
  // The last peers are the least likely to have a share of a reduction.
  Size leader = peers - 1 - turn % peers, rank = peer;
  for (Size offset : offsets)
    rank = rank + min(offset, 1) * peers;
  return compare(b, Predicate::eq, rank, leader);
}

void Exchange::publish() {
  MemRefType type = part.getBaseType();
  int64_t copies =
      target.cores / (isa<BroadcastOp>(op) ? peers.getStaticOr(1) : 1);
  shared = ArrayOp::create(b,
                           getFlatType(copies * type.getNumElements(),
                                       type.getElementType(), Space::Shared),
                           "shared");
  slotSize = target.cores / (teams * peers) * type.getNumElements();
  if (!isa<BroadcastOp>(op)) {
    Value local = part.materialize(b);
    buildUpdate(b, local,
                getSlot(peer).slice(offsets, part.sizes).materialize(b));
    return;
  }
  buildIf(b, isLeader(), [&] {
    Value global = whole.materialize(b);
    memref::CopyOp::create(b, global, getSlot(0).materialize(b));
  });
}

void Exchange::collect() {
  View first = getSlot(0).slice(offsets, part.sizes);
  if (auto broadcast = dyn_cast<BroadcastOp>(op);
      broadcast && broadcast.getInPlace()) {
    Value view = first.materialize(b);
    broadcast.getPart().replaceUsesWithIf(view, [&](OpOperand &use) {
      return isa<linalg::GenericOp>(use.getOwner());
    });
    return;
  }
  if (!isa<ReduceOp>(op)) {
    // All peers combine in one order, so they get the same bits.
    Value local = part.materialize(b);
    buildUpdate(b, first.materialize(b), local);
    if (isa<AllReduceOp>(op))
      buildUpdate(b, getParts(1, peers - 1, first), local, combiner);
    return;
  }
  if (first.sizes.empty())
    return buildIf(b, isLeader(), [&] {
      Value local = part.materialize(b);
      buildReset(b, local, combiner);
      buildUpdate(b, getParts(0, peers, first), local, combiner);
      buildWithoutPeers();
    });
  // Each peer takes a share of the columns.
  Size columns = first.sizes.back();
  Size bound = getKnownBound(columns.toFoldResult(b)).value_or(kLanes);
  Size share = ceilDiv(bound, peers);
  if (first.sizes.size() == 1 && holdsVectors(part.getBaseType()))
    share = roundUp(share, kLanes);
  first.offset = first.offset + peer * share;
  first.sizes.back() =
      min(min(share, roundUp(bound, kLanes)), max(columns - peer * share, 0));
  Value others = getParts(1, peers - 1, first);
  buildUpdate(b, others, first.materialize(b), combiner);
}

void Exchange::deliver() {
  Value writes =
      b.createOrFold<arith::AndIOp>(isLeader(), cast<ReduceOp>(op).getWrites());
  buildIf(b, writes, [&] {
    Value sum = getSlot(0).materialize(b);
    memref::CopyOp::create(b, sum, whole.materialize(b));
  });
}

static bool isExchange(Operation &op) {
  return isa<AllReduceOp, BroadcastOp, ReduceOp>(op);
}

/// Runs of exchanges with nothing between them that touches memory.
static SmallVector<SmallVector<Operation *>> findBatches(Block &block) {
  SmallVector<SmallVector<Operation *>> batches;
  bool isOpen = false;
  for (Operation &op : block) {
    if (isExchange(op)) {
      if (!std::exchange(isOpen, true))
        batches.emplace_back();
      batches.back().push_back(&op);
    } else if (!isMemoryEffectFree(&op) && !isa<ArrayOp>(op)) {
      isOpen = false;
    }
  }
  return batches;
}

static void lowerExchanges(Block &block, int64_t &turn,
                           const Hardware &target) {
  int64_t batchesWithBarriers = 0;
  for (ArrayRef<Operation *> batch : findBatches(block)) {
    ImplicitLocOpBuilder b(batch.back()->getLoc(), batch.back());
    std::vector<Exchange> exchanges;
    for (Operation *op : batch) {
      Exchange exchange(b, op, isa<AllReduceOp>(op) ? 0 : turn++, target);
      if (exchange.needsPeers())
        exchanges.push_back(exchange);
      else
        exchange.buildWithoutPeers();
    }
    if (!exchanges.empty()) {
      ++batchesWithBarriers;
      llvm::for_each(exchanges, std::mem_fn(&Exchange::publish));
      BarrierOp::create(b);
      llvm::for_each(exchanges, std::mem_fn(&Exchange::collect));
      auto reductions = llvm::make_filter_range(
          exchanges, std::mem_fn(&Exchange::needsDelivery));
      if (!reductions.empty())
        BarrierOp::create(b);
      llvm::for_each(reductions, std::mem_fn(&Exchange::deliver));
    }
    for (Operation *op : batch)
      op->erase();
  }
  // The next step may not overwrite what a slower core still reads. The barrier
  // of a second batch already sees to that.
  if (batchesWithBarriers == 1 && isa<scf::ForOp>(block.getParentOp())) {
    OpBuilder b(block.getTerminator());
    BarrierOp::create(b, block.getParentOp()->getLoc());
  }
}

static LogicalResult reduce(GridOp grid, const Hardware &target) {
  SetVector<Block *> blocks;
  WalkResult walk = grid.walk([&](Operation *op) -> WalkResult {
    if (!isExchange(*op))
      return WalkResult::advance();
    blocks.insert(op->getBlock());
    auto branch = op->getParentOfType<scf::IfOp>();
    if ((branch && isOnDevice(branch)) ||
        !getBase(op->getOperand(0)).getDefiningOp<ArrayOp>())
      return op->emitOpError(
          "must be outside every scf.if, and its part in an xpu.array");
    return WalkResult::advance();
  });
  if (walk.wasInterrupted() || failed(splitReductions(grid)))
    return failure();
  int64_t turn = 0;
  for (Block *block : blocks)
    lowerExchanges(*block, turn, target);
  return success();
}

namespace {
struct ReducePass : scull::impl::ScullXPUReducePassBase<ReducePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = getHardware(arch, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (GridOp grid : getHostOps<GridOp>(getOperation()))
      if (failed(reduce(grid, *target)))
        return signalPassFailure();
  }
};
} // namespace
