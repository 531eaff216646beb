//===- Export.cpp - Make a finished trace fit for a library ---------------===//

#include "scull/Tracing/Export.h"

#include "mlir/IR/AsmState.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Tracing/Outline.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
class FormulaOpener : public SizeOpener {
public:
  FormulaOpener(Block &body, ArrayRef<SizeFormula> formulas)
      : SizeOpener(body, /*isOfModel=*/true), formulas(formulas) {}

  /// After `run`.
  void requireEqualSizes();

private:
  bool varies(size_t slot, bool) const override {
    return !formulas[slot].empty();
  }
  void noteOpened(size_t slot, BlockArgument argument, int64_t dim) override;
  Value getSize(size_t slot) override;
  Value getNumber(size_t slot, RankedTensorType type) override {
    return FromIndexOp::create(b, type, getSize(slot));
  }

  ArrayRef<SizeFormula> formulas;
  DenseMap<size_t, Value> open;
  /// For each argument, what each of its `?` must be.
  llvm::MapVector<Value, SmallVector<Value>> required;
};
} // namespace

void FormulaOpener::noteOpened(size_t slot, BlockArgument argument,
                               int64_t dim) {
  Value &size = open[formulas[slot].front().second.front()];
  if (!size)
    size = DimOp::create(b, argument, dim);
  required[argument].push_back(size);
}

Value FormulaOpener::getSize(size_t slot) {
  Size total = 0;
  for (const auto &[factor, sizes] : formulas[slot]) {
    Size term = factor;
    for (size_t size : sizes)
      term = term * Size(b, open.lookup(size));
    total = total + term;
  }
  return total.toValue(b);
}

void FormulaOpener::requireEqualSizes() {
  Operation *first = &body.front();
  while (isa<DimOp>(first))
    first = first->getNextNode();
  b.setInsertionPoint(first);
  for (auto &[argument, sizes] : required) {
    Value zero =
        ExprBuilder(b.getLoc(), b).number(0, getElementTypeOrSelf(argument));
    Value like = BroadcastToOp::create(b, argument.getType(), zero, sizes);
    auto checked = SameShapeOp::create(
        b, NameLoc::get(b.getStringAttr("dynamic_axes")), argument, like);
    argument.replaceUsesWithIf(checked, [&](OpOperand &use) {
      return use.getOwner() != checked && !isa<DimOp>(use.getOwner());
    });
  }
}

void scull::openSizes(func::FuncOp function, ArrayRef<SizeFormula> formulas) {
  FormulaOpener opener(function.front(), formulas);
  opener.run();
  opener.requireEqualSizes();
}

void scull::nameValues(func::FuncOp function, ArrayRef<std::string> arguments,
                       ArrayRef<std::string> results) {
  Builder b(function);
  for (auto [index, name] : llvm::enumerate(arguments))
    if (!name.empty())
      function.setArgAttr(index, rt::kNameAttr, b.getStringAttr(name));
  for (auto [index, name] : llvm::enumerate(results))
    if (!name.empty())
      function.setResultAttr(index, rt::kNameAttr, b.getStringAttr(name));
}

void scull::moveToResources(func::FuncOp function) {
  constexpr int64_t kLeastElements = 256;
  constexpr size_t kAlignment = 8;
  for (auto op : llvm::make_early_inc_range(function.getOps<ConstantOp>())) {
    auto elements = cast<DenseElementsAttr>(op.getValue());
    Type element = elements.getElementType();
    if (elements.isSplat() || elements.size() < kLeastElements ||
        element.isUnsignedInteger() || element.isInteger(1))
      continue;
    auto resource = DenseResourceElementsAttr::get(
        elements.getType(), "weight",
        UnmanagedAsmResourceBlob::allocateWithAlign(elements.getRawData(),
                                                    kAlignment));
    IRRewriter(op).replaceOpWithNewOp<arith::ConstantOp>(op, resource);
  }
}
