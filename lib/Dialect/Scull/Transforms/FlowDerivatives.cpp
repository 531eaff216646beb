//===- FlowDerivatives.cpp - The backward pass of branches and loops ------===//
//
// A backward region computes its forward region again, so nothing is kept but
// the values that a loop carries into each step.
//
//===----------------------------------------------------------------------===//

#include "FlowRules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/Scull/Transforms/Tape.h"

using namespace mlir;
using namespace mlir::scull;

/// A cotangent for some operands of a terminator.
using Seeds = SmallVector<std::pair<unsigned, Value>>;

static SmallVector<Value> findVaryingCaptures(Operation *op, Pullback &p) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  return llvm::filter_to_vector(captured,
                                [&](Value value) { return p.varies(value); });
}

/// Builds `body` again on `arguments`, and gives the cotangent of each of
/// `varied`, which are its arguments or values that it captures.
static FailureOr<SmallVector<Value>> pullBackBody(ExprBuilder &b, Block &body,
                                                  ValueRange arguments,
                                                  ValueRange varied,
                                                  const Seeds &seeds) {
  IRMapping values;
  values.map(body.getArguments(), arguments);
  Location loc = b.getLoc();
  // A cotangent may be an input of the tape, so it is in use while that lasts.
  UnrealizedConversionCastOp holder;
  {
    Tape tape(b, llvm::map_to_vector(varied, [&](Value value) {
                return values.lookupOrDefault(value);
              }));
    values.map(varied, tape.getInputs());
    for (Operation &op : body.without_terminator())
      b.clone(op, values);
    SmallVector<Value> outputs, cotangents;
    for (auto [index, seed] : seeds) {
      outputs.push_back(values.lookupOrDefault(body.back().getOperand(index)));
      cotangents.push_back(seed);
    }
    FailureOr<SmallVector<Value>> results = tape.pullBack(outputs, cotangents);
    if (failed(results))
      return failure();
    holder = UnrealizedConversionCastOp::create(b, TypeRange(), *results);
  }
  SmallVector<Value> results(holder.getOperands());
  holder.erase();
  b.setLoc(loc);
  return results;
}

static LogicalResult pullBackIf(scf::IfOp op, Pullback &p, ExprBuilder &b) {
  SmallVector<Value> varied = findVaryingCaptures(op, p);
  Seeds seeds;
  for (OpResult result : op.getResults())
    if (p.has(result))
      seeds.emplace_back(result.getResultNumber(), p.of(result));
  auto backward =
      scf::IfOp::create(b, ValueRange(varied).getTypes(), op.getCondition(),
                        /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), backward->getRegions())) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&to.front());
    auto yield = scf::YieldOp::create(b);
    b.setInsertionPoint(yield);
    auto cotangents = pullBackBody(b, from.front(), {}, varied, seeds);
    if (failed(cotangents))
      return failure();
    for (auto [cotangent, value] : llvm::zip_equal(*cotangents, varied))
      cotangent = withType(b(cotangent), getTensorType(value));
    yield->setOperands(*cotangents);
  }
  for (auto [value, cotangent] : llvm::zip_equal(varied, backward.getResults()))
    p.add(value, b(cotangent));
  return success();
}

/// What `op` carries into each of its steps.
static ValueRange stackCarried(LoopOp op, ExprBuilder &b) {
  Block &body = op.getRegion().front();
  auto step = [&](ValueRange carried, ValueRange rows) {
    SmallVector<Value> next =
        cloneBody(b, body, llvm::to_vector(llvm::concat<Value>(carried, rows)));
    llvm::append_range(next, carried);
    return next;
  };
  return buildLoop(b, op.getSteps(), op.getInits(), op.getInputs(),
                   op.getReverse(), step)
      .getResults()
      .take_back(op.getInits().size());
}

static bool isScattered(Value term) {
  if (auto reshaped = term.getDefiningOp<ReshapeOp>())
    term = reshaped.getX();
  auto scatter = term.getDefiningOp<ScatterOrDropOp>();
  return scatter && scatter.getReduce() == "add" &&
         matchUniformNumber(scatter.getX()) == 0;
}

/// `total + term`. What a step has gathered is scattered straight into `total`,
/// so that it costs no more than those elements.
static Expr accumulate(Expr total, Value term) {
  ExprBuilder &b = total.getBuilder();
  if (auto sum = term.getDefiningOp<AddOp>();
      sum && sum.getX().getType() == sum.getY().getType())
    for (unsigned side : {1, 0})
      if (isScattered(sum->getOperand(side)))
        return accumulate(accumulate(total, sum->getOperand(1 - side)),
                          sum->getOperand(side));
  if (!isScattered(term))
    return total + b(term);
  if (auto reshaped = term.getDefiningOp<ReshapeOp>())
    return reshapeLike(
        accumulate(reshapeLike(total, reshaped.getX()), reshaped.getX()),
        total);
  auto scatter = term.getDefiningOp<ScatterOrDropOp>();
  return total.apply<ScatterOrDropOp>(scatter.getIndex(), scatter.getUpdates(),
                                      scatter.getAxis(), scatter.getReduce());
}

static LogicalResult pullBackLoop(LoopOp op, Pullback &p, ExprBuilder &b) {
  Block &body = op.getRegion().front();
  unsigned numCarried = op.getInits().size();
  // Zeros times an infinite slope are NaN, so only these get a cotangent.
  BitVector reached;
  for (Value result : op.getResults())
    reached.push_back(p.has(result));
  auto isFloat = [](Value value) {
    return isa<FloatType>(getElementTypeOrSelf(value));
  };
  addCarriedSources(op, reached, [&](Value value) {
    return isFloat(value) && !value.getDefiningOp<StopGradientOp>();
  });

  // The backward loop carries the cotangents of the carried values and the sums
  // of those of the captured ones, and stacks those of the rows.
  SmallVector<Value> varied, operands, inits, inputs(stackCarried(op, b));
  llvm::append_range(inputs, op.getInputs());
  for (unsigned index : reached.set_bits()) {
    (index < numCarried ? inits : inputs).push_back(p.of(op.getResult(index)));
    if (index < numCarried) {
      varied.push_back(body.getArgument(index));
      operands.push_back(op.getInits()[index]);
    }
  }
  size_t numFlowing = inits.size();
  // One step, as a checkpoint takes, has nothing to add up.
  bool isOnce = isOneInteger(op.getSteps());
  for (Value captured : findVaryingCaptures(op, p)) {
    varied.push_back(captured);
    operands.push_back(captured);
    if (!isOnce)
      inits.push_back(zerosLike(b(captured)));
  }
  size_t firstRow = varied.size();
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    if (p.varies(input)) {
      varied.push_back(body.getArgument(numCarried + index));
      operands.push_back(input);
    }
  }

  FailureOr<SmallVector<Value>> cotangents;
  auto step = [&](ValueRange carried, ValueRange rows) -> SmallVector<Value> {
    size_t numArguments = body.getNumArguments();
    Seeds seeds;
    for (auto [index, seed] :
         llvm::zip_equal(reached.set_bits(),
                         llvm::concat<Value>(carried.take_front(numFlowing),
                                             rows.drop_front(numArguments))))
      seeds.emplace_back(index, seed);
    cotangents =
        pullBackBody(b, body, rows.take_front(numArguments), varied, seeds);
    if (failed(cotangents))
      return carried;
    for (size_t index : llvm::seq(numFlowing, carried.size()))
      (*cotangents)[index] =
          accumulate(b(carried[index]), (*cotangents)[index]);
    return *cotangents;
  };
  LoopOp backward =
      buildLoop(b, op.getSteps(), inits, inputs, !op.getReverse(), step);
  if (failed(cotangents))
    return failure();
  for (auto [index, operand, result] :
       llvm::enumerate(operands, backward.getResults()))
    p.add(operand, index >= inits.size() && index < firstRow
                       ? reshapeLike(b(result), operand)
                       : b(result));
  return success();
}

LogicalResult scull::pullBackFlow(Operation *op, Pullback &pullback,
                                  ExprBuilder &b) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return pullBackIf(branch, pullback, b);
  if (auto loop = dyn_cast<LoopOp>(op))
    return pullBackLoop(loop, pullback, b);
  return emitError(op->getLoc(),
                   "cannot differentiate 'scf.while': a derivative needs the "
                   "number of steps in "
                   "advance, so use a counted loop, such as a scan in Python");
}
