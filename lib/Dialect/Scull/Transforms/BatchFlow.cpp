//===- BatchFlow.cpp - The batched form of ops with regions ---------------===//

#include "Batcher.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::scull;
using Values = Batcher::Values;

Values Batcher::batchBody(Block &body, ValueRange arguments,
                          const BitVector &wanted) {
  map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    visit(&op);
  Values given;
  for (auto [index, old] : llvm::enumerate(body.back().getOperands()))
    given.push_back(wanted.test(index) ? getBatched(old) : get(old));
  return given;
}

BitVector Batcher::findBatched(Block &body, const BitVector &batched) {
  DenseSet<Value> found;
  for (unsigned index : batched.set_bits())
    found.insert(body.getArgument(index));
  auto differs = [&](Value old) {
    // Where only some examples run, any check may batch its result.
    return !active.isNull() ||
           (old.getParentBlock() == &body ? found.contains(old)
                                          : isBatched(old));
  };
  for (Operation &op : body)
    if (llvm::any_of(getOperandsAndCaptures(&op), differs))
      found.insert_range(op.getResults());
  BitVector given;
  for (Value old : body.back().getOperands())
    given.push_back(differs(old));
  return given;
}

BitVector Batcher::findCarried(Block &body, ValueRange inits,
                               ValueRange inputs) {
  BitVector arguments;
  for (Value old : llvm::concat<Value>(inits, inputs))
    arguments.push_back(isBatched(old));
  while (true) {
    BitVector given = findBatched(body, arguments), before = arguments;
    for (size_t index : llvm::seq(inits.size()))
      given[index] = arguments[index] = arguments[index] || given[index];
    if (arguments == before)
      return given;
  }
}

Values Batcher::getStart(ValueRange inits, const BitVector &batched) {
  Values start;
  for (auto [index, old] : llvm::enumerate(inits))
    start.push_back(batched.test(index) ? getBatched(old) : get(old));
  return start;
}

Expr Batcher::choose(Expr mask, Expr taken, Expr other) {
  auto trailing = llvm::to_vector(llvm::seq<int64_t>(1, taken.getRank()));
  return select(trailing.empty() ? mask : mask.apply<ExpandDimsOp>(trailing),
                taken, other);
}

Values Batcher::batchMasked(Block &body, ValueRange arguments, Expr mask) {
  llvm::SaveAndRestore running(active, mask);
  return batchBody(body, arguments,
                   BitVector(body.back().getNumOperands(), true));
}

Values Batcher::refuseUnmasked(Operation *op) {
  op->emitOpError("must be decided by a mask to be batched: run "
                  "scull-normalize-flow first");
  isBroken = true;
  return op->getResults();
}

Values Batcher::batchLoop(LoopOp op) {
  Block &body = op.getRegion().front();
  BitVector batched = findCarried(body, op.getInits(), op.getInputs());
  Values inputs;
  for (Value old : op.getInputs())
    inputs.push_back(isBatched(old) ? moveAxis(get(old), 0, 1) : get(old));
  auto step = [&](ValueRange carried, ValueRange rows) {
    return batchBody(body, llvm::to_vector(llvm::concat<Value>(carried, rows)),
                     batched);
  };
  Values results =
      buildLoop(b, get(op.getSteps()), getStart(op.getInits(), batched), inputs,
                op.getReverse(), step)
          .getResults();
  for (size_t index : llvm::seq(op.getInits().size(), results.size()))
    if (batched.test(index))
      results[index] = moveAxis(b(results[index]), 1, 0);
  return results;
}

// The slopes of a side that an example does not take may be NaN, so they are
// cut off. Those of a shared value are summed first. Such an example then
// computes with the values of one that does take the side.
void Batcher::guardSlopes(ValueRange captured, Expr mask) {
  auto hasSlope = [](Value old) {
    return isa<FloatType>(getElementTypeOrSelf(old)) &&
           !matchUniformNumber(old);
  };
  bool borrows = size > 0 && llvm::any_of(captured, [&](Value old) {
                   return hasSlope(old) && !isBatched(old);
                 });
  Expr lender, isTaken;
  if (borrows) {
    lender = select(mask,
                    b.make<IotaOp>(mask.getType().clone(b.getI64Type()),
                                   ValueRange(), 0),
                    -1.0)
                 .apply<ReduceMaxOp>(ArrayRef<int64_t>{0}, false);
    isTaken = lender >= 0.0;
  }
  for (Value old : captured) {
    Expr value = get(old);
    if (!isBatched(old)) {
      if (borrows && hasSlope(old))
        values.map(old, Value(select(isTaken, value, stopGradient(value))));
    } else if (borrows) {
      Expr index = reshape(lender, SmallVector<Size>(value.getRank(), 1));
      values.map(old, Value(choose(mask, value,
                                   stopGradient(value).apply<GatherOrZeroOp>(
                                       index, int64_t(0)))));
    } else if (hasSlope(old)) {
      values.map(old, Value(choose(mask, value, stopGradient(value))));
    }
  }
}

Values Batcher::batchIf(scf::IfOp op) {
  Value deciding = getDecidingMask(op);
  if (!deciding)
    return refuseUnmasked(op);
  auto getSide = [&](bool isTrue) -> Block & {
    return *(isTrue ? op.thenBlock() : op.elseBlock());
  };
  if (!isBatched(deciding)) {
    BitVector batched = findBatched(getSide(true), {});
    batched |= findBatched(getSide(false), {});
    return buildIf(b, get(deciding), [&](bool isTrue) {
      return batchBody(getSide(isTrue), {}, batched);
    });
  }

  // Each example runs both sides.
  Expr mask = get(deciding);
  auto runSide = [&](bool isTrue) {
    Expr own = isTrue ? mask : ~mask;
    own = active.isNull() ? own : own & active;
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(*getSide(isTrue).getParent(), captured);
    Values outside = getAll(captured.getArrayRef());
    guardSlopes(captured.getArrayRef(), own);
    Values given = batchMasked(getSide(isTrue), {}, own);
    map(captured.getArrayRef(), outside);
    return given;
  };
  Values results = runSide(true), others = runSide(false);
  for (auto [result, other] : llvm::zip_equal(results, others))
    result = choose(mask, b(result), b(other));
  return results;
}

Values Batcher::batchWhile(scf::WhileOp op) {
  if (!getDecidingMask(op))
    return refuseUnmasked(op);
  Block &body = *op.getAfterBody();
  BitVector batched = findCarried(body, op.getInits(), {});
  if (!batched.test(0))
    return buildWhile(
        b, getStart(op.getInits(), batched),
        [&](ValueRange carried) { return batchBody(body, carried, batched); });

  // It goes on while any example does. The others keep their values.
  auto withOverallMask = [&](Values carried) {
    Expr count = sum(castTo(b(carried.front()), b.getI64Type()), {0}, false);
    carried.insert(carried.begin(), count > 0.0);
    return carried;
  };
  Values start = getAllBatched(op.getInits());
  if (!active.isNull())
    start.front() = b(start.front()) & active;
  auto step = [&](ValueRange all) {
    ValueRange carried = all.drop_front();
    Values next = batchMasked(body, carried, b(carried.front()));
    for (auto [value, old] : llvm::zip_equal(next, carried))
      value = choose(b(carried.front()), b(value), b(old));
    return withOverallMask(next);
  };
  return buildWhile(b, withOverallMask(start), step).drop_front();
}

Values Batcher::batchCustomGradient(CustomGradientOp op) {
  auto rule = [&](ValueRange seeds) {
    Values cotangents = batchBody(op.getRegion().front(), seeds,
                                  BitVector(op.getInputs().size(), true));
    for (auto [cotangent, input] : llvm::zip_equal(cotangents, op.getInputs()))
      if (!isBatched(input))
        cotangent = sum(b(cotangent), {0}, false);
    return cotangents;
  };
  Values outputs = getAllBatched(op.getOutputs());
  return buildCustomGradient(b, outputs, getAll(op.getInputs()), rule);
}
