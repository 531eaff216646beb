//===- Preparation.cpp - Work on weights alone, done once -----------------===//

#include "Preparation.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Dialect/Plan/IR/Lines.h"
#include "scull/Dialect/Plan/IR/Weights.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Planner/CostModel.h"
#include "scull/Support/DeadOps.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

namespace {
/// What is known of a value that is the same on every call.
struct Fixed {
  bool dependsOnWeight = false;
  /// How many stored elements it takes to compute it again.
  int64_t substance = 0;
  /// Whether reading it would be faster than that.
  bool isWorthKeeping = false;
};
} // namespace

static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

/// Whether `op` only moves or widens elements, which its users do as they read.
static bool isCopy(linalg::GenericOp op) {
  return llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
    return isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(inner);
  });
}

/// Whether a map's result has to be in memory for some user.
static bool isStored(Operation *map) {
  return llvm::any_of(map->getUsers(), llvm::IsaPred<ViewOp, ReadOp>);
}

/// Each call has to write its own results, and the words of its checks.
static bool isNeededAfresh(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isa<func::ReturnOp, rt::CheckOp>(user) ||
           (isa<ViewOp>(user) && isNeededAfresh(user));
  });
}

static std::optional<Fixed> judge(Operation *op,
                                  const DenseMap<Value, Fixed> &known) {
  if (op->getNumResults() != 1 || !isMemoryEffectFree(op))
    return std::nullopt;
  auto type = dyn_cast<ShapedType>(op->getResult(0).getType());
  if (type &&
      (!type.hasStaticShape() ||
       !isa<linalg::LinalgOp, ViewOp, tensor::EmptyOp, arith::ConstantOp>(op)))
    return std::nullopt;
  int64_t elements = type ? type.getNumElements() : 0;
  if (isa<arith::ConstantOp>(op))
    return Fixed{elements >= kLeastWeightElements, elements};
  Fixed result;
  for (Value input : getInputs(op)) {
    auto found = known.find(input);
    if (found == known.end())
      return std::nullopt;
    result.dependsOnWeight |= found->second.dependsOnWeight;
    result.substance =
        std::min(result.substance + found->second.substance, elements);
  }
  auto work = dyn_cast<linalg::LinalgOp>(op);
  if (!work || !result.dependsOnWeight || elements == 0 || isNeededAfresh(op))
    return result;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  result.isWorthKeeping = work.getNumReductionLoops() > 0 ||
                          (generic && (!isCopy(generic) || isStored(op)) &&
                           elements <= kMostGrowth * result.substance);
  if (result.isWorthKeeping)
    result.substance = elements;
  return result;
}

/// The last values that are worth keeping, on each path to what a call needs.
static SmallVector<Value> findPrepared(Block &body) {
  DenseMap<Value, Fixed> known;
  for (Value argument : body.getArguments())
    if (isFixed(argument))
      known[argument] = {true,
                         cast<ShapedType>(argument.getType()).getNumElements()};
  for (Operation &op : body)
    if (std::optional<Fixed> fixed = judge(&op, known))
      known[op.getResult(0)] = *fixed;

  SmallVector<Value> prepared;
  DenseSet<Value> needed;
  for (Operation &op : llvm::reverse(body)) {
    Value result = op.getNumResults() == 1 ? op.getResult(0) : Value();
    if (known.contains(result) && !needed.contains(result))
      continue;
    if (known.lookup(result).isWorthKeeping)
      prepared.push_back(result);
    else
      needed.insert_range(getInputs(&op));
  }
  std::ranges::reverse(prepared);
  return prepared;
}

/// A function, in no module, that has the arguments of `function` and gives
/// `values`.
static OwningOpRef<func::FuncOp> extract(func::FuncOp function,
                                         ArrayRef<Value> values) {
  DenseSet<Value> needed(llvm::from_range, values);
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(function.front()))
    if (op.getNumResults() == 1 && needed.contains(op.getResult(0)))
      needed.insert_range(getInputs(ops.emplace_back(&op)));

  OwningOpRef<func::FuncOp> part = function.cloneWithoutRegions();
  auto b = ImplicitLocOpBuilder::atBlockEnd(function.getLoc(),
                                            part->addEntryBlock());
  IRMapping clones;
  clones.map(function.getArguments(), part->getArguments());
  for (Operation *op : llvm::reverse(ops))
    b.clone(*op, clones);
  func::ReturnOp::create(b, llvm::map_to_vector(values, [&](Value value) {
                           return clones.lookup(value);
                         }));
  return part;
}

void plan::replaceTensor(Value old, Value value) {
  old.replaceUsesWithIf(getViewBase(value), [](OpOperand &use) {
    return isa<ViewOp, ReadOp>(use.getOwner()) || isLineOp(use.getOwner());
  });
  old.replaceAllUsesWith(value);
}

void plan::planWithPreparation(func::FuncOp function,
                               function_ref<void(Block &)> planBlock) {
  Block &body = function.front();
  eraseDeadOps(body);
  SmallVector<Value> prepared = findPrepared(body);
  if (prepared.empty())
    return planBlock(body);
  OwningOpRef<func::FuncOp> part = extract(function, prepared);
  Block &first = part->front();
  planBlock(first);

  unsigned numGiven = function.getNumArguments();
  Builder builder(function.getContext());
  DictionaryAttr fixed = builder.getDictionaryAttr(
      builder.getNamedAttr(rt::kFixedAttr, builder.getUnitAttr()));
  size_t count = prepared.size();
  (void)function.insertArguments(
      SmallVector<unsigned>(count, numGiven), ValueRange(prepared).getTypes(),
      SmallVector<DictionaryAttr>(count, fixed),
      SmallVector<Location>(count, function.getLoc()));
  auto added = body.getArguments().drop_front(numGiven);
  for (auto [value, argument] : llvm::zip_equal(prepared, added))
    value.replaceAllUsesWith(argument);
  planBlock(body);

  for (auto sweep : first.getOps<SweepOp>())
    sweep->setAttr(kOnceAttr, builder.getUnitAttr());
  for (auto [own, given] : llvm::zip(first.getArguments(), body.getArguments()))
    own.replaceAllUsesWith(given);
  for (auto [argument, result] :
       llvm::zip_equal(added, first.getTerminator()->getOperands()))
    replaceTensor(argument, result);
  first.getTerminator()->erase();
  body.getOperations().splice(body.begin(), first.getOperations());
  BitVector isAdded(function.getNumArguments());
  (void)function.eraseArguments(isAdded.set(numGiven, isAdded.size()));
  eraseDeadOps(body);
}
