//===- Distribute.cpp - Deal tiles out to clusters and cores --------------===//

#include "Limits.h"
#include "Partition.h"
#include "PassSupport.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUDISTRIBUTEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using plan::Combiner;
using Predicate = arith::CmpIPredicate;

/// How many values a compensated sum adds between two corrections.
constexpr int64_t kUpdatesPerCarry = 16;

/// The digits of `number`, of which the first has no bound.
static SmallVector<Size> getDigits(Size number, ArrayRef<Size> counts) {
  SmallVector<Size> digits;
  bool isFirst = true;
  for (auto [count, weight] : llvm::zip(counts, getDenseStrides(counts))) {
    digits.push_back(count.is(1) ? 0
                     : isFirst   ? number / weight
                                 : number / weight % count);
    isFirst &= count.is(1);
  }
  return digits;
}

namespace {
class Distributor {
public:
  Distributor(const SweepInfo &info, const Tiling &tiling,
              const Hardware &target)
      : info(info), sweep(info.sweep), b(sweep.getLoc(), sweep),
        partition(info, tiling, toSizes(b, sweep.getDomain()), target),
        positions(sweep.getRank()),
        lineBytes(Partition::getLineBytes(Partition::countReads(info))) {}

  LogicalResult run();

private:
  /// Where the current tile is along one dimension. `start` is always inside
  /// the domain, so that the offsets of an idle core cannot overflow.
  struct Position {
    Size index, start, extent;
  };
  struct Storage {
    View global;
    Size partials;
    /// The tile, and the total so far of a compensated sum.
    Value local, total;
  };
  /// Where a core stands in an exchange.
  struct Seat {
    Value peer, peers, team, teams;
  };

  void nameHostValues();
  void locate(int64_t dim, Size index, Size tiles);
  void buildAxis(const Axis &axis, Size worker, const Twine &name,
                 function_ref<void(Size)> body);
  void buildTile();
  void buildPhase(const PhaseInfo &phase);

  Value allocate(const TileBuffer &buffer, const Twine &suffix);
  View getGlobalTile(const TileBuffer &buffer, bool wholeSlice);
  SmallVector<Value> getOffsetsInSlice(const TileBuffer &buffer);
  Seat getSeat(const TileBuffer &buffer, bool isTeamOfPeers);
  Value isFirstOf(const TileBuffer &buffer, ArrayRef<Role> roles);
  Value buildRead(ImplicitLocOpBuilder &body, Value source, Value index,
                  Value mask);

  void load(Level level);
  void gather(const TileBuffer &buffer);
  void prepare(const TileBuffer &buffer);
  void compensate(const TileBuffer &buffer, Size step);
  void store(const TileBuffer &buffer);
  void forOutputs(Level level, function_ref<void(const TileBuffer &)> action);

  const SweepInfo &info;
  plan::SweepOp sweep;
  ImplicitLocOpBuilder b;
  Partition partition;
  GridOp grid;
  Size cluster, innerCluster;
  /// As in `Partition::getCoreCounts`.
  SmallVector<Size> coreDigits;
  SmallVector<Position> positions;
  /// Whether each axis that has been entered has a tile at this step.
  Value hasOuterTile, hasInnerTile;
  DenseMap<Value, Storage> storage;
  /// The buffers of the host as the kernel sees them.
  DenseMap<Value, Value> globals;
  int64_t lineBytes;
};
} // namespace

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

/// `index` is below `tiles`, which may be more than the dimension has.
void Distributor::locate(int64_t dim, Size index, Size tiles) {
  Size size = partition.sizes[dim], tile = partition.tiling.tile[dim];
  Size start = index * tile, extent = tile;
  if (!size.isStatic() || !tiles.isStatic() ||
      (tiles * tile).getStatic() != size.getStatic()) {
    extent = min(tile, max(size - start, 0));
    start = min(start, max(size - 1, 0));
  }
  setName(start.toValue(b), "start" + Twine(dim));
  setName(extent.toValue(b), "extent" + Twine(dim));
  positions[dim] = {index, start, extent};
}

/// Every core takes the same number of steps, since they hold barriers. One
/// that has no tile left gets an extent of 0.
void Distributor::buildAxis(const Axis &axis, Size worker, const Twine &name,
                            function_ref<void(Size)> body) {
  Size workers = axis.groups * axis.clusters;
  Size dealt = workers * axis.steps;
  bool isEven = dealt.isStatic() && dealt.isSameAs(axis.tiles);
  buildLoop(b, 0, axis.steps, 1, [&](Size step) {
    if (!step.isStatic())
      b.getInsertionBlock()->getParentOp()->setAttr(kNameAttr,
                                                    b.getStringAttr(name));
    Size number = step * workers + worker;
    Value &hasTile = &axis == &partition.outer ? hasOuterTile : hasInnerTile;
    hasTile = isEven || axis.dims.empty()
                  ? arith::ConstantIntOp::create(b, 1, 1)
                  : compare(b, Predicate::slt, number, axis.tiles);
    auto counts = llvm::map_to_vector(
        axis.dims, [&](int64_t dim) { return partition.tiles[dim]; });
    if (!isEven && !counts.empty()) {
      counts.front() = counts.front() + 1;
      number = min(number, axis.tiles);
    }
    for (auto [dim, index, count] :
         llvm::zip_equal(axis.dims, getDigits(number, counts), counts))
      locate(dim, index, count);
    body(step);
  });
}

View Distributor::getGlobalTile(const TileBuffer &buffer, bool wholeSlice) {
  SmallVector<Size> starts, extents;
  for (int64_t dim : buffer.dims) {
    bool isAll = wholeSlice && info.isWhole(dim);
    starts.push_back(isAll ? 0 : positions[dim].start);
    extents.push_back(isAll ? partition.sizes[dim] : positions[dim].extent);
  }
  return storage[buffer.value].global.slice(starts, extents);
}

SmallVector<Value> Distributor::getOffsetsInSlice(const TileBuffer &buffer) {
  return llvm::map_to_vector(buffer.dims, [&](int64_t dim) {
    Size index = info.isWhole(dim) ? positions[dim].index : 0;
    return (index * partition.tiling.tile[dim]).toValue(b);
  });
}

Distributor::Seat Distributor::getSeat(const TileBuffer &buffer,
                                       bool isTeamOfPeers) {
  Size peer = 0, peers = 1, team = 0, teams = 1;
  for (auto [role, digit, count] : llvm::zip_equal(
           partition.getRoles(buffer), coreDigits, partition.getCoreCounts())) {
    if (role == Role::Member && !isTeamOfPeers)
      continue;
    auto [number, total] =
        role == Role::Peer ? std::tie(peer, peers) : std::tie(team, teams);
    number = number * count + digit;
    total = total * count;
  }
  return {peer.toValue(b), peers.toValue(b), team.toValue(b), teams.toValue(b)};
}

/// Whether this is the first of the cores that have one of `roles`.
Value Distributor::isFirstOf(const TileBuffer &buffer, ArrayRef<Role> roles) {
  Size sum = 0;
  for (auto [role, digit] : llvm::zip(partition.getRoles(buffer), coreDigits))
    if (llvm::is_contained(roles, role))
      sum = sum + digit;
  return compare(b, Predicate::eq, sum, 0);
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

Value Distributor::allocate(const TileBuffer &buffer, const Twine &suffix) {
  std::string name = buffer.global ? getSourceName(buffer.global) : "scratch";
  Value array =
      ArrayOp::create(b,
                      getFlatType(partition.getArraySize(buffer),
                                  buffer.getElementType(), Space::Local),
                      (name + suffix).str(), partition.isStreamed(buffer));
  View view = {array, 0};
  for (int64_t dim : buffer.dims)
    view.sizes.push_back(positions[dim].extent);
  llvm::append_range(view.strides, partition.getLocalStrides(buffer));
  return view.materialize(b);
}

Value Distributor::buildRead(ImplicitLocOpBuilder &body, Value source,
                             Value index, Value mask) {
  Type element = getElementTypeOrSelf(source);
  ImplicitLocOpBuilder host(b.getLoc(), grid);
  Value size = countElements(host, getBase(source)).toValue(host);
  auto top = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), grid.getBody());
  std::string name = getSourceName(source);
  Value line = ArrayOp::create(
      top,
      getFlatType(lineBytes / getDeviceBytes(element), element, Space::Local),
      name + "_line");
  Value tag = ArrayOp::create(
      top, getFlatType(1, b.getIndexType(), Space::Local), name + "_tag");
  Value none = Size(-1).toValue(top);
  memref::StoreOp::create(top, none, tag, Size(0).toValue(top));
  return xpu::ReadOp::create(body, element, globals.at(getBase(source)), index,
                             size, mask, line, tag);
}

void Distributor::gather(const TileBuffer &buffer) {
  View tile = getGlobalTile(buffer, /*wholeSlice=*/false);
  plan::buildPhase(
      b, {},
      {storage[buffer.value].local,
       b.getMultiDimIdentityMap(buffer.dims.size())},
      Combiner::assign, [&](ImplicitLocOpBuilder &body, ValueRange) {
        Size index(body, tile.offset.toFoldResult(body));
        for (auto [dim, stride] : llvm::enumerate(tile.strides))
          index = index +
                  Size(body, linalg::IndexOp::create(body, dim).getResult()) *
                      stride;
        Value position = index.toValue(body);
        return buildRead(body, buffer.global, position,
                         arith::ConstantIntOp::create(body, 1, 1));
      });
}

void Distributor::load(Level level) {
  for (const TileBuffer &buffer : info.buffers) {
    if (!buffer.isInput() || partition.getLevel(buffer) != level)
      continue;
    Value local = storage[buffer.value].local = allocate(buffer, "_tile");
    if (Partition::isGathered(buffer)) {
      gather(buffer);
      continue;
    }
    bool isShared = level != Level::Inner;
    Value global = getGlobalTile(buffer, isShared).materialize(b);
    if (!isShared) {
      memref::CopyOp::create(b, global, local);
      continue;
    }
    auto [peer, peers, team, teams] = getSeat(buffer, /*isTeamOfPeers=*/false);
    BroadcastOp::create(b, local, global, getOffsetsInSlice(buffer), peer,
                        peers, team, teams, partition.staysShared(buffer));
  }
}

void Distributor::prepare(const TileBuffer &buffer) {
  Storage &own = storage[buffer.value];
  own.local = allocate(buffer, buffer.global ? "_tile" : "");
  if (buffer.isReduction())
    buildReset(b, own.local, buffer.combiner);
  if (partition.isCompensated(buffer))
    buildReset(b, own.total = allocate(buffer, "_total"), buffer.combiner);
}

/// Moves a sum into its total, and leaves in it what that addition lost.
void Distributor::compensate(const TileBuffer &buffer, Size step) {
  Size period = max(kUpdatesPerCarry / partition.countUpdates(buffer), 1);
  SmallVector<Value> sums = {storage[buffer.value].total,
                             storage[buffer.value].local};
  AffineMap map = b.getMultiDimIdentityMap(buffer.dims.size());
  auto add = [](OpBuilder &nested, Location loc, ValueRange elements) {
    ImplicitLocOpBuilder body(loc, nested);
    auto constant = [&](float value) {
      return arith::ConstantOp::create(body, body.getF32FloatAttr(value));
    };
    Value total = arith::AddFOp::create(body, elements[0], elements[1]);
    Value lost = arith::AddFOp::create(
        body, arith::SubFOp::create(body, elements[0], total), elements[1]);
    Value magnitude = math::AbsFOp::create(body, total);
    Value isFinite = arith::CmpFOp::create(body, arith::CmpFPredicate::OLT,
                                           magnitude, constant(INFINITY));
    lost = arith::SelectOp::create(body, isFinite, lost, constant(0));
    linalg::YieldOp::create(body, ValueRange{total, lost});
  };
  buildIf(b, compare(b, Predicate::eq, step % period, period - 1), [&] {
    linalg::GenericOp::create(b, sums, sums, SmallVector<AffineMap>(4, map),
                              plan::getIteratorTypes(map), add);
  });
}

void Distributor::store(const TileBuffer &buffer) {
  const Storage &own = storage[buffer.value];
  if (!partition.isPartial(buffer))
    return buildIf(b, isFirstOf(buffer, {Role::Peer, Role::Twin}), [&] {
      memref::CopyOp::create(b, own.local,
                             getGlobalTile(buffer, false).materialize(b));
    });

  // As in `Partition::countPartials`.
  Level level = partition.getLevel(buffer);
  Size row = level == Level::Kernel  ? cluster
             : level == Level::Outer ? innerCluster
                                     : 0;
  Value writes = isFirstOf(buffer, Role::Twin);
  if (level != Level::Kernel) {
    for (int64_t dim :
         level == Level::Outer ? partition.outer.dims : info.cutDims)
      if (!buffer.has(dim))
        row = row * partition.tiles[dim] + positions[dim].index;
    writes = b.createOrFold<arith::AndIOp>(writes, hasOuterTile);
  }
  if (level == Level::Inner)
    writes = b.createOrFold<arith::AndIOp>(writes, hasInnerTile);
  Value global = getGlobalTile(buffer, /*wholeSlice=*/true).materialize(b);
  auto [peer, peers, team, teams] = getSeat(buffer, /*isTeamOfPeers=*/false);
  SmallVector<Value> offsets = getOffsetsInSlice(buffer);
  Value rowValue = row.toValue(b);
  ReduceOp::create(b, buffer.combiner, own.local, global, offsets, peer, peers,
                   team, teams, rowValue, own.partials.toValue(b), writes);
}

void Distributor::forOutputs(Level level,
                             function_ref<void(const TileBuffer &)> action) {
  for (const TileBuffer &buffer : info.buffers)
    if (buffer.isOutput() && partition.getLevel(buffer) == level)
      action(buffer);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

void Distributor::buildPhase(const PhaseInfo &phase) {
  IRMapping values;
  for (Operation &op : *sweep.getBody()) {
    if (auto offset = dyn_cast<plan::SliceOffsetOp>(op))
      values.map(offset.getResult(),
                 positions[offset.getDim()].start.toValue(b));
    else if (auto size = dyn_cast<plan::SliceSizeOp>(op))
      values.map(size.getResult(), positions[size.getDim()].extent.toValue(b));
    else if (isa<arith::ConstantOp>(op))
      b.clone(op, values);
  }
  auto clone = cast<linalg::GenericOp>(b.clone(*phase.op, values));
  clone->removeAttr(plan::kPhaseDimsAttr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(clone);
  for (OpOperand &operand : clone->getOpOperands()) {
    if (clone.isDpsInit(&operand) ||
        clone.payloadUsesValueFromOperand(&operand)) {
      operand.set(storage[operand.get()].local);
      continue;
    }
    // It only gives the phase its extents.
    View view = {ArrayOp::create(
        b, getFlatType(1, getElementTypeOrSelf(operand.get()), Space::Local),
        "unread")};
    for (AffineExpr index :
         clone.getMatchingIndexingMap(&operand).getResults()) {
      int64_t dim = phase.dims[cast<AffineDimExpr>(index).getPosition()];
      view.sizes.push_back(positions[dim].extent);
      view.strides.push_back(0);
    }
    operand.set(view.materialize(b));
  }
  clone.walk([&](plan::ReadOp read) {
    ImplicitLocOpBuilder body(read.getLoc(), read);
    read.replaceAllUsesWith(
        buildRead(body, read.getSource(), read.getIndex(), read.getMask()));
    read.erase();
  });
}

void Distributor::buildTile() {
  load(Level::Inner);
  for (auto [index, phase] : llvm::enumerate(info.phases)) {
    auto written =
        llvm::make_filter_range(info.buffers, [&](const auto &buffer) {
          return buffer.writer == index &&
                 partition.getLevel(buffer) == Level::Inner;
        });
    for (const TileBuffer &buffer : written)
      prepare(buffer);
    buildPhase(phase);
    for (const TileBuffer &buffer : written) {
      if (!buffer.isReduction() || partition.isPartial(buffer))
        continue;
      auto [peer, peers, team, teams] = getSeat(buffer, /*isTeamOfPeers=*/true);
      AllReduceOp::create(b, buffer.combiner, storage[buffer.value].local, peer,
                          peers, team, teams);
    }
    for (const TileBuffer &buffer : written)
      if (buffer.global)
        store(buffer);
  }
}

/// The names become those of the kernel's parameters.
void Distributor::nameHostValues() {
  auto name = [&](Size size, const Twine &text) {
    if (!size.isStatic())
      setName(size.toValue(b), text);
  };
  for (auto [dim, size] : llvm::enumerate(partition.sizes)) {
    name(size, "size" + Twine(dim));
    name(partition.tiles[dim], "tiles" + Twine(dim));
    name(partition.cores[dim], "cores" + Twine(dim));
  }
  for (auto [axis, prefix] : {std::pair(&partition.outer, "outer_"),
                              std::pair(&partition.inner, "inner_")}) {
    name(axis->tiles, prefix + Twine("tiles"));
    name(axis->groups, prefix + Twine("groups"));
    name(axis->clusters, prefix + Twine("clusters"));
    name(axis->steps, prefix + Twine("steps"));
  }
  for (const TileBuffer &buffer : info.buffers) {
    const View &global = storage[buffer.value].global;
    name(global.offset, "offset");
    for (Size stride : global.strides)
      name(stride, "stride");
  }
}

LogicalResult Distributor::run() {
  if (partition.groupSize.isStatic()
          ? partition.groupSize.getStatic() > kCoresInCluster
          : !sweep.getCondition())
    return sweep.emitOpError(
        "has a tile too small for a cluster to hold its slice");
  auto addGlobal = [&](Value part) {
    Value base = getBase(part), &global = globals[base];
    if (!global)
      setName(global = castToGlobal(b, base), getSourceName(base));
    return global;
  };
  sweep.walk([&](plan::ReadOp read) { addGlobal(read.getSource()); });
  for (const TileBuffer &buffer : info.buffers) {
    if (!buffer.global)
      continue;
    Storage &own = storage[buffer.value];
    own.global = View::of(b, buffer.global);
    own.global.base = addGlobal(buffer.global);
    if (partition.isPartial(buffer))
      own.partials = partition.countPartials(buffer);
  }
  nameHostValues();
  const Axis &outer = partition.outer, &inner = partition.inner;
  grid = GridOp::create(b, (outer.clusters * inner.clusters).toValue(b),
                        sweep.getCondition());
  b.setInsertionPointToStart(&grid.getRegion().emplaceBlock());

  cluster = Size(b, ClusterIdOp::create(b).getResult());
  SmallVector<Size> clusterDigits =
      getDigits(cluster, {outer.clusters, inner.clusters});
  innerCluster = clusterDigits[1];
  coreDigits = getDigits(Size(b, CoreIdOp::create(b).getResult()),
                         partition.getCoreCounts());
  for (auto [dim, digit] :
       llvm::zip_equal(info.wholeDims, ArrayRef(coreDigits).drop_front(2)))
    locate(dim, digit, partition.cores[dim]);

  auto buildLevel = [&](Level level, function_ref<void()> loop) {
    load(level);
    forOutputs(level, [&](const TileBuffer &buffer) { prepare(buffer); });
    loop();
    forOutputs(level, [&](const TileBuffer &buffer) {
      if (const Storage &own = storage[buffer.value]; own.total)
        buildUpdate(b, own.total, own.local, buffer.combiner);
    });
    forOutputs(level, [&](const TileBuffer &buffer) { store(buffer); });
  };
  // Neighbouring tiles go to different clusters, which evens out a last step.
  Size outerWorker = coreDigits[0] * outer.clusters + clusterDigits[0];
  Size innerWorker = coreDigits[1] * inner.clusters + clusterDigits[1];
  buildLevel(Level::Kernel, [&] {
    buildAxis(outer, outerWorker, "round", [&](Size round) {
      buildLevel(Level::Outer, [&] {
        buildAxis(inner, innerWorker, "step", [&](Size step) {
          buildTile();
          for (const TileBuffer &buffer : info.buffers)
            if (storage[buffer.value].total)
              compensate(buffer, round * inner.steps + step);
        });
      });
    });
  });
  return success();
}

static LogicalResult distribute(plan::SweepOp sweep, const Hardware &target) {
  FailureOr<SweepInfo> info = SweepInfo::analyze(sweep);
  if (failed(info) || failed(checkLimits(*info)))
    return failure();
  FailureOr<Tiling> tiling = Tiling::of(*info);
  if (failed(tiling))
    return failure();
  if (llvm::any_of(sweep.getOutputs(),
                   [](Value output) {
                     return !llvm::is_contained(
                         cast<ShapedType>(output.getType()).getShape(), 0);
                   }) &&
      failed(Distributor(*info, *tiling, target).run()))
    return failure();
  sweep.erase();
  return success();
}

namespace {
struct DistributePass
    : scull::impl::ScullXPUDistributePassBase<DistributePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target = getHardware(arch, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (auto sweep : getHostOps<plan::SweepOp>(getOperation()))
      if (failed(distribute(sweep, *target)))
        return signalPassFailure();
  }
};
} // namespace
