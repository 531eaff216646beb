//===- SizeHistory.cpp - Notice sizes that keep changing ------------------===//

#include "scull/Tracing/SizeHistory.h"

#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/TensorIO/Types.h"
#include "scull/Tracing/Outline.h"

#include <map>

using namespace mlir;
using namespace mlir::scull;
using Slot = SizeHistory::Slot;

constexpr size_t kMaxFamilies = 1024;

static bool isModel(Block &body) {
  constexpr unsigned kLeastOps = 256;
  return llvm::hasNItemsOrMore(body, kLeastOps);
}

namespace {
/// Passes each slot that has changed as an argument.
class Generalizer : public SizeOpener {
public:
  Generalizer(Block &body, ArrayRef<Slot> slots, ArrayRef<int64_t> values)
      : SizeOpener(body, isModel(body)), slots(slots), values(values),
        sizes(slots.size()) {}

  /// After `run`.
  llvm::Expected<std::vector<Tensor>> getAddedArguments() const;

private:
  bool varies(size_t slot, bool isIndex) const override {
    return slots[slot].varies && (!isIndex || values[slot] >= 0);
  }
  void noteOpened(size_t slot, BlockArgument argument, int64_t dim) override {
    if (slots[slot].leader == slot)
      sizes[slot] = DimOp::create(b, argument, dim);
  }
  Value getSize(size_t slot) override;
  Value getNumber(size_t slot, RankedTensorType type) override;
  Value addArgument(size_t slot, Type element, ArrayRef<int64_t> stated,
                    ArrayRef<int64_t> shape);

  ArrayRef<Slot> slots;
  ArrayRef<int64_t> values;
  /// Of each leader that has been needed.
  std::vector<Value> sizes;
  /// Each new argument, and the bits of its element if it has one.
  SmallVector<std::pair<TensorSpec, int64_t>, 0> added;
};
} // namespace

Value Generalizer::addArgument(size_t slot, Type element,
                               ArrayRef<int64_t> stated,
                               ArrayRef<int64_t> shape) {
  added.emplace_back(toSpec(RankedTensorType::get(shape, element)),
                     values[slot]);
  return body.addArgument(RankedTensorType::get(stated, element), b.getLoc());
}

/// A 16-bit scalar has the precision of an f32, and so is passed as one.
Value Generalizer::getNumber(size_t slot, RankedTensorType type) {
  Value passed =
      addArgument(slot, getComputeType(type.getElementType()), {}, {});
  if (passed.getType() == type)
    return passed;
  return RetypeOp::create(b, type, passed);
}

/// A size that is no argument's comes as that of a tensor with no elements.
Value Generalizer::getSize(size_t slot) {
  Value &size = sizes[slots[slot].leader];
  if (!size)
    size =
        DimOp::create(b,
                      addArgument(slot, b.getI1Type(),
                                  {0, ShapedType::kDynamic}, {0, values[slot]}),
                      1);
  return size;
}

llvm::Expected<std::vector<Tensor>> Generalizer::getAddedArguments() const {
  std::vector<Tensor> arguments;
  for (const auto &[spec, bits] : added) {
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
  Outline outline(body, isModel(body));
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
  if (!isStatic && family.staticTraces.size() == kStaticTraces) {
    Generalizer generalizer(body, family.slots, outline.values);
    generalizer.run();
    return generalizer.getAddedArguments();
  }
  if (!isStatic)
    family.staticTraces.push_back(values);
  return std::vector<Tensor>();
}
