//===- Reductions.cpp - Reductions that are more than one combining op ----===//

#include "Generics.h"
#include "Steps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::legalize;
using namespace mlir::scull::plan;
using Floats = arith::CmpFPredicate;
using Integers = arith::CmpIPredicate;

/// The loops along which an output is updated more than once.
static SmallVector<unsigned> getReducedLoops(linalg::GenericOp op,
                                             unsigned output) {
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(output));
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  return llvm::filter_to_vector(
      llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return !map.isFunctionOfDim(loop) && sizes[loop] != 1;
      });
}

bool legalize::hasPlainUpdates(linalg::GenericOp op) {
  return llvm::all_of(llvm::seq(op.getNumResults()), [&](unsigned output) {
    if (op.getMatchingIndexingMap(op.getDpsInitOperand(output)).isPermutation())
      return true;
    FailureOr<Update> update = matchUpdate(op, output);
    return (succeeded(update) && update->combiner != Combiner::assign) ||
           getReducedLoops(op, output).empty();
  });
}

static bool reducesAllAlike(linalg::GenericOp op) {
  return llvm::all_equal(
      llvm::map_to_vector(llvm::seq(op.getNumResults()), [&](unsigned output) {
        return getReducedLoops(op, output);
      }));
}

//===----------------------------------------------------------------------===//
// Extrema
//===----------------------------------------------------------------------===//

namespace {
/// A reduction that takes a candidate, and what goes with it, where that beats
/// the best so far.
struct Extremum {
  static std::optional<Extremum> match(linalg::GenericOp op);
  bool matchComparison(Value mask, linalg::GenericOp op);
  bool matchBest(Value yielded, Value mask);

  Value candidate;
  BlockArgument best;
  /// Of the candidates. It ignores a NaN.
  Combiner combiner = Combiner::assign;
  /// Whether the first of equal candidates wins, and not the last.
  bool isStrict = true;
  /// What the first NaN does. After the last two, nothing is taken any more.
  enum : uint8_t { IsIgnored, BecomesBest, IsTaken } nan = IsIgnored;
};
} // namespace

bool Extremum::matchComparison(Value mask, linalg::GenericOp op) {
  Operation *test = mask.getDefiningOp();
  // TOSA's form: the candidate is better or NaN, and the best is not yet NaN.
  arith::CmpFOp isNumber;
  if (auto both = dyn_cast_if_present<arith::AndIOp>(test)) {
    isNumber = both.getRhs().getDefiningOp<arith::CmpFOp>();
    test = isNumber ? both.getLhs().getDefiningOp() : nullptr;
  }
  if (!isa_and_nonnull<arith::CmpFOp, arith::CmpIOp>(test))
    return false;
  bool isSwapped =
      llvm::is_contained(op.getRegionOutputArgs(), test->getOperand(0));
  candidate = test->getOperand(isSwapped);
  best = dyn_cast<BlockArgument>(test->getOperand(!isSwapped));
  if (!llvm::is_contained(op.getRegionOutputArgs(), best))
    return false;
  auto floats = dyn_cast<arith::CmpFOp>(test);
  // As in "ogt" and "sle".
  StringRef name =
      floats ? stringifyEnum(floats.getPredicate())
             : stringifyEnum(cast<arith::CmpIOp>(test).getPredicate());
  if (!llvm::is_contained({"gt", "ge", "lt", "le"}, name.drop_front()))
    return false;
  bool isMaximum = (name[1] == 'g') != isSwapped, hasU = name[0] == 'u';
  isStrict = name[2] == 't';
  combiner = floats ? (isMaximum ? Combiner::maxnumf : Combiner::minnumf)
             : hasU ? (isMaximum ? Combiner::maxu : Combiner::minu)
                    : (isMaximum ? Combiner::maxs : Combiner::mins);
  if (!isNumber)
    return !floats || !hasU;
  nan = IsTaken;
  return floats && hasU && isNumber.getPredicate() == Floats::ORD &&
         isNumber.getLhs() == best && isNumber.getRhs() == best;
}

static Combiner keepingNaN(Combiner combiner) {
  return combiner == Combiner::maxnumf   ? Combiner::maximumf
         : combiner == Combiner::minnumf ? Combiner::minimumf
                                         : combiner;
}

static Value matchTaken(Value yielded, Value mask, Value old) {
  auto choice = yielded.getDefiningOp<arith::SelectOp>();
  return choice && choice.getCondition() == mask &&
                 choice.getFalseValue() == old
             ? choice.getTrueValue()
             : Value();
}

bool Extremum::matchBest(Value yielded, Value mask) {
  Operation *update = yielded.getDefiningOp();
  std::optional<Combiner> kind = update ? getCombiner(update) : std::nullopt;
  if (!kind)
    return matchTaken(yielded, mask, best) == candidate;
  if (nan == IsTaken || !llvm::is_contained(update->getOperands(), best) ||
      !llvm::is_contained(update->getOperands(), candidate))
    return false;
  nan = *kind == combiner ? IsIgnored : BecomesBest;
  return *kind == combiner || *kind == keepingNaN(combiner);
}

static TypedAttr getUniformValue(Value tensor) {
  Attribute value;
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  matchPattern(fill ? fill.value() : tensor, m_Constant(&value));
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(value))
    return splat.getSplatValue<TypedAttr>();
  return fill ? cast_if_present<TypedAttr>(value) : nullptr;
}

std::optional<Extremum> Extremum::match(linalg::GenericOp op) {
  ValueRange yielded = op.getBody()->getTerminator()->getOperands();
  auto choice = llvm::find_if(yielded, [](Value value) {
    return value.getDefiningOp<arith::SelectOp>();
  });
  Extremum found;
  if (choice == yielded.end() ||
      !llvm::all_equal(ArrayRef<AffineMap>(op.getIndexingMapsArray())
                           .take_back(yielded.size())) ||
      !op.getOps<cf::AssertOp>().empty())
    return std::nullopt;
  Value mask = (*choice).getDefiningOp()->getOperand(0);
  if (!found.matchComparison(mask, op))
    return std::nullopt;
  auto isFresh = [&](Value value) {
    return value && llvm::none_of(getSources(op, value), [&](Value source) {
             return llvm::is_contained(op.getRegionOutputArgs(), source);
           });
  };
  for (auto [value, old] : llvm::zip_equal(yielded, op.getRegionOutputArgs()))
    if (old == found.best ? !found.matchBest(value, mask)
                          : !old.getType().isInteger() ||
                                !isFresh(matchTaken(value, mask, old)))
      return std::nullopt;
  TypedAttr start = getUniformValue(op.getMatchingOpOperand(found.best)->get());
  auto real = dyn_cast_if_present<FloatAttr>(start);
  if (!isFresh(found.candidate) || !start || (real && real.getValue().isNaN()))
    return std::nullopt;
  return found;
}

static Value equal(ImplicitLocOpBuilder &b, Value x, Value y) {
  if (x.getType().isInteger())
    return arith::CmpIOp::create(b, Integers::eq, x, y);
  return arith::CmpFOp::create(b, Floats::OEQ, x, y);
}

static Value choose(ImplicitLocOpBuilder &b, Value mask, Value x, Value y) {
  return arith::SelectOp::create(b, mask, x, y);
}

/// The best value is one reduction, and the step at which it is taken another.
LogicalResult legalize::splitExtremum(linalg::GenericOp op) {
  std::optional<Extremum> extremum = Extremum::match(op);
  if (!extremum)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Size> loops = getLoopSizes(b, op);
  for (OpOperand &operand : op->getOpOperands())
    requireSizes(b, operand, loops);
  OpOperand *init = op.getMatchingOpOperand(extremum->best);
  AffineMap all = b.getMultiDimIdentityMap(loops.size()),
            kept = op.getMatchingIndexingMap(init);
  auto reduce = [&](ArrayRef<Indexed> inputs, Type type, Combiner combiner,
                    ElementFn element) {
    return Indexed{buildTensor(b, inputs, kept, getSizes(b, init->get()), type,
                               combiner, element),
                   kept};
  };
  auto getIdentityOf = [](ImplicitLocOpBuilder &body, Combiner kind,
                          Type type) {
    return Value(arith::ConstantOp::create(body, getIdentity(kind, type)));
  };
  Type word = b.getI64Type();
  Indexed steps = {
      buildTensor(
          b, {}, all, loops, word, Combiner::assign,
          [&](ImplicitLocOpBuilder &body, ValueRange) -> Value {
            Size step = 0;
            for (unsigned loop : getReducedLoops(op, 0))
              step =
                  step * Size(body, loops[loop].toFoldResult(b)) +
                  Size(body, linalg::IndexOp::create(body, loop).getResult());
            return arith::IndexCastOp::create(body, word, step.toValue(body));
          }),
      all};
  Indexed candidates = {tabulate(b, op, extremum->candidate, loops), all};
  Indexed start = {init->get(), kept}, counted = candidates, stop;
  Type type = extremum->candidate.getType();
  if (extremum->nan != Extremum::IsIgnored) {
    stop =
        reduce({candidates, steps}, word, Combiner::mins,
               [&](ImplicitLocOpBuilder &body, ValueRange in) {
                 Value never = getIdentityOf(body, Combiner::mins, word);
                 return choose(body, equal(body, in[0], in[0]), never, in[1]);
               });
    counted.value = buildTensor(
        b, {candidates, steps, stop}, all, loops, type, Combiner::assign,
        [&](ImplicitLocOpBuilder &body, ValueRange in) {
          Value isEarly =
              arith::CmpIOp::create(body, Integers::slt, in[1], in[2]);
          return choose(
              body, isEarly, in[0],
              arith::ConstantOp::create(body, body.getFloatAttr(type, NAN)));
        });
  }
  auto findBest = [&](Indexed values, Combiner combiner) {
    return Indexed{
        buildPhase(b, values, start, combiner, firstElement).getResult(0),
        kept};
  };
  Indexed best = findBest(counted, extremum->combiner);
  Combiner order = extremum->isStrict ? Combiner::mins : Combiner::maxs;
  SmallVector<Indexed> inputs = {counted, steps, best, start};
  if (extremum->nan == Extremum::IsTaken)
    inputs.push_back(stop);
  Indexed taken = reduce(
      inputs, word, order, [&](ImplicitLocOpBuilder &body, ValueRange in) {
        Value none = getIdentityOf(body, order, word);
        Value step = choose(body, equal(body, in[0], in[2]), in[1], none);
        if (extremum->isStrict)
          step = choose(body, equal(body, in[0], in[3]), none, step);
        if (extremum->nan != Extremum::IsTaken)
          return step;
        Value hasNoNaN =
            equal(body, in[4], getIdentityOf(body, Combiner::mins, word));
        return choose(body, hasNoNaN, step, in[4]);
      });

  SmallVector<Value> results;
  for (auto [output, yielded] :
       llvm::zip_equal(op.getDpsInitsMutable(),
                       op.getBody()->getTerminator()->getOperands())) {
    if (&output == init) {
      results.push_back(
          stop.value
              ? findBest(candidates, keepingNaN(extremum->combiner)).value
              : best.value);
      continue;
    }
    Indexed values = {
        tabulate(b, op, yielded.getDefiningOp()->getOperand(1), loops), all};
    Type own = yielded.getType();
    Indexed chosen =
        reduce({values, steps, taken}, own, Combiner::ori,
               [&](ImplicitLocOpBuilder &body, ValueRange in) {
                 Value zero = getIdentityOf(body, Combiner::ori, own);
                 return choose(body, equal(body, in[1], in[2]), in[0], zero);
               });
    AffineMap same = compressUnusedDims(kept);
    Indexed old = {output.get(), same};
    results.push_back(
        buildPhase(b, {old, {chosen.value, same}, {taken.value, same}}, old,
                   Combiner::assign,
                   [&](ImplicitLocOpBuilder &body, ValueRange in) {
                     Value none = getIdentityOf(body, order, word);
                     return choose(body, equal(body, in[2], none), in[0],
                                   in[1]);
                   })
            .getResult(0));
  }
  op->replaceAllUsesWith(results);
  op.erase();
  return success();
}

//===----------------------------------------------------------------------===//
// Any other reduction
//===----------------------------------------------------------------------===//

void legalize::reduceInLoop(linalg::GenericOp op) {
  if (!reducesAllAlike(op))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<unsigned> reduced = getReducedLoops(op, 0);
  SmallVector<Size> loops = getLoopSizes(b, op), box = loops;
  for (OpOperand &operand : op->getOpOperands())
    requireSizes(b, operand, loops);
  Size count = 1;
  for (unsigned loop : reduced)
    count = count * std::exchange(box[loop], 1);
  Value zero = Size(0).toValue(b), one = Size(1).toValue(b);
  auto loop =
      scf::ForOp::create(b, zero, count.toValue(b), one, op.getOutputs());
  op->replaceAllUsesWith(loop);
  b.setInsertionPointToEnd(loop.getBody());
  op->moveBefore(scf::YieldOp::create(b, op.getResults()));
  op.getOutputsMutable().assign(loop.getRegionIterArgs());

  auto indices = llvm::to_vector(op.getOps<linalg::IndexOp>());
  auto body = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  SmallVector<Value> position(loops.size());
  Size rest(body, loop.getInductionVar());
  for (unsigned dim : llvm::reverse(llvm::seq(op.getNumLoops()))) {
    if (!llvm::is_contained(reduced, dim)) {
      position[dim] = linalg::IndexOp::create(body, dim);
      continue;
    }
    Size size = max(Size(body, loops[dim].toFoldResult(b)), 1);
    position[dim] = (rest % size).toValue(body);
    rest = rest / size;
  }
  for (linalg::IndexOp index : indices)
    index.replaceAllUsesWith(position[index.getDim()]);
  for (OpOperand *input : op.getDpsInputOperands())
    if (llvm::any_of(reduced, [&](unsigned dim) {
          return op.getMatchingIndexingMap(input).isFunctionOfDim(dim);
        }))
      readByExtract(body, *input, position, box);
}
