//===- Outline.cpp - The sizes and numbers of a trace ---------------------===//

#include "scull/Tracing/Outline.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/Exponents.h"
#include "scull/TensorIO/Types.h"

using namespace mlir;
using namespace mlir::scull;

/// Whether dimension `dim` of `type` may be passed at run time. Sizes of 0 and
/// 1 change what ops mean. Short rows are several times as fast at a fixed
/// length, of which there are few, and a large tensor repays the compile,
/// unless that is of a whole model.
static bool mayVary(RankedTensorType type, size_t dim, bool isModel) {
  constexpr int64_t kShortRow = 32, kLargeTensor = 1 << 16;
  int64_t size = type.getDimSize(dim);
  return size > 1 && (isModel || dim + 1 < type.getShape().size() ||
                      size > kShortRow || type.getNumElements() < kLargeTensor);
}

/// The number that `op` gives, as the bits of a double or as an integer, if an
/// argument could give the same.
static std::optional<int64_t> matchNumber(Operation *op) {
  if (!isa<ScalarOp, ConstantOp>(op))
    return std::nullopt;
  TensorSpec spec = toSpec(op->getResult(0).getType());
  if (!spec.shape.empty())
    return std::nullopt;
  if (!isFloat(spec.element))
    return cast<DenseElementsAttr>(cast<ConstantOp>(op).getValue())
        .getSplatValue<APInt>()
        .getSExtValue();
  std::optional<double> number = matchUniformNumber(op->getResult(0));
  if (!number)
    return std::nullopt;
  if (isSimpleExponent(*number) &&
      llvm::any_of(op->getUses(), [](OpOperand &use) {
        return isa<PowOp>(use.getOwner()) && use.getOperandNumber() == 1;
      }))
    return std::nullopt;
  return llvm::bit_cast<int64_t>(*number);
}

void Outline::add(int64_t value, bool isReal) {
  values.push_back(value);
  reals.push_back(isReal);
}

void Outline::addSizes(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    hash = llvm::hash_combine(hash, mayVary(type, dim, isOfModel) ? -1 : size);
    if (mayVary(type, dim, isOfModel))
      add(size, false);
  }
}

Outline::Outline(Block &body, bool isOfModel) : isOfModel(isOfModel) {
  DenseMap<Value, size_t> numbers;
  auto define = [&](Value value) {
    numbers.try_emplace(value, numbers.size());
    if (isa<TensorType>(value.getType()))
      hash = llvm::hash_combine(hash, toSpec(value.getType()).element,
                                getTensorType(value).getRank());
  };
  for (Value argument : body.getArguments()) {
    define(argument);
    addSizes(argument);
    places.resize(values.size(), argument.getLoc());
  }
  walkFlow(body, [&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName().getStringRef());
    for (Value operand : op->getOperands())
      hash = llvm::hash_combine(hash, numbers.lookup(operand));
    llvm::for_each(op->getResults(), define);
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), define);
    if (op->hasTrait<Sized>())
      addSizes(op->getResult(0));
    auto index = dyn_cast<arith::ConstantIndexOp>(op);
    if (std::optional<int64_t> number = index ? index.value() : matchNumber(op))
      add(*number, isa<FloatType>(getElementTypeOrSelf(op->getResult(0))));
    else
      hash = llvm::hash_combine(
          hash, llvm::formatv("{0}", op->getAttrDictionary()).str());
    places.resize(values.size(), op->getLoc());
  });
}

/// A `?` does not broadcast. So where an op such as a pool makes a 1 of one,
/// its users still see the 1, and other sizes give other code.
static void retypeKeepingOnes(OpResult result, RankedTensorType type) {
  SmallVector<int64_t> shape(type.getShape());
  for (auto [size, real] : llvm::zip(shape, getTensorType(result).getShape()))
    size = real == 1 ? 1 : size;
  result.setType(type);
  if (type.getShape() == ArrayRef(shape))
    return;
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  ExprBuilder b(result.getLoc(), result.getOwner()->getNextNode());
  Value narrowed = withType(b(result), type.clone(shape));
  for (OpOperand *use : uses)
    use->set(narrowed);
}

static void retypeOperands(Operation *terminator, TypeRange types) {
  ExprBuilder b(terminator->getLoc(), terminator);
  for (auto [operand, type] : llvm::zip(terminator->getOpOperands(), types))
    operand.set(withType(b(operand.get()), cast<RankedTensorType>(type)));
}

static void setTypes(ValueRange values, TypeRange types) {
  for (auto [value, type] : llvm::zip(values, types))
    Value(value).setType(type);
}

void SizeOpener::visitFlow(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op);
  SmallVector<Type> types;
  if (!isa<scf::IfOp>(op))
    types = llvm::to_vector(loop ? loop.getInits().getTypes()
                                 : op->getOperandTypes());
  for (Region &region : op->getRegions()) {
    setTypes(region.getArguments(), types);
    if (loop)
      for (auto [row, input] :
           llvm::zip_equal(region.getArguments().drop_front(types.size()),
                           loop.getInputs()))
        Value(row).setType(RankedTensorType(
            RankedTensorType::Builder(getTensorType(input)).dropDim(0)));
    visitAll(region.front());
  }
  Operation &end = op->getRegions().back().front().back();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    types = llvm::to_vector(branch.thenYield().getOperandTypes());
  retypeOperands(&end, types);
  if (loop)
    for (Value row : end.getOperands().drop_front(types.size()))
      types.push_back(
          RankedTensorType(RankedTensorType::Builder(getTensorType(row))
                               .insertDim(getConstantIntValue(loop.getSteps())
                                              .value_or(ShapedType::kDynamic),
                                          0)));
  setTypes(op->getResults(), types);
}

void SizeOpener::visitAll(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    visit(op);
}

void SizeOpener::visit(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  auto index = dyn_cast<arith::ConstantIndexOp>(op);
  if (index || matchNumber(op)) {
    size_t slot = next++;
    if (!varies(slot, index != nullptr))
      return;
    Value old = op->getResult(0);
    old.replaceAllUsesWith(index ? getSize(slot)
                                 : getNumber(slot, getTensorType(old)));
    return op->erase();
  }
  if (isFlowOp(op)) {
    visitFlow(op);
  } else if (op->hasTrait<Sized>()) {
    RankedTensorType type = getTensorType(op->getResult(0));
    SmallVector<int64_t> shape(type.getShape());
    SmallVector<Value> dynamic;
    for (auto [dim, size] : llvm::enumerate(shape)) {
      if (mayVary(type, dim, isOfModel) && varies(next++, true)) {
        dynamic.push_back(getSize(next - 1));
        size = ShapedType::kDynamic;
      }
    }
    op->getResult(0).setType(type.clone(shape));
    if (auto window = dyn_cast<WindowOp>(op))
      window.getSizesMutable().assign(dynamic);
    else
      op->insertOperands(op->getNumOperands(), dynamic);
  } else if (isa<CastOp, RetypeOp>(op)) {
    op->getResult(0).setType(
        getTensorType(op->getOperand(0))
            .clone(getElementTypeOrSelf(op->getResult(0))));
  } else if (auto inferred = dyn_cast<InferTypeOpInterface>(op);
             inferred && isa<TensorType>(op->getResult(0).getType())) {
    // No rule that the real sizes keep can fail on a `?`.
    SmallVector<Type> types;
    (void)inferred.inferReturnTypes(
        op->getContext(), op->getLoc(), op->getOperands(),
        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, types);
    for (auto [result, type] : llvm::zip(op->getResults(), types))
      retypeKeepingOnes(result, cast<RankedTensorType>(type));
  }
}

void SizeOpener::run() {
  auto ops = llvm::to_vector(llvm::make_pointer_range(body));
  for (BlockArgument argument : body.getArguments()) {
    RankedTensorType type = getTensorType(argument);
    SmallVector<int64_t> shape(type.getShape());
    for (auto [dim, size] : llvm::enumerate(shape)) {
      if (!mayVary(type, dim, isOfModel) || !varies(next++, true))
        continue;
      size = ShapedType::kDynamic;
      argument.setType(type.clone(shape));
      noteOpened(next - 1, argument, static_cast<int64_t>(dim));
    }
  }
  for (Operation *op : ops)
    visit(op);
  cast<func::FuncOp>(body.getParentOp())
      .setType(b.getFunctionType(body.getArgumentTypes(),
                                 body.getTerminator()->getOperandTypes()));
}
