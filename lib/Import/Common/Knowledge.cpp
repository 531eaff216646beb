//===- Knowledge.cpp - What is known of tensors while importing -----------===//

#include "scull/Import/Common/Knowledge.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Interpreter/Interpreter.h"
#include "scull/TensorIO/Types.h"

#include <deque>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

/// Whatever depends on less than this is evaluated in turn, as it is imported.
constexpr int kMaxSteps = 256;

static bool isSmall(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && type.hasStaticShape() &&
         type.getNumElements() <= kMaxKnownElements;
}

/// Runs `op` on `operands`, of which a null one is an index. With `element`,
/// the result has that type. Gives nothing if a check fails.
static std::optional<Tensor> interpret(OpResult result,
                                       ArrayRef<const Tensor *> operands,
                                       Type element = {}) {
  Operation *op = result.getOwner();
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  OwningOpRef<func::FuncOp> function =
      func::FuncOp::create(b, "known", b.getFunctionType({}, {}));
  Block *body = function->addEntryBlock();
  b.setInsertionPointToEnd(body);
  SmallVector<Value> values;
  std::vector<Tensor> tensors;
  for (auto [operand, tensor] : llvm::zip_equal(op->getOperands(), operands)) {
    std::optional<int64_t> index = getConstantIntValue(operand);
    if (!tensor && !index)
      return std::nullopt;
    if (tensor)
      tensors.push_back(*tensor);
    values.push_back(
        tensor ? body->addArgument(toType(tensor->getSpec(), b.getContext()),
                                   b.getLoc())
               : arith::ConstantIndexOp::create(b, *index).getResult());
  }
  Operation *copy = b.clone(*op);
  copy->setOperands(values);
  Value value = copy->getResult(result.getResultNumber());
  if (element)
    value.setType(getTensorType(value).clone(element));
  func::ReturnOp::create(b, value);
  ScopedDiagnosticHandler silence(b.getContext(), [](Diagnostic &) {});
  auto arrays = reference::interpret(*function, tensors);
  if (failed(arrays))
    return std::nullopt;
  return orRefuse(arrays->front().toTensor());
}

Size Knowledge::getSize(Value tensor, int64_t axis) {
  RankedTensorType type = getTensorType(tensor);
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  Value &size = dims[{tensor, axis}];
  if (Operation *op = tensor.getDefiningOp(); op && op->hasTrait<Sized>()) {
    size = op->getOperands().take_back(
        type.getNumDynamicDims())[type.getDynamicDimIndex(axis)];
    // A branch that is not taken says nothing of a number from outside it.
    if (size.getParentRegion() != op->getParentRegion())
      return {b, size};
  } else if (!size) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(tensor);
    size = DimOp::create(b, tensor, axis);
  }
  nonNegative.insert(size);
  return {b, size};
}

bool Knowledge::isNonNegative(Size size) const {
  return size.isStatic() ? size.getStatic() >= 0
                         : nonNegative.contains(size.toValue(b));
}

Knowledge::Scalars Knowledge::getScalars(Value tensor, const Known &known) {
  if (known.scalars)
    return *known.scalars;
  Type type = getComputeType(getElementTypeOrSelf(tensor));
  Scalars scalars;
  for (int64_t index : llvm::seq(known.constant->getSpec().getNumElements()))
    scalars.push_back(arith::ConstantOp::create(
        b, isa<FloatType>(type)
               ? TypedAttr(b.getFloatAttr(type, known.constant->getReal(index)))
           : type.isInteger(1)
               ? b.getIntegerAttr(type, known.constant->getInteger(index))
               : b.getIndexAttr(known.constant->getInteger(index))));
  return scalars;
}

/// Runs an op that only moves elements on their numbers instead.
std::optional<Knowledge::Scalars>
Knowledge::move(Operation *op, ArrayRef<const Known *> operands) {
  Scalars all;
  std::deque<Tensor> numbered;
  SmallVector<const Tensor *> tensors;
  for (auto [index, known] : llvm::enumerate(operands)) {
    Value operand = op->getOperand(index);
    if (index > 0 && !isa<ConcatOp>(op)) {
      if (known && !known->constant)
        return std::nullopt;
      tensors.push_back(known ? &*known->constant : nullptr);
      continue;
    }
    Tensor &numbers = numbered.emplace_back(orRefuse(
        Tensor::allocate({ElementType::I64, toSpec(operand.getType()).shape})));
    for (auto [at, scalar] : llvm::enumerate(getScalars(operand, *known))) {
      numbers.setInteger(static_cast<int64_t>(at), std::ssize(all));
      all.push_back(scalar);
    }
    tensors.push_back(&numbers);
  }
  std::optional<Tensor> moved =
      interpret(op->getResult(0), tensors, b.getI64Type());
  if (!moved)
    return std::nullopt;
  return llvm::map_to_vector(
      llvm::seq(moved->getSpec().getNumElements()),
      [&](int64_t index) { return all[moved->getInteger(index)]; });
}

/// The element of `operand` that is broadcast to element `index` of `result`.
static int64_t findBroadcast(Value operand, Value result, int64_t index) {
  int64_t found = 0, stride = 1;
  for (auto [own, size] :
       llvm::zip(llvm::reverse(getTensorType(operand).getShape()),
                 llvm::reverse(getTensorType(result).getShape()))) {
    found += index % size % own * stride;
    index /= size;
    stride *= own;
  }
  return found;
}

std::optional<Knowledge::Scalars>
Knowledge::compute(Operation *op, ArrayRef<const Known *> operands) {
  if (isa<ConcatOp, ReshapeOp, ExpandDimsOp, SliceOp, WindowOp, GatherOp,
          TakeAlongAxisOp, BroadcastToOp, TransposeOp, StopGradientOp>(op))
    return move(op, operands);
  Value result = op->getResult(0);
  int64_t count = getTensorType(result).getNumElements();
  SmallVector<Scalars> inputs;
  for (auto [operand, known] : llvm::zip_equal(op->getOperands(), operands))
    inputs.push_back(known ? getScalars(operand, *known) : Scalars{operand});
  auto build = [&](ArrayRef<Value> scalars) {
    return buildSizeArithmetic(b, op, scalars, nonNegative);
  };
  Scalars scalars;
  if (isa<FromIndexOp>(op)) {
    scalars = {build(inputs.front())};
  } else if (isa<ReduceProdOp, ReduceSumOp, ReduceMaxOp, ReduceMinOp>(op)) {
    if (count != 1)
      return std::nullopt;
    scalars = {inputs.front().front()};
    for (Value next : llvm::drop_begin(inputs.front()))
      scalars.front() =
          scalars.front() ? build({scalars.front(), next}) : Value();
  } else if (op->hasTrait<Pointwise>() ||
             isa<TruncDivideOp, FloorDivideOp, RemainderOp, FmodOp, CeilOp,
                 ClipOp>(op)) {
    if (getPlacementAxis(op) != -1)
      return std::nullopt;
    for (int64_t index : llvm::seq(count)) {
      Scalars elements;
      for (auto [operand, own] : llvm::zip_equal(op->getOperands(), inputs))
        elements.push_back(own[findBroadcast(operand, result, index)]);
      scalars.push_back(build(elements));
    }
  } else {
    return std::nullopt;
  }
  if (llvm::is_contained(scalars, Value()))
    return std::nullopt;
  return scalars;
}

static std::optional<Tensor> toConstant(Value tensor, ArrayRef<Value> scalars) {
  Tensor constant = orRefuse(Tensor::allocate(toSpec(tensor.getType())));
  for (auto [index, scalar] : llvm::enumerate(scalars)) {
    if (APFloat real(0.0); matchPattern(scalar, m_ConstantFloat(&real)))
      constant.setReal(static_cast<int64_t>(index), real.convertToDouble());
    else if (std::optional<int64_t> integer = getConstantIntValue(scalar))
      constant.setInteger(static_cast<int64_t>(index), *integer);
    else
      return std::nullopt;
  }
  return constant;
}

Knowledge::Known Knowledge::evaluateAfresh(Value tensor, bool usesArguments,
                                           int depth) {
  if (auto given = arguments.find(tensor); given != arguments.end()) {
    auto &[elements, position] = given->second;
    if (!usesArguments || (position && !isSmall(tensor)))
      return {};
    return {elements, std::nullopt, elements ? std::nullopt : position};
  }
  Operation *op = tensor.getDefiningOp();
  if (!op || !op->hasTrait<CommonRules>() || op->getNumRegions() ||
      !llvm::all_of(op->getResults(), isSmall) || depth > kMaxSteps)
    return {};
  SmallVector<const Known *> operands;
  SmallVector<const Tensor *> constants;
  bool isConstant = true;
  for (Value operand : op->getOperands()) {
    const Known *known = isa<TensorType>(operand.getType())
                             ? &evaluate(operand, usesArguments, depth + 1)
                             : nullptr;
    if (known && !*known)
      return {.wantedInput = known->wantedInput};
    operands.push_back(known);
    constants.push_back(known && known->constant ? &*known->constant : nullptr);
    isConstant &= known ? known->constant.has_value()
                        : getConstantIntValue(operand).has_value();
  }
  if (isConstant)
    return {interpret(cast<OpResult>(tensor), constants)};
  // Here it can be used wherever the tensor can.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(op);
  std::optional<Scalars> scalars = compute(op, operands);
  if (std::optional<Tensor> constant =
          scalars ? toConstant(tensor, *scalars) : std::nullopt)
    return {constant};
  return {.scalars = scalars};
}

const Knowledge::Known &Knowledge::evaluate(Value tensor, bool usesArguments,
                                            int depth) {
  if (usesArguments)
    if (const Known &plain = evaluate(tensor, false, depth))
      return plain;
  if (auto found = evaluated[usesArguments].find(tensor);
      found != evaluated[usesArguments].end())
    return *found->second;
  auto known =
      std::make_unique<Known>(evaluateAfresh(tensor, usesArguments, depth));
  return *(evaluated[usesArguments][tensor] = std::move(known));
}

std::optional<Tensor> Knowledge::findConstant(Value tensor) {
  return evaluate(tensor, /*usesArguments=*/false).constant;
}

const Knowledge::Known &Knowledge::require(Value tensor) {
  const Known &known = evaluate(tensor, /*usesArguments=*/true);
  if (!known)
    throw Refusal{known.wantedInput
                      ? "a size or an axis depends on the elements of an input"
                      : "a size or an axis depends on the data",
                  Refusal::Kind::Unsupported, known.wantedInput};
  return known;
}

Tensor Knowledge::requireConstant(Value tensor) {
  const Known &known = require(tensor);
  if (!known.constant)
    lack("a number that must be known depends on a size that is open");
  return *known.constant;
}

std::optional<Sizes> Knowledge::findSizes(Value integers) {
  if (!evaluate(integers, /*usesArguments=*/false))
    return std::nullopt;
  return requireSizes(integers);
}

Sizes Knowledge::requireSizes(Value integers) {
  const Known &known = require(integers);
  Sizes sizes;
  if (known.constant) {
    for (int64_t index : llvm::seq(known.constant->getSpec().getNumElements()))
      sizes.push_back(known.constant->getInteger(index));
    return sizes;
  }
  for (Value scalar : *known.scalars) {
    if (!scalar.getType().isIndex())
      scalar = arith::IndexCastUIOp::create(b, b.getIndexType(), scalar);
    sizes.emplace_back(b, scalar);
  }
  return sizes;
}
