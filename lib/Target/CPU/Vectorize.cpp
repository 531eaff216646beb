//===- Vectorize.cpp - Write each phase as loops over vectors -------------===//
//
// Upstream's vectoriser takes one reduction at a time and reduces it across
// lanes in every step. A phase stores maps and accumulates in both directions
// in one loop, so its loops are written here.
//
//===----------------------------------------------------------------------===//

#include "scull/Target/CPU/Passes.h"

#include "CacheHints.h"
#include "RegisterTile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCPUVECTORIZEPASS
#include "scull/Target/CPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

namespace {
class Vectorizer {
public:
  Vectorizer(linalg::GenericOp phase, ArrayRef<Update> updates,
             const Hardware &target);
  void run() { buildOuterLoops(0); }

private:
  struct Output {
    Indexed buffer;
    Update update;
    StoreHint hint;
  };

  void buildOuterLoops(unsigned loop);
  void buildInnerLoops();
  /// Runs `body` with the number of copies: all of them, and then fewer for the
  /// rest.
  void buildCopyLoop(function_ref<void(int64_t)> body);
  void buildBlocks(int64_t copies);
  /// Runs the lane loop over `count` elements from `begin`, and gives the
  /// accumulators.
  Carried buildRow(int64_t copies, Size begin, Size count);
  /// Computes one tile. `sums` are the accumulators that are in registers.
  Carried buildStep(const RegisterTile &tile, Carried sums);
  /// How much `index` grows from one lane to the next, if that is known.
  std::optional<int64_t> getLaneStride(Value index, const IRMapping &values);
  /// The first lane of such an index, as a scalar.
  Value getFirstLane(Value index, const IRMapping &values);
  Value buildRead(const RegisterTile &tile, ReadOp read,
                  const IRMapping &values);
  void cloneBody(const RegisterTile &tile, int64_t copy, IRMapping &values);

  /// Calls `visit` for each accumulator in a register, with its output and
  /// copy.
  void forEachSum(const RegisterTile &tile,
                  function_ref<void(const Output &, int64_t)> visit) const;
  Carried startSums(const RegisterTile &tile);
  Carried narrowSums(const RegisterTile &tile, Carried sums);
  void finishSums(const RegisterTile &tile, ArrayRef<Value> sums);

  RegisterTile getTile(int64_t copies, int64_t lanes,
                       std::optional<Size> activeLanes = std::nullopt) {
    return {b, target, schedule, origin, copies, lanes, activeLanes};
  }
  Value broadcast(const RegisterTile &tile, Value value);
  Value getIdentity(const RegisterTile &tile, const Output &output);
  Value getLanes(Value vector, int64_t first, int64_t count);
  /// Whether the target lacks an instruction for `combiner` that keeps NaNs.
  bool isEmulated(Combiner combiner) const;
  Value selectBest(Combiner combiner, Value x, Value y, Value isNaN);
  Value combine(Combiner combiner, Value x, Value y);
  /// As `combine`, for a `sum` whose lanes all end in one total.
  Value accumulate(Combiner combiner, Value sum, Value y);
  Value combinePairwise(Combiner combiner, ArrayRef<Value> values);

  linalg::GenericOp phase;
  const Hardware &target;
  ImplicitLocOpBuilder b;
  SmallVector<Size> loops;
  Schedule schedule;
  SmallVector<Output> outputs;
  /// The current index along each loop.
  SmallVector<Size> origin;
  /// The inputs that are the same for a whole row, loaded ahead of it.
  DenseMap<OpOperand *, SmallVector<Value>> rowInputs;
};
} // namespace

Vectorizer::Vectorizer(linalg::GenericOp phase, ArrayRef<Update> updates,
                       const Hardware &target)
    : phase(phase), target(target), b(phase.getLoc(), phase),
      loops(getLoopSizes(b, phase)),
      schedule(chooseSchedule(phase, loops, target)), origin(loops.size(), 0) {
  for (auto [index, init, update] :
       llvm::enumerate(phase.getDpsInitsMutable(), updates))
    outputs.push_back({{init.get(), phase.getMatchingIndexingMap(&init)},
                       update,
                       getStoreHint(phase, index, target)});
}

Value Vectorizer::broadcast(const RegisterTile &tile, Value value) {
  if (isa<VectorType>(value.getType()))
    return value;
  return b.createOrFold<vector::BroadcastOp>(
      tile.getVectorType(value.getType()), value);
}

Value Vectorizer::getIdentity(const RegisterTile &tile, const Output &output) {
  TypedAttr identity = plan::getIdentity(output.update.combiner,
                                         output.update.element.getType());
  return broadcast(tile, arith::ConstantOp::create(b, identity));
}

bool Vectorizer::isEmulated(Combiner combiner) const {
  return !target.hasMaximum &&
         (combiner == Combiner::maximumf || combiner == Combiner::minimumf);
}

/// Half the instructions of arith.maximumf, which also orders the two zeros.
/// The select keeps a NaN of `x`, and `isNaN` sets all bits, which is a NaN.
Value Vectorizer::selectBest(Combiner combiner, Value x, Value y, Value isNaN) {
  using arith::CmpFPredicate;
  auto type = cast<VectorType>(x.getType());
  Value isBetter = arith::CmpFOp::create(
      b,
      combiner == Combiner::maximumf ? CmpFPredicate::OGT : CmpFPredicate::OLT,
      y, x);
  Value best = arith::SelectOp::create(b, isBetter, y, x);
  VectorType bits = type.clone(b.getIntegerType(type.getElementTypeBitWidth()));
  Value nanBits = arith::ExtSIOp::create(b, bits, isNaN);
  return arith::BitcastOp::create(
      b, type,
      arith::OrIOp::create(b, arith::BitcastOp::create(b, bits, best),
                           nanBits));
}

Value Vectorizer::combine(Combiner combiner, Value x, Value y) {
  if (!isEmulated(combiner) || !isa<VectorType>(x.getType()))
    return arith::getReductionOp(combiner, b, b.getLoc(), x, y);
  return selectBest(combiner, x, y,
                    arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, y, y));
}

Value Vectorizer::accumulate(Combiner combiner, Value sum, Value y) {
  int64_t half = cast<VectorType>(y.getType()).getNumElements() / 2;
  if (!isEmulated(combiner) || half < schedule.lanes)
    return combine(combiner, sum, y);
  // Any lane may keep a NaN, so one comparison serves two registers.
  Value low = getLanes(y, 0, half);
  Value isNaN = arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, low,
                                      getLanes(y, half, half));
  Value none = arith::ConstantOp::create(b, b.getZeroAttr(isNaN.getType()));
  return selectBest(combiner, sum, y,
                    vector::ShuffleOp::create(
                        b, isNaN, none, llvm::to_vector(llvm::seq(2 * half))));
}

Value Vectorizer::getLanes(Value vector, int64_t first, int64_t count) {
  return b.createOrFold<vector::ExtractStridedSliceOp>(
      vector, ArrayRef{first}, ArrayRef{count}, ArrayRef<int64_t>{1});
}

Value Vectorizer::combinePairwise(Combiner combiner, ArrayRef<Value> values) {
  if (values.size() == 1)
    return values.front();
  size_t half = values.size() / 2;
  Value first = combinePairwise(combiner, values.take_front(half));
  return combine(combiner, first,
                 combinePairwise(combiner, values.drop_front(half)));
}

//===----------------------------------------------------------------------===//
// Accumulators in registers
//===----------------------------------------------------------------------===//

void Vectorizer::forEachSum(
    const RegisterTile &tile,
    function_ref<void(const Output &, int64_t)> visit) const {
  for (const Output &output : outputs)
    if (output.update.combiner != Combiner::assign &&
        !tile.hasLanes(output.buffer))
      for (int64_t copy :
           llvm::seq(tile.hasCopies(output.buffer) ? tile.getCopies() : 1))
        visit(output, copy);
}

Carried Vectorizer::startSums(const RegisterTile &tile) {
  Carried sums;
  forEachSum(tile, [&](const Output &output, int64_t) {
    sums.push_back(getIdentity(tile, output));
  });
  return sums;
}

/// Folds interleaved accumulators down to the lanes of `tile`.
Carried Vectorizer::narrowSums(const RegisterTile &tile, Carried sums) {
  Value *sum = sums.begin();
  forEachSum(tile, [&](const Output &output, int64_t) {
    SmallVector<Value> parts;
    for (int64_t part : llvm::seq(schedule.interleave))
      parts.push_back(getLanes(*sum, part * schedule.lanes, schedule.lanes));
    *sum++ = combinePairwise(output.update.combiner, parts);
  });
  return sums;
}

void Vectorizer::finishSums(const RegisterTile &tile, ArrayRef<Value> sums) {
  SmallVector<Value> totals;
  forEachSum(tile, [&](const Output &output, int64_t copy) {
    if (copy == 0)
      totals = tile.load(output.buffer);
    Value lanes = sums.consume_front();
    // In halves, so that the order is the same on every run and every CPU.
    for (int64_t half = schedule.lanes / 2; half > 0; half /= 2) {
      Value low = getLanes(lanes, 0, half);
      lanes = combine(output.update.combiner, low, getLanes(lanes, half, half));
    }
    totals[copy] = combine(output.update.combiner, totals[copy],
                           vector::ExtractOp::create(b, lanes, 0));
    if (copy + 1 == std::ssize(totals))
      tile.store(output.buffer, totals);
  });
}

//===----------------------------------------------------------------------===//
// One step
//===----------------------------------------------------------------------===//

std::optional<int64_t> Vectorizer::getLaneStride(Value index,
                                                 const IRMapping &values) {
  if (!isa<VectorType>(values.lookupOrDefault(index).getType()))
    return 0;
  Operation *op = index.getDefiningOp();
  if (isa_and_nonnull<linalg::IndexOp>(op))
    return 1;
  if (isa_and_nonnull<arith::MulIOp>(op) &&
      getConstantIntValue(op->getOperand(1)) == -1)
    return llvm::transformOptional(getLaneStride(op->getOperand(0), values),
                                   std::negate());
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  std::optional<int64_t> x = getLaneStride(op->getOperand(0), values),
                         y = getLaneStride(op->getOperand(1), values);
  if (!x || !y)
    return std::nullopt;
  return isa<arith::AddIOp>(op) ? *x + *y : *x - *y;
}

Value Vectorizer::getFirstLane(Value index, const IRMapping &values) {
  if (Value own = values.lookupOrDefault(index);
      !isa<VectorType>(own.getType()))
    return own;
  Operation *op = index.getDefiningOp();
  if (isa<linalg::IndexOp>(op))
    return origin[*schedule.laneLoop].toValue(b);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getFirstLane(operand, values);
  });
  return mlir::clone(b, op, op->getResultTypes(), operands)->getResult(0);
}

Value Vectorizer::buildRead(const RegisterTile &tile, ReadOp read,
                            const IRMapping &values) {
  Value mask = values.lookupOrDefault(read.getMask());
  std::optional<int64_t> stride = getLaneStride(read.getIndex(), values);
  if (!isa<VectorType>(mask.getType()) && (stride == 0 || stride == 1))
    return tile.readRun(read.getSource(), getFirstLane(read.getIndex(), values),
                        mask, stride == 1);
  Value indices = broadcast(tile, values.lookupOrDefault(read.getIndex()));
  return tile.read(read.getSource(), indices, broadcast(tile, mask), stride);
}

/// Values that are the same in all lanes stay scalars.
void Vectorizer::cloneBody(const RegisterTile &tile, int64_t copy,
                           IRMapping &values) {
  for (Operation &op : phase.getBody()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      values.map(index.getResult(), tile.getIndex(index.getDim(), copy));
      continue;
    }
    if (auto read = dyn_cast<ReadOp>(op)) {
      values.map(read.getResult(), buildRead(tile, read, values));
      continue;
    }
    if (llvm::any_of(phase.getRegionOutputArgs(), [&](Value old) {
          return llvm::is_contained(op.getOperands(), old);
        }))
      continue;
    Operation *clone = b.clone(op, values);
    if (llvm::none_of(clone->getOperandTypes(), llvm::IsaPred<VectorType>))
      continue;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(clone);
    for (OpOperand &operand : clone->getOpOperands())
      operand.set(broadcast(tile, operand.get()));
    for (Value result : clone->getResults())
      result.setType(tile.getVectorType(result.getType()));
  }
}

Carried Vectorizer::buildStep(const RegisterTile &tile, Carried sums) {
  SmallVector<IRMapping, 0> values(tile.getCopies());
  for (const Prefetch &parts : getPrefetches(phase)) {
    OpOperand *input = phase.getDpsInputOperand(parts.input);
    tile.prefetch({input->get(), phase.getMatchingIndexingMap(input)}, parts,
                  schedule.laneLoop ? loops[*schedule.laneLoop] : 1);
  }
  for (OpOperand *input : phase.getDpsInputOperands()) {
    if (!phase.payloadUsesValueFromOperand(input))
      continue;
    SmallVector<Value> loaded = rowInputs.lookup(input);
    if (loaded.empty())
      loaded = tile.load({input->get(), phase.getMatchingIndexingMap(input)});
    for (auto [copy, mapping] : llvm::enumerate(values))
      mapping.map(phase.getMatchingBlockArgument(input),
                  loaded[copy % loaded.size()]);
  }
  for (int64_t copy : llvm::seq(tile.getCopies()))
    cloneBody(tile, copy, values[copy]);

  Value *sum = sums.begin();
  for (const Output &output : outputs) {
    auto [element, combiner] = output.update;
    bool hasLanes = tile.hasLanes(output.buffer);
    SmallVector<Value> results;
    for (IRMapping &mapping : values)
      results.push_back(broadcast(tile, mapping.lookupOrDefault(element)));
    if (combiner == Combiner::assign) {
      if (!hasLanes)
        for (Value &result : results)
          result = b.createOrFold<vector::ExtractOp>(result, 0);
      tile.store(output.buffer, results, output.hint);
      continue;
    }
    if (!tile.hasCopies(output.buffer))
      results = {combinePairwise(combiner, results)};
    if (hasLanes) {
      for (auto [result, old] :
           llvm::zip_equal(results, tile.load(output.buffer)))
        result = combine(combiner, old, result);
      tile.store(output.buffer, results);
      continue;
    }
    for (Value result : results) {
      if (tile.getMask())
        result = arith::SelectOp::create(b, tile.getMask(), result,
                                         getIdentity(tile, output));
      *sum = accumulate(combiner, *sum, result);
      ++sum;
    }
  }
  return sums;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

Carried Vectorizer::buildRow(int64_t copies, Size begin, Size count) {
  int64_t lanes = schedule.lanes, wide = lanes * schedule.interleave;
  RegisterTile row = getTile(copies, lanes);
  for (OpOperand *input : phase.getDpsInputOperands())
    if (Indexed operand = {input->get(), phase.getMatchingIndexingMap(input)};
        phase.payloadUsesValueFromOperand(input) && !row.hasLanes(operand))
      rowInputs[input] = row.load(operand);

  Size done = 0;
  Carried sums;
  auto advanceTo = [&](Size end, int64_t width, bool isTail) {
    sums = buildLoop(b, done, end, width, sums, [&](Size index, Carried sums) {
      if (schedule.laneLoop)
        origin[*schedule.laneLoop] = begin + index;
      return buildStep(
          getTile(copies, width,
                  isTail ? std::optional(count - index) : std::nullopt),
          std::move(sums));
    });
    done = end;
  };
  if (Size end = roundDown(b, count, wide); wide > lanes && !end.is(0)) {
    sums = startSums(getTile(copies, wide));
    advanceTo(end, wide, /*isTail=*/false);
    sums = narrowSums(row, std::move(sums));
  } else {
    sums = startSums(row);
  }
  advanceTo(roundDown(b, count, lanes), lanes, /*isTail=*/false);
  advanceTo(count, lanes, /*isTail=*/true);
  return sums;
}

/// Passes a sum on to the next level before its rounding errors build up.
void Vectorizer::buildBlocks(int64_t copies) {
  RegisterTile row = getTile(copies, schedule.lanes);
  bool hasSum = false;
  forEachSum(row, [&](const Output &output, int64_t) {
    hasSum |= output.update.combiner == Combiner::addf;
  });
  if (!schedule.laneLoop || !hasSum)
    return finishSums(
        row,
        buildRow(copies, 0, schedule.laneLoop ? loops[*schedule.laneLoop] : 1));
  int64_t group = schedule.getElementsPerUpdate(*schedule.laneLoop);
  buildTileLoop(
      b, loops[*schedule.laneLoop], group, [&](Size first, Size length) {
        auto addBlock = [&](Size begin, Size count, Carried totals) {
          Carried sums = buildRow(copies, first + begin, count);
          size_t next = 0;
          forEachSum(row, [&](const Output &output, int64_t) {
            totals[next] =
                combine(output.update.combiner, totals[next], sums[next]);
            ++next;
          });
          return totals;
        };
        finishSums(row, buildTileLoop(b, length, group / kSumBlock,
                                      startSums(row), addBlock));
      });
}

void Vectorizer::buildCopyLoop(function_ref<void(int64_t)> body) {
  if (!schedule.copyLoop)
    return body(1);
  unsigned loop = *schedule.copyLoop;
  SmallVector<int64_t> steps = {schedule.copies, schedule.fewerCopies, 1};
  steps.erase(llvm::unique(steps), steps.end());
  Size done = 0;
  for (int64_t copies : steps) {
    Size end = roundDown(b, loops[loop], copies);
    buildLoop(b, done, end, copies, [&](Size index) {
      origin[loop] = index;
      body(copies);
    });
    done = end;
  }
}

void Vectorizer::buildInnerLoops() {
  if (!schedule.copiesInnermost || !schedule.laneLoop)
    return buildCopyLoop([&](int64_t copies) { buildBlocks(copies); });
  buildTileLoop(
      b, loops[*schedule.laneLoop], schedule.lanes * schedule.interleave,
      [&](Size begin, Size count) {
        buildCopyLoop([&](int64_t copies) { buildRow(copies, begin, count); });
      });
}

void Vectorizer::buildOuterLoops(unsigned loop) {
  if (loop == loops.size())
    return buildInnerLoops();
  if (loop == schedule.laneLoop || loop == schedule.copyLoop)
    return buildOuterLoops(loop + 1);
  buildLoop(b, 0, loops[loop], 1, [&](Size index) {
    origin[loop] = index;
    buildOuterLoops(loop + 1);
  });
}

static linalg::GenericOp toPhase(linalg::FillOp fill) {
  ImplicitLocOpBuilder b(fill.getLoc(), fill);
  Value value = fill.value(), buffer = fill.output();
  AffineMap map =
      b.getMultiDimIdentityMap(cast<ShapedType>(buffer.getType()).getRank());
  linalg::GenericOp phase =
      buildPhase(b, {}, {buffer, map}, Combiner::assign,
                 [&](ImplicitLocOpBuilder &, ValueRange) { return value; });
  fill.erase();
  return phase;
}

namespace {
struct VectorizePass : scull::impl::ScullCPUVectorizePassBase<VectorizePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Hardware> target =
        Hardware::get(isaName, getOperation().getLoc());
    if (failed(target))
      return signalPassFailure();
    SmallVector<linalg::GenericOp> phases;
    getOperation().walk([&](linalg::LinalgOp op) {
      if (auto phase = dyn_cast<linalg::GenericOp>(*op))
        phases.push_back(phase);
      else if (isa<linalg::FillOp>(op) && op.hasPureBufferSemantics())
        phases.push_back(toPhase(cast<linalg::FillOp>(op)));
    });
    for (linalg::GenericOp phase : phases) {
      FailureOr<SmallVector<Update>> updates = matchPhase(phase);
      if (failed(updates))
        return signalPassFailure();
      Vectorizer(phase, *updates, *target).run();
      phase.erase();
    }
    getOperation().walk([](rt::StreamedOp op) {
      op.replaceAllUsesWith(op.getSource());
      op.erase();
    });
  }
};
} // namespace
