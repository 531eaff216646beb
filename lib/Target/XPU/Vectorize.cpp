//===- Vectorize.cpp - Write each phase as loops over vectors -------------===//

#include "LanePlan.h"
#include "PassSupport.h"
#include "VectorUnit.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/Loops.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLXPUVECTORIZEPASS
#include "scull/Target/XPU/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;
using plan::Combiner;

namespace {
class Vectorizer {
public:
  explicit Vectorizer(linalg::GenericOp phase);
  void run();

private:
  /// Up to 16 neighbours along the last loop, or all of a scalar phase's.
  struct Lanes {
    Size first, count;
    /// Null if there are 16.
    Value mask;
    /// The vector or the mask of each value that has one so far.
    IRMapping vectors;
  };

  bool isAligned(OpOperand &operand);
  /// How many loops enclose the accumulator of `output`, if it can have one.
  size_t getDepth(unsigned output);
  void buildLoops();
  void buildRow();
  void buildVectors(Lanes &lanes, VectorUnit &unit);
  void buildRun(const LanePlan::Run &run, Lanes &lanes);
  void cloneScalar(Operation *op, Size lane, IRMapping &values);
  void foldLanes(ArrayRef<unsigned> outputs);

  bool isShared(unsigned operand) const {
    return getSpace(views[operand].base.getType()) == Space::Shared;
  }
  Value loadVector(unsigned operand, const Lanes &lanes);
  Value getVector(Value value, Lanes &lanes);
  Value getScalar(Value value, Size lane, IRMapping &values);
  /// The one of `sums`, which are like `accumulators`, that `output` has.
  Value *findAccumulator(unsigned output, Carried &sums) const {
    const unsigned *found = llvm::find(accumulated, output);
    return found == accumulated.end() ? nullptr
                                      : &sums[found - accumulated.begin()];
  }
  Value locate(unsigned operand, Size lane);
  void update(unsigned output, Size lane, Value element);
  unsigned getOperand(unsigned output) {
    return phase.getNumDpsInputs() + output;
  }

  linalg::GenericOp phase;
  ImplicitLocOpBuilder b;
  SmallVector<Size> loops;
  SmallVector<View> views;
  std::optional<LanePlan> plan;
  bool usesVectors = false;
  SmallVector<Value> slots;

  /// Of the loops around the last.
  SmallVector<Size> indices;
  IRMapping uniforms;
  /// The registers in which some outputs accumulate, and those outputs.
  Carried accumulators;
  SmallVector<unsigned> accumulated;
};
} // namespace

Vectorizer::Vectorizer(linalg::GenericOp phase)
    : phase(phase), b(phase.getLoc(), phase),
      loops(plan::getLoopSizes(b, phase)) {
  for (Value operand : phase->getOperands())
    views.push_back(View::of(b, operand));
  auto aligned = [&](OpOperand &operand) { return isAligned(operand); };
  // Passing shared memory through slots would only add work.
  bool isSharedAligned =
      llvm::all_of(phase->getOpOperands(), [&](OpOperand &operand) {
        return !isShared(operand.getOperandNumber()) || !hasLanes(operand) ||
               isAligned(operand);
      });
  if (!loops.empty() && isSharedAligned &&
      getKnownBound(loops.back().toFoldResult(b)).value_or(kLanes) >= kMinLanes)
    usesVectors = plan.emplace(phase, aligned).isWorthwhile();
  if (!usesVectors)
    plan.emplace(phase, nullptr);
}

bool Vectorizer::isAligned(OpOperand &operand) {
  const View &view = views[operand.getOperandNumber()];
  AffineMap map = phase.getMatchingIndexingMap(&operand);
  auto isWholeVectors = [&](Size size) {
    return getKnownDivisor(size.toFoldResult(b)) % kLanes == 0;
  };
  if (!hasLanes(operand) || !holdsVectors(view.getBaseType()) ||
      !isWholeVectors(view.offset))
    return false;
  return llvm::all_of(llvm::enumerate(view.strides), [&](auto stride) {
    if (map.getResult(stride.index()).isFunctionOfDim(loops.size() - 1))
      return stride.value().is(1);
    return isWholeVectors(stride.value()) ||
           getKnownBound(view.sizes[stride.index()].toFoldResult(b)) == 1;
  });
}

Value Vectorizer::locate(unsigned operand, Size lane) {
  SmallVector<Size> own;
  for (AffineExpr index :
       phase.getMatchingIndexingMap(&phase->getOpOperand(operand))
           .getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    // A loop that has not been entered runs once.
    own.push_back(!loop                                    ? 0
                  : loop.getPosition() + 1 == loops.size() ? lane
                  : loop.getPosition() < indices.size()
                      ? indices[loop.getPosition()]
                      : 0);
  }
  return views[operand].locate(own).toValue(b);
}

Value Vectorizer::getScalar(Value value, Size lane, IRMapping &values) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (argument && argument.getOwner() == phase.getBody() &&
      !values.contains(value)) {
    unsigned operand = argument.getArgNumber();
    values.map(value, memref::LoadOp::create(b, views[operand].base,
                                             locate(operand, lane)));
  }
  return values.lookupOrDefault(value);
}

void Vectorizer::cloneScalar(Operation *op, Size lane, IRMapping &values) {
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    Size own =
        index.getDim() + 1 == loops.size() ? lane : indices[index.getDim()];
    return values.map(index.getResult(), own.toValue(b));
  }
  op->walk([&](Operation *user) {
    for (Value operand : user->getOperands())
      getScalar(operand, lane, values);
  });
  b.clone(*op, values);
}

void Vectorizer::update(unsigned output, Size lane, Value element) {
  Value array = views[getOperand(output)].base;
  Value index = locate(getOperand(output), lane);
  if (Combiner kind = plan->outputs[output].update.combiner;
      kind != Combiner::assign)
    element = arith::getReductionOp(
        kind, b, b.getLoc(), memref::LoadOp::create(b, array, index), element);
  memref::StoreOp::create(b, element, array, index);
}

/// Shared memory has no masked accesses. It needs none, since the exchanges
/// give no part of an aligned vector to another core.
Value Vectorizer::loadVector(unsigned operand, const Lanes &lanes) {
  Value vector =
      VLoadOp::create(b, views[operand].base, locate(operand, lanes.first),
                      isShared(operand) ? Value() : lanes.mask);
  if (!lanes.mask || !isShared(operand))
    return vector;
  Value zero =
      arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(vector)));
  return VSelectOp::create(b, lanes.mask, vector, VSplatOp::create(b, zero));
}

/// Gives a scalar where all lanes are equal, except for a mask.
Value Vectorizer::getVector(Value value, Lanes &lanes) {
  if (Value known = lanes.vectors.lookupOrNull(value))
    return known;
  Value vector;
  if (plan->getPlace(value).unit != Unit::Uniform) {
    unsigned operand = cast<BlockArgument>(value).getArgNumber();
    vector = loadVector(operand, lanes);
  } else if (vector = uniforms.lookupOrDefault(value);
             vector.getType().isInteger(1)) {
    Value all = arith::ConstantIntOp::create(b, kAllLanes, 32);
    vector = b.createOrFold<arith::SelectOp>(
        vector, all, arith::ConstantIntOp::create(b, 0, 32));
  }
  lanes.vectors.map(value, vector);
  return vector;
}

static Value bitcast(ImplicitLocOpBuilder &b, Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(element) : element;
  return type == value.getType() ? value
                                 : arith::BitcastOp::create(b, type, value);
}

void Vectorizer::buildRun(const LanePlan::Run &run, Lanes &lanes) {
  auto masks = llvm::filter_to_vector(run.results, isMask);
  auto inputs = llvm::filter_to_vector(run.inputs, std::not_fn(isMask));
  auto results = llvm::filter_to_vector(run.results, std::not_fn(isMask));
  Value start = Size(0).toValue(b);
  for (auto [input, slot] : llvm::zip(inputs, slots))
    VStoreOp::create(b, bitcast(b, lanes.vectors.lookup(input), b.getF32Type()),
                     slot, start, Value());

  // A scalar phase has no masks to build, and carries its sums instead.
  Carried initial(masks.size(), arith::ConstantIntOp::create(b, 0, 32));
  if (!usesVectors)
    initial = accumulators;
  Carried built =
      buildLoop(b, 0, lanes.count, 1, initial, [&](Size at, Carried carried) {
        Size lane = lanes.first + at;
        Value index = at.toValue(b);
        Value shift = b.createOrFold<arith::IndexCastOp>(b.getI32Type(), index);
        IRMapping values = uniforms;
        for (auto [input, slot] : llvm::zip(inputs, slots))
          values.map(input, bitcast(b, memref::LoadOp::create(b, slot, index),
                                    input.getType()));
        for (Value input : llvm::make_filter_range(run.inputs, isMask))
          values.map(input, arith::TruncIOp::create(
                                b, b.getI1Type(),
                                arith::ShRUIOp::create(
                                    b, lanes.vectors.lookup(input), shift)));
        for (Operation *op : run.ops)
          cloneScalar(op, lane, values);
        for (auto [result, slot] : llvm::zip(results, slots))
          memref::StoreOp::create(
              b, bitcast(b, getScalar(result, lane, values), b.getF32Type()),
              slot, index);
        for (auto [mask, all] : llvm::zip(masks, carried)) {
          Value bit = arith::ExtUIOp::create(b, b.getI32Type(),
                                             getScalar(mask, lane, values));
          all = arith::OrIOp::create(b, all,
                                     arith::ShLIOp::create(b, bit, shift));
        }
        // An output may also be an input, so all loads come first.
        auto elements = llvm::map_to_vector(run.outputs, [&](unsigned output) {
          return getScalar(plan->outputs[output].update.element, lane, values);
        });
        for (auto [output, element] : llvm::zip_equal(run.outputs, elements)) {
          if (Value *sum = findAccumulator(output, carried))
            *sum = arith::getReductionOp(plan->outputs[output].update.combiner,
                                         b, b.getLoc(), *sum, element);
          else
            update(output, lane, element);
        }
        return carried;
      });
  if (!usesVectors)
    accumulators = built;
  lanes.vectors.map(masks, built);
  for (auto [result, slot] : llvm::zip(results, slots))
    lanes.vectors.map(result,
                      bitcast(b, VLoadOp::create(b, slot, start, lanes.mask),
                              result.getType()));
}

void Vectorizer::buildVectors(Lanes &lanes, VectorUnit &unit) {
  for (size_t runs = 0; runs <= plan->runs.size(); ++runs) {
    if (runs > 0)
      buildRun(plan->runs[runs - 1], lanes);
    for (Operation *op : plan->ops) {
      if (auto [where, after] = plan->getPlace(op);
          where != Unit::Vector || after != runs)
        continue;
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value operand) {
            return getVector(operand, lanes);
          });
      lanes.vectors.map(op->getResult(0), unit.build(op, operands));
    }
  }

  auto elements = llvm::map_to_vector(plan->outputs, [&](const auto &output) {
    return output.isVector ? getVector(output.update.element, lanes) : Value();
  });
  for (auto [index, output, computed] :
       llvm::enumerate(plan->outputs, elements)) {
    Combiner combiner = output.update.combiner;
    Value element = computed;
    if (!output.isVector)
      continue;
    if (output.isHorizontal) {
      if (lanes.mask)
        element = unit.select(lanes.mask, element,
                              unit.constant(plan::getIdentity(
                                  combiner, getElementTypeOrSelf(element))));
      Value &sum = *findAccumulator(index, accumulators);
      sum = unit.combine(combiner, sum, element);
      continue;
    }
    unsigned operand = getOperand(index);
    if (combiner != Combiner::assign)
      element = unit.combine(combiner, loadVector(operand, lanes), element);
    element = unit.toVector(element);
    VStoreOp::create(b, element, views[operand].base,
                     locate(operand, lanes.first),
                     isShared(operand) ? Value() : lanes.mask);
  }
}

void Vectorizer::buildRow() {
  uniforms.clear();
  for (BlockArgument input : phase.getRegionInputArgs())
    if (!input.use_empty() && plan->getPlace(input).unit == Unit::Uniform)
      getScalar(input, 0, uniforms);
  for (Operation *op : plan->ops)
    if (plan->getPlace(op).unit == Unit::Uniform)
      cloneScalar(op, 0, uniforms);
  if (!usesVectors) {
    Lanes lanes = {0, loops.empty() ? 1 : loops.back()};
    return buildRun(plan->runs.front(), lanes);
  }
  VectorUnit unit(b, arith::ConstantIndexOp::create(b, 0));
  accumulators = buildLoop(
      b, 0, loops.back(), kLanes, accumulators, [&](Size first, Carried sums) {
        accumulators = std::move(sums);
        Lanes lanes = {first, getTileExtent(b, loops.back(), first, kLanes)};
        if (!lanes.count.is(kLanes)) {
          Value one = arith::ConstantIntOp::create(b, 1, 32);
          Value count = b.createOrFold<arith::IndexCastOp>(
              b.getI32Type(), lanes.count.toValue(b));
          lanes.mask = b.createOrFold<arith::SubIOp>(
              b.createOrFold<arith::ShLIOp>(one, count), one);
          setName(lanes.mask, "tail");
        }
        buildVectors(lanes, unit);
        return accumulators;
      });
}

size_t Vectorizer::getDepth(unsigned output) {
  AffineMap map = phase.getMatchingIndexingMap(phase.getDpsInitOperand(output));
  size_t depth = loops.size();
  while (depth > 0 &&
         (!map.isFunctionOfDim(depth - 1) || loops[depth - 1].is(1)))
    --depth;
  return depth;
}

/// Takes the last accumulators, which are those of `outputs`, to memory.
void Vectorizer::foldLanes(ArrayRef<unsigned> outputs) {
  Value start = Size(0).toValue(b);
  Carried folded;
  for (auto [sum, slot, output] : llvm::zip(
           ArrayRef(accumulators).take_back(outputs.size()), slots, outputs)) {
    VStoreOp::create(b, bitcast(b, sum, b.getF32Type()), slot, start, Value());
    folded.push_back(arith::ConstantOp::create(
        b, plan::getIdentity(plan->outputs[output].update.combiner,
                             getElementTypeOrSelf(sum))));
  }
  folded = buildLoop(b, 0, kLanes, 1, folded, [&](Size lane, Carried sums) {
    for (auto [sum, slot, output] : llvm::zip(sums, slots, outputs)) {
      Value next = memref::LoadOp::create(b, slot, lane.toValue(b));
      sum = arith::getReductionOp(plan->outputs[output].update.combiner, b,
                                  b.getLoc(), sum,
                                  bitcast(b, next, sum.getType()));
    }
    return sums;
  });
  for (auto [output, sum] : llvm::zip_equal(outputs, folded))
    update(output, 0, sum);
  accumulators.pop_back_n(outputs.size());
}

void Vectorizer::buildLoops() {
  size_t depth = indices.size(), outer = accumulated.size();
  for (auto [index, output] : llvm::enumerate(plan->outputs)) {
    auto [element, combiner] = output.update;
    if (combiner == Combiner::assign || getDepth(index) != depth ||
        (usesVectors && !(output.isVector && output.isHorizontal)))
      continue;
    Value identity = arith::ConstantOp::create(
        b, plan::getIdentity(combiner, element.getType()));
    accumulated.push_back(index);
    accumulators.push_back(usesVectors ? VSplatOp::create(b, identity)
                                       : identity);
  }
  if (depth + 1 >= loops.size()) {
    buildRow();
  } else {
    accumulators = buildLoop(b, 0, loops[depth], 1, accumulators,
                             [&](Size index, Carried sums) {
                               accumulators = std::move(sums);
                               indices.push_back(index);
                               buildLoops();
                               indices.pop_back();
                               return accumulators;
                             });
  }
  while (!usesVectors && accumulated.size() > outer)
    update(accumulated.pop_back_val(), 0, accumulators.pop_back_val());
  while (accumulated.size() > outer) {
    size_t count = std::min(accumulated.size() - outer, slots.size());
    foldLanes(ArrayRef(accumulated).take_back(count));
    accumulated.pop_back_n(count);
  }
}

void Vectorizer::run() {
  for (int64_t slot = 0; slot < plan->slots; ++slot)
    slots.push_back(ArrayOp::create(
        b, getFlatType(kLanes, b.getF32Type(), Space::Local), "lanes"));
  buildLoops();
  phase.erase();
}

static LogicalResult checkPhase(linalg::GenericOp phase) {
  auto isOnCore = [](Value operand) {
    Type type = getBase(operand).getType();
    return isFlat(type) &&
           getSpace(type).value_or(Space::Global) != Space::Global;
  };
  if (!llvm::all_of(phase->getOperands(), isOnCore) ||
      !plan::hasPlainIndexing(phase))
    return phase.emitOpError(
        "must index parts of local or shared arrays by its loops alone");
  if (phase.getNumDpsInits() == 0)
    return phase.emitOpError("must have an output");
  for (unsigned output : llvm::seq<unsigned>(phase.getNumDpsInits()))
    if (failed(plan::matchUpdate(phase, output)))
      return phase.emitOpError("must store or accumulate output ") << output;
  for (Operation &op : phase.getBody()->without_terminator())
    if (op.getNumResults() == 0)
      return op.emitOpError("cannot be vectorised");
  return success();
}

namespace {
struct VectorizePass : scull::impl::ScullXPUVectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    for (auto phase : collectOnDevice<linalg::GenericOp>(getOperation())) {
      if (failed(checkPhase(phase)))
        return signalPassFailure();
      Vectorizer(phase).run();
    }
  }
};
} // namespace
