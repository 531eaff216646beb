//===- SizeHistory.cpp - Notice sizes that keep changing ------------------===//

#include "scull/Tracing/SizeHistory.h"

#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Support/Exponents.h"
#include "scull/TensorIO/Types.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using Slot = SizeHistory::Slot;

constexpr size_t kMaxFamilies = 1024;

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

static bool isModel(Block &body) {
  constexpr unsigned kLeastOps = 256;
  return llvm::hasNItemsOrMore(body, kLeastOps);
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

namespace {
/// A function, split into its sizes and numbers and a hash of all the rest.
struct Outline {
  explicit Outline(Block &body);

  void addSizes(Value tensor);

  llvm::hash_code hash = 0;
  std::vector<int64_t> values;
  bool isOfModel;
};

/// Visits the same slots as `Outline`, in the same order.
class Generalizer {
public:
  Generalizer(Block &body, ArrayRef<Slot> slots, ArrayRef<int64_t> values)
      : body(body), b(ImplicitLocOpBuilder::atBlockBegin(
                        body.getParentOp()->getLoc(), &body)),
        slots(slots), values(values), sizes(slots.size()),
        isOfModel(isModel(body)) {}

  llvm::Expected<std::vector<Tensor>> run();

private:
  Value addArgument(Type element, ArrayRef<int64_t> stated,
                    ArrayRef<int64_t> shape);
  Value addNumber(Value old);
  Value getSize(size_t slot);
  void visit(Operation *op);

  Block &body;
  ImplicitLocOpBuilder b;
  ArrayRef<Slot> slots;
  ArrayRef<int64_t> values;
  size_t next = 0;
  /// Of each leader that has been needed.
  std::vector<Value> sizes;
  /// Each new argument, and the bits of its element if it has one.
  SmallVector<std::pair<TensorSpec, int64_t>, 0> added;
  bool isOfModel;
};
} // namespace

void Outline::addSizes(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    hash = llvm::hash_combine(hash, mayVary(type, dim, isOfModel) ? -1 : size);
    if (mayVary(type, dim, isOfModel))
      values.push_back(size);
  }
}

Outline::Outline(Block &body) : isOfModel(isModel(body)) {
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
  }
  for (Operation &op : body) {
    hash = llvm::hash_combine(hash, op.getName().getStringRef());
    for (Value operand : op.getOperands())
      hash = llvm::hash_combine(hash, numbers.lookup(operand));
    llvm::for_each(op.getResults(), define);
    if (op.hasTrait<Sized>())
      addSizes(op.getResult(0));
    auto index = dyn_cast<arith::ConstantIndexOp>(op);
    if (std::optional<int64_t> number =
            index ? index.value() : matchNumber(&op))
      values.push_back(*number);
    else
      hash = llvm::hash_combine(
          hash, llvm::formatv("{0}", op.getAttrDictionary()).str());
  }
}

Value Generalizer::addArgument(Type element, ArrayRef<int64_t> stated,
                               ArrayRef<int64_t> shape) {
  added.emplace_back(toSpec(RankedTensorType::get(shape, element)),
                     values[next - 1]);
  return body.addArgument(RankedTensorType::get(stated, element), b.getLoc());
}

/// A 16-bit scalar has the precision of an f32, and so is passed as one.
Value Generalizer::addNumber(Value old) {
  Value passed = addArgument(getComputeType(getElementTypeOrSelf(old)), {}, {});
  if (passed.getType() == old.getType())
    return passed;
  return RetypeOp::create(b, old.getType(), passed);
}

/// A size that is no argument's comes as that of a tensor with no elements.
Value Generalizer::getSize(size_t slot) {
  Value &size = sizes[slots[slot].leader];
  if (!size)
    size = DimOp::create(b,
                         addArgument(b.getI1Type(), {0, ShapedType::kDynamic},
                                     {0, values[slot]}),
                         1);
  return size;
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

void Generalizer::visit(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  auto index = dyn_cast<arith::ConstantIndexOp>(op);
  if (index || matchNumber(op)) {
    size_t slot = next++;
    if (!slots[slot].varies || (index && values[slot] < 0))
      return;
    Value old = op->getResult(0);
    old.replaceAllUsesWith(index ? getSize(slot) : addNumber(old));
    return op->erase();
  }
  if (op->hasTrait<Sized>()) {
    RankedTensorType type = getTensorType(op->getResult(0));
    SmallVector<int64_t> shape(type.getShape());
    SmallVector<Value> dynamic;
    for (auto [dim, size] : llvm::enumerate(shape)) {
      if (mayVary(type, dim, isOfModel) && slots[next++].varies) {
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
  } else if (auto inferred = dyn_cast<InferTypeOpInterface>(op)) {
    // No rule that the real sizes keep can fail on a `?`.
    SmallVector<Type> types;
    (void)inferred.inferReturnTypes(
        op->getContext(), op->getLoc(), op->getOperands(),
        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, types);
    for (auto [result, type] : llvm::zip(op->getResults(), types))
      retypeKeepingOnes(result, cast<RankedTensorType>(type));
  }
}

llvm::Expected<std::vector<Tensor>> Generalizer::run() {
  auto ops = llvm::to_vector(llvm::make_pointer_range(body));
  for (Value argument : body.getArguments()) {
    RankedTensorType type = getTensorType(argument);
    SmallVector<int64_t> shape(type.getShape());
    for (auto [dim, size] : llvm::enumerate(shape)) {
      if (!mayVary(type, dim, isOfModel) || !slots[next++].varies)
        continue;
      size = ShapedType::kDynamic;
      argument.setType(type.clone(shape));
      if (slots[next - 1].leader == next - 1)
        sizes[next - 1] = DimOp::create(b, argument, static_cast<int64_t>(dim));
    }
  }
  for (Operation *op : ops)
    visit(op);
  cast<func::FuncOp>(body.getParentOp())
      .setType(b.getFunctionType(body.getArgumentTypes(),
                                 body.getTerminator()->getOperandTypes()));

  std::vector<Tensor> arguments;
  for (auto &[spec, bits] : added) {
    llvm::Expected<Tensor> tensor = Tensor::allocate(spec);
    if (!tensor)
      return tensor.takeError();
    if (spec.shape.empty() && isFloat(spec.element))
      tensor->setReal(0, llvm::bit_cast<double>(bits));
    else if (spec.shape.empty())
      tensor->setInteger(0, spec.element == ElementType::I1 ? bits != 0 : bits);
    arguments.push_back(std::move(*tensor));
  }
  return arguments;
}

llvm::Expected<std::vector<Tensor>>
SizeHistory::generalize(func::FuncOp function) {
  Block &body = function.front();
  if (hasFlowOps(body) ||
      !llvm::all_of(body.without_terminator(), [](Operation &op) {
        return op.hasTrait<CommonRules>() ||
               llvm::all_of(op.getResultTypes(), llvm::IsaPred<IndexType>);
      }))
    return std::vector<Tensor>();
  if (families.size() >= kMaxFamilies)
    families.clear();
  Outline outline(body);
  Family &family = families[outline.hash];
  if (family.slots.size() != outline.values.size()) {
    family = {};
    for (int64_t value : outline.values)
      family.slots.push_back({value});
  }
  std::map<std::pair<size_t, int64_t>, size_t> leaders;
  for (auto [index, slot, value] :
       llvm::enumerate(family.slots, outline.values)) {
    slot.varies |= value != slot.firstValue;
    slot.leader =
        leaders.try_emplace({slot.leader, value}, index).first->second;
  }

  llvm::hash_code values = llvm::hash_combine_range(outline.values);
  bool isStatic = llvm::is_contained(family.staticTraces, values);
  if (!isStatic && family.staticTraces.size() == kStaticTraces)
    return Generalizer(body, family.slots, outline.values).run();
  if (!isStatic)
    family.staticTraces.push_back(values);
  return std::vector<Tensor>();
}
