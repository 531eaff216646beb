//===- Interpreter.cpp - Run a function op by op --------------------------===//

#include "Evaluator.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Specs.h"

namespace mlir::scull::reference {

Element Array::operator[](int64_t index) const {
  if (!exact)
    return (*elements)[index];
  if (isFloat(spec.element))
    return {{.real = exact->getReal(index)}, 0};
  return {{.integer = exact->getInteger(index)}, 0};
}

llvm::Expected<Tensor> Array::toTensor() const {
  llvm::Expected<Tensor> tensor = Tensor::allocate(spec);
  for (int64_t index : llvm::seq(tensor ? spec.getNumElements() : 0)) {
    if (isFloat(spec.element))
      tensor->setReal(index, (*this)[index].real);
    else
      tensor->setInteger(index, (*this)[index].integer);
  }
  return tensor;
}

static LogicalResult checkMemory(Operation *op, TypeRange types) {
  // An accumulator is the most that an element takes while it is computed.
  constexpr auto kBytes = static_cast<int64_t>(sizeof(Element) + sizeof(Sum));
  int64_t bytes = 0;
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      bytes += tensor.getNumElements() * kBytes;
  if (scullCheckMemory(bytes) == SCULL_OK)
    return success();
  return op->emitOpError("is too large for the reference interpreter: ")
         << scullGetErrorMessage();
}

static LogicalResult checkValues(const Evaluator &e, CheckOp op) {
  const Array &x = e[op.getX()], &holds = e[op.getHolds()];
  std::optional<int64_t> largest;
  for (int64_t index : llvm::seq(x.spec.getNumElements()))
    if (!holds[index].integer)
      largest = std::max(largest.value_or(INT64_MIN), x[index].integer);
  if (!largest)
    return success();
  SmallVector<StringRef> parts;
  op.getMessage().split(parts, "{}");
  InFlightDiagnostic error = emitError(op.getLoc());
  error << parts[0] << *largest << parts[1];
  for (auto [size, part] :
       llvm::zip_equal(op.getSizes(), llvm::drop_begin(parts, 2)))
    error << e.getIndex(size) << part;
  return error;
}

namespace {
class Interpreter {
public:
  FailureOr<std::vector<Array>> run(func::FuncOp function,
                                    ArrayRef<Tensor> arguments);

private:
  LogicalResult evaluate(Operation *op);
  /// Evaluates those of `ops` that `results` need.
  LogicalResult evaluate(iterator_range<Block::iterator> ops,
                         ValueRange results);
  LogicalResult evaluateDecomposition(DecomposableOpInterface op);

  using Arrays = std::vector<Array>;
  /// Gives the operands of the terminator.
  FailureOr<Arrays> evaluateRegion(Block &block, const Arrays &arguments);
  FailureOr<Arrays> evaluateIf(scf::IfOp op);
  FailureOr<Arrays> evaluateWhile(scf::WhileOp op);
  FailureOr<Arrays> evaluateLoop(LoopOp op);
  LogicalResult evaluateFlow(Operation *op);
  Arrays lookUp(ValueRange values) const {
    Arrays found;
    for (Value value : values)
      found.push_back(arrays.at(value));
    return found;
  }

  DenseMap<Value, Array> arrays;
  DenseMap<Value, Attribute> scalars;
};
} // namespace

FailureOr<Interpreter::Arrays>
Interpreter::evaluateRegion(Block &block, const Arrays &arguments) {
  if (scullIsInterrupted())
    return emitError(block.getParentOp()->getLoc(), "interrupted");
  for (auto [value, array] : llvm::zip_equal(block.getArguments(), arguments))
    arrays.insert_or_assign(value, array);
  ValueRange results = block.getTerminator()->getOperands();
  if (failed(evaluate(block.without_terminator(), results)))
    return failure();
  return lookUp(results);
}

/// For what follows from a mask that a rounding error could have turned.
static void makeUndecided(Array &array) {
  std::vector<Element> elements;
  for (int64_t index : llvm::seq(array.spec.getNumElements()))
    elements.emplace_back(array[index]).bound = INFINITY;
  array = {array.spec, std::move(elements)};
}

FailureOr<Interpreter::Arrays> Interpreter::evaluateIf(scf::IfOp op) {
  Value condition = op.getCondition();
  Element mask = scalars.contains(condition)
                     ? fromAttribute(scalars.at(condition), ElementType::I1)
                     : arrays.at(condition)[0];
  Block *branch = mask.integer ? op.thenBlock() : op.elseBlock();
  FailureOr<Arrays> results = branch ? evaluateRegion(*branch, {}) : Arrays();
  if (succeeded(results) && mask.bound > 0)
    llvm::for_each(*results, makeUndecided);
  return results;
}

FailureOr<Interpreter::Arrays> Interpreter::evaluateWhile(scf::WhileOp op) {
  FailureOr<Arrays> carried = lookUp(op.getInits());
  for (bool isUndecided = false; succeeded(carried);
       carried = evaluateRegion(*op.getAfterBody(), *carried)) {
    Element mask = carried->front()[0];
    isUndecided |= mask.bound > 0;
    if (mask.integer)
      continue;
    if (isUndecided)
      llvm::for_each(*carried, makeUndecided);
    break;
  }
  return carried;
}

static Array takeRow(const Array &array, int64_t row) {
  TensorSpec spec = array.spec;
  spec.shape.erase(spec.shape.begin());
  std::vector<Element> elements;
  for (int64_t index : llvm::seq(spec.getNumElements()))
    elements.push_back(array[row * spec.getNumElements() + index]);
  return {spec, std::move(elements)};
}

FailureOr<Interpreter::Arrays> Interpreter::evaluateLoop(LoopOp op) {
  if (failed(checkMemory(op, op.getResultTypes())))
    return failure();
  int64_t steps = cast<IntegerAttr>(scalars.at(op.getSteps())).getInt();
  Arrays carried = lookUp(op.getInits()), inputs = lookUp(op.getInputs());
  size_t numCarried = carried.size();
  ValueRange stacked = op.getResults().drop_front(numCarried);
  std::vector<std::vector<Element>> stacks;
  for (Value result : stacked)
    stacks.emplace_back(getTensorType(result).getNumElements());
  for (int64_t step : llvm::seq(steps)) {
    int64_t row = op.getReverse() ? steps - 1 - step : step;
    for (const Array &input : inputs)
      carried.push_back(takeRow(input, row));
    FailureOr<Arrays> given = evaluateRegion(op.getRegion().front(), carried);
    if (failed(given))
      return failure();
    for (auto [stack, array] :
         llvm::zip_equal(stacks, llvm::drop_begin(*given, numCarried)))
      for (int64_t index : llvm::seq(array.spec.getNumElements()))
        stack[row * array.spec.getNumElements() + index] = array[index];
    carried = ArrayRef(*given).take_front(numCarried);
  }
  for (auto [result, stack] : llvm::zip_equal(stacked, stacks))
    carried.emplace_back(toSpec(result.getType()), std::move(stack));
  return carried;
}

LogicalResult Interpreter::evaluateFlow(Operation *op) {
  FailureOr<Arrays> results = isa<LoopOp>(op) ? evaluateLoop(cast<LoopOp>(op))
                              : isa<scf::IfOp>(op)
                                  ? evaluateIf(cast<scf::IfOp>(op))
                                  : evaluateWhile(cast<scf::WhileOp>(op));
  if (failed(results))
    return failure();
  for (auto [value, array] : llvm::zip_equal(op->getResults(), *results))
    arrays.insert_or_assign(value, std::move(array));
  return success();
}

LogicalResult Interpreter::evaluate(Operation *op) {
  if (isFlowOp(op))
    return evaluateFlow(op);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op);
      extract && llvm::all_of(op->getUsers(), isFlowOp)) {
    arrays.insert_or_assign(extract, Array(arrays.at(extract.getTensor())));
    return success();
  }
  // Shape refinement has folded all arithmetic on sizes.
  if (IntegerAttr constant;
      isa<arith::ConstantOp>(op) && matchPattern(op, m_Constant(&constant))) {
    scalars[op->getResult(0)] = constant;
    return success();
  }
  if (auto require = dyn_cast<rt::RequireOp>(op);
      require && matchPattern(require.getCondition(), m_One()))
    return success();
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape();
  };
  Results results;
  if (op->hasTrait<CommonRules>() && op->getNumResults() > 0 &&
      llvm::all_of(op->getResultTypes(), isStatic)) {
    if (failed(checkMemory(op, op->getResultTypes())))
      return failure();
    Evaluator evaluator(op, arrays, scalars);
    if (auto check = dyn_cast<CheckOp>(op);
        check && failed(checkValues(evaluator, check)))
      return failure();
    if (failed(checkLabels(evaluator)))
      return failure();
    for (auto family :
         {evaluateElementwise, evaluateShape, evaluateReduction, evaluateWindow,
          evaluateActivation, evaluateSoftmax, evaluateLoss, evaluateNorm,
          evaluateRenorm, evaluateStandardize, evaluateNormLayer,
          evaluateProduct, evaluateIndexing, evaluateOrder, evaluateMath,
          evaluateRandom, evaluateConvolution, evaluatePool, evaluateResize})
      if (results.empty())
        results = family(evaluator);
    if (auto composite = dyn_cast<DecomposableOpInterface>(op);
        composite && results.empty())
      return evaluateDecomposition(composite);
  }
  if (results.empty())
    return emitError(op->getLoc(), "the reference interpreter cannot run '")
           << op->getName() << "': it knows only the scull dialect";
  for (auto [value, array] : llvm::zip_equal(op->getResults(), results))
    arrays.insert_or_assign(value, std::move(array));
  return success();
}

LogicalResult Interpreter::evaluate(iterator_range<Block::iterator> ops,
                                    ValueRange results) {
  // An op that no result needs is not run, and a value is freed after its last
  // use.
  DenseMap<Value, Operation *> lastUser;
  for (Value result : results)
    lastUser[result] = nullptr;
  SmallVector<Operation *> needed;
  for (Operation &op : llvm::reverse(ops)) {
    if ((isFlowOp(&op) ? isMemoryEffectFree(&op) : isPure(&op)) &&
        op.getNumResults() > 0 &&
        llvm::none_of(op.getResults(),
                      [&](Value result) { return lastUser.contains(result); }))
      continue;
    needed.push_back(&op);
    for (Value operand : getOperandsAndCaptures(&op))
      lastUser.try_emplace(operand, &op);
  }
  for (Operation *op : llvm::reverse(needed)) {
    if (failed(evaluate(op)))
      return failure();
    for (Value operand : getOperandsAndCaptures(op))
      if (lastUser[operand] == op && operand.getParentBlock() == op->getBlock())
        arrays.erase(operand);
  }
  return success();
}

LogicalResult Interpreter::evaluateDecomposition(DecomposableOpInterface op) {
  // In a block of its own, where no fold can reach a value that has been freed.
  Block block;
  Interpreter inner;
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    if (!isa<TensorType>(operand.getType())) {
      inner.scalars[operand] = scalars.at(operand);
      continue;
    }
    operands.map(operand, block.addArgument(operand.getType(), op.getLoc()));
    inner.arrays.try_emplace(operands.lookup(operand), arrays.at(operand));
  }
  ExprBuilder builder(getNamedLocation(op), op.getContext());
  builder.setInsertionPointToEnd(&block);
  FailureOr<SmallVector<Value>> results = decompose(
      cast<DecomposableOpInterface>(builder.clone(*op, operands)), builder);
  if (failed(results) ||
      failed(inner.evaluate({block.begin(), block.end()}, *results)))
    return failure();
  for (auto [result, value] : llvm::zip_equal(op->getResults(), *results))
    arrays.insert_or_assign(result, inner.arrays.at(value));
  return success();
}

/// Results are where 16-bit values round.
static Array roundResult(const Array &array) {
  ElementType type = array.spec.element;
  if (type != ElementType::F16 && type != ElementType::BF16)
    return array;
  std::vector<Element> elements(array.spec.getNumElements());
  for (auto [index, element] : llvm::enumerate(elements))
    element =
        roundToStorage(toReal(array[static_cast<int64_t>(index)], type), type)
            .toElement();
  return {array.spec, std::move(elements)};
}

FailureOr<std::vector<Array>> Interpreter::run(func::FuncOp function,
                                               ArrayRef<Tensor> arguments) {
  Block &body = function.front();
  for (auto [argument, tensor] :
       llvm::zip_equal(body.getArguments(), arguments))
    arrays.try_emplace(argument, tensor);
  Operation *terminator = body.getTerminator();
  if (failed(evaluate(body.without_terminator(), terminator->getOperands())) ||
      failed(checkMemory(terminator, terminator->getOperandTypes())))
    return failure();
  std::vector<Array> results;
  for (Value result : terminator->getOperands())
    results.push_back(roundResult(arrays.at(result)));
  return results;
}

bool canInterpret(func::FuncOp function) {
  auto isKnown = [](Operation *op) {
    bool isSize = isa_and_nonnull<arith::ArithDialect>(op->getDialect()) &&
                  op->getResult(0).getType().isIntOrIndex();
    return isSize || op->hasTrait<CommonRules>() || isFlowBoundary(op) ||
                   isa<func::ReturnOp, rt::RequireOp>(op) ||
                   (isa<tensor::ExtractOp>(op) &&
                    llvm::all_of(op->getUsers(), isFlowBoundary))
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return !function.getBody().walk(isKnown).wasInterrupted();
}

FailureOr<std::vector<Array>> interpret(func::FuncOp function,
                                        ArrayRef<Tensor> arguments) {
  return Interpreter().run(function, arguments);
}

/// How far off an element is, in units of its bound.
static double getErrorRatio(const Tensor &actual, Element expected,
                            int64_t index) {
  if (!isFloat(actual.getElementType())) {
    auto [low, high] =
        std::minmax({actual.getInteger(index), expected.integer});
    uint64_t distance =
        static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    return distance ? static_cast<double>(distance) / expected.bound : 0;
  }
  double value = actual.getReal(index);
  if (value == expected.real ||
      (std::isnan(value) && std::isnan(expected.real)))
    return 0;
  double ratio = std::abs(value - expected.real) / expected.bound;
  return std::isnan(ratio) ? INFINITY : ratio;
}

static std::optional<double> findUnboundedError(const Tensor &actual,
                                                const Array &expected) {
  constexpr double kWidestUsefulBound = 0.1;
  int64_t count = expected.spec.getNumElements(), vague = 0;
  long double squares = 0, errors = 0;
  for (int64_t index : llvm::seq(isFloat(expected.spec.element) ? count : 0)) {
    Element wanted = expected[index];
    if (!std::isfinite(wanted.real))
      continue;
    long double value = wanted.real, error = actual.getReal(index) - value;
    squares += value * value;
    errors += error * error;
    vague += wanted.bound > kWidestUsefulBound * std::abs(wanted.real);
  }
  if (2 * vague <= count || squares == 0)
    return std::nullopt;
  return static_cast<double>(std::sqrt(errors / squares));
}

Comparison compare(const Tensor &actual, const Array &expected) {
  Comparison comparison;
  comparison.unboundedError = findUnboundedError(actual, expected);
  for (int64_t index : llvm::seq(expected.spec.getNumElements())) {
    if (expected[index].isUndecided()) {
      ++comparison.undecided;
      continue;
    }
    double ratio = getErrorRatio(actual, expected[index], index);
    comparison.wrong += ratio > 1;
    if (ratio > comparison.worstRatio) {
      comparison.worstRatio = ratio;
      comparison.worst = index;
    }
  }
  return comparison;
}

std::string describeElement(const Tensor &actual, const Array &expected,
                            int64_t index) {
  SmallVector<int64_t> position(expected.spec.shape);
  int64_t rest = index;
  for (int64_t &size : llvm::reverse(position))
    size = std::exchange(rest, rest / size) % size;
  Element element = expected[index];
  std::string wanted = formatInteger(element.integer, expected.spec.element);
  if (isFloat(expected.spec.element))
    wanted = llvm::formatv("{0} +- {1:e1}", formatNumber(element.real),
                           element.bound);
  return llvm::formatv("element {0} is {1}, but the reference has {2}",
                       formatShape(position), formatElement(actual, index),
                       wanted);
}

} // namespace mlir::scull::reference
