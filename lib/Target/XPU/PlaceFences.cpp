//===- PlaceFences.cpp - Order the units of a core ------------------------===//

#include "PassSupport.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUPLACEFENCESPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

// Kinds of access, as bits.
constexpr unsigned kScalarRead = 1, kScalarWrite = 2, kVectorRead = 4,
                   kVectorWrite = 8, kDMARead = 16, kDMAWrite = 32;
constexpr unsigned kDMA = kDMARead | kDMAWrite;

/// The earlier accesses that must have ended before those of `kinds` start. A
/// scalar read ends at once, and the two units each keep their own order.
static unsigned getConflicts(unsigned kinds) {
  constexpr std::array<std::pair<unsigned, unsigned>, 6> kRules = {{
      {kScalarRead, kVectorWrite | kDMAWrite},
      {kScalarWrite, kVectorRead | kVectorWrite | kDMA},
      {kVectorRead, kScalarWrite | kDMAWrite},
      {kVectorWrite, kScalarWrite | kDMA},
      {kDMARead, kScalarWrite | kVectorWrite | kDMAWrite},
      {kDMAWrite, kScalarWrite | kVectorRead | kVectorWrite | kDMA},
  }};
  unsigned conflicts = 0;
  for (auto [kind, earlier] : kRules)
    conflicts |= kinds & kind ? earlier : 0;
  return conflicts;
}

namespace {
/// The kinds of access to each buffer.
struct Accesses : DenseMap<Value, unsigned> {
  /// Returns whether anything was new.
  bool add(const Accesses &other) {
    bool grew = false;
    for (auto [buffer, kinds] : other) {
      unsigned &own = (*this)[buffer];
      grew |= (kinds & ~own) != 0;
      own |= kinds;
    }
    return grew;
  }

  /// Charges what `turn` gave to both of the arrays that it may have been.
  void resolve(AlternateOp turn) {
    unsigned kinds = lookup(turn.getNow()) | lookup(turn.getNext());
    erase(turn.getNow());
    erase(turn.getNext());
    (*this)[turn.getEven()] |= kinds;
    (*this)[turn.getOdd()] |= kinds;
  }

  /// An array may be either of what an `xpu.alternate` makes of it.
  unsigned lookUpWithAliases(Value buffer) const {
    unsigned kinds = lookup(buffer);
    if (auto turn = buffer.getDefiningOp<AlternateOp>())
      kinds |= lookup(turn.getEven()) | lookup(turn.getOdd());
    for (Operation *user : buffer.getUsers())
      if (auto turn = dyn_cast<AlternateOp>(user))
        kinds |= lookup(turn.getNow()) | lookup(turn.getNext());
    return kinds;
  }

  /// Ends what `fence` covers. A copy from global memory ends only at a fence
  /// on both of its sides, so one that is under way widens the fence.
  void endAt(FenceOp fence) {
    auto isCovered = [&](Value buffer) {
      FenceScope scope = fence.getScope();
      return scope == FenceScope::All ||
             getSpace(buffer.getType()) ==
                 (scope == FenceScope::Local ? Space::Local : Space::Shared);
    };
    for (auto [buffer, kinds] : *this)
      if (kinds & kDMAWrite && isCovered(buffer))
        fence.setScope(FenceScope::All);
    for (auto &[buffer, kinds] : *this)
      if (isCovered(buffer))
        kinds = 0;
  }
};
} // namespace

/// Everything that `root`, with its regions, touches.
static Accesses summarize(Operation *root) {
  Accesses accesses;
  root->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case(
            [&](memref::LoadOp op) { accesses[op.getMemref()] |= kScalarRead; })
        .Case([&](memref::StoreOp op) {
          accesses[op.getMemref()] |= kScalarWrite;
        })
        .Case([&](VLoadOp op) { accesses[op.getArray()] |= kVectorRead; })
        .Case([&](VStoreOp op) { accesses[op.getArray()] |= kVectorWrite; })
        .Case([&](DMAOp op) {
          accesses[op.getFrom()] |= kDMARead;
          accesses[op.getTo()] |= kDMAWrite;
        });
  });
  if (root->getNumRegions() > 0)
    root->walk([&](AlternateOp turn) { accesses.resolve(turn); });
  return accesses;
}

/// Whether `op` is loops around one transfer, whose pieces do not overlap.
static bool isOneCopy(Operation *op) {
  int transfers = 0, others = 0;
  op->walk([&](Operation *inner) {
    if (isa<DMAOp>(inner))
      ++transfers;
    else if (inner->getNumRegions() == 0 && !isMemoryEffectFree(inner))
      ++others;
  });
  return transfers == 1 && others == 0;
}

/// Builds the narrowest fence that ends those of `pending` for which `matters`
/// gives a kind.
static void fence(OpBuilder b, Location loc, Accesses &pending,
                  function_ref<unsigned(Value)> matters) {
  std::optional<FenceScope> scope;
  for (auto [buffer, kinds] : pending) {
    if (!(kinds & matters(buffer)))
      continue;
    std::optional<Space> space = getSpace(buffer.getType());
    FenceScope own = space == Space::Local ? FenceScope::Local
                     : space == Space::Shared && !(kinds & kDMA)
                         ? FenceScope::Shared
                         : FenceScope::All;
    scope = scope.value_or(own) == own ? own : FenceScope::All;
  }
  if (scope)
    pending.endAt(FenceOp::create(b, loc, *scope));
}

static void placeFences(Block &block, Accesses &pending);

static void placeFences(scf::ForOp loop, Accesses &pending) {
  auto turns = llvm::to_vector(loop.getOps<AlternateOp>());
  bool countsSteps = matchPattern(loop.getStep(), m_One());
  Accesses entry = pending, exit;
  for (bool grew = true; grew;) {
    exit = entry;
    placeFences(*loop.getBody(), exit);
    Accesses again = exit;
    for (AlternateOp turn : turns) {
      if (countsSteps && turn.getStep() == loop.getInductionVar()) {
        again[turn.getNow()] = exit.lookup(turn.getNext());
        again[turn.getNext()] = exit.lookup(turn.getNow());
      } else {
        again.resolve(turn);
      }
    }
    grew = entry.add(again);
  }
  for (AlternateOp turn : turns)
    exit.resolve(turn);
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (trips && !trips->isZero())
    pending.clear();
  pending.add(exit);
}

static void placeFences(Block &block, Accesses &pending) {
  for (Operation &op : block) {
    if (auto given = dyn_cast<FenceOp>(op)) {
      pending.endAt(given);
      continue;
    }
    if (auto turn = dyn_cast<AlternateOp>(op)) {
      unsigned kinds =
          pending.lookup(turn.getEven()) | pending.lookup(turn.getOdd());
      for (Value array : turn.getResults())
        pending[array] |= kinds;
      // Any later fence would also wait for the copy that is about to start.
      fence(OpBuilder(&op), op.getLoc(), pending,
            [&](Value buffer) { return buffer == turn.getNow() ? kDMA : 0; });
      continue;
    }
    Accesses own = summarize(&op);
    fence(OpBuilder(&op), op.getLoc(), pending, [&](Value buffer) {
      std::optional<Space> space = getSpace(buffer.getType());
      if (isa<BarrierOp>(op))
        return space == Space::Shared ? ~kScalarRead : 0;
      // A kernel never reads or overwrites what it has written to global
      // memory.
      return space == Space::Global
                 ? 0
                 : getConflicts(own.lookUpWithAliases(buffer));
    });
    if (op.getNumRegions() == 0 || isOneCopy(&op)) {
      pending.add(own);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      placeFences(loop, pending);
    } else {
      Accesses before = pending;
      for (Region &region : op.getRegions()) {
        for (Block &branch : region) {
          Accesses after = before;
          placeFences(branch, after);
          pending.add(after);
        }
      }
    }
  }
}

namespace {
struct PlaceFencesPass
    : scull::impl::ScullXPUPlaceFencesPassBase<PlaceFencesPass> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    Accesses pending;
    placeFences(*kernel.getBody(), pending);
    fence(OpBuilder::atBlockEnd(kernel.getBody()), kernel.getLoc(), pending,
          [](Value) { return kDMA; });
  }
};
} // namespace
