//===- Checked.cpp - Build ops from what users have written ---------------===//

#include "scull/Dialect/Scull/IR/Checked.h"

#include "mlir/IR/OwningOpRef.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;

/// For an op with several optional operands, says which of them it has.
static void addSegmentSizes(OperationState &state, ValueRange operands) {
  StringRef name =
      OpTrait::AttrSizedOperandSegments<void>::getOperandSegmentSizeAttr();
  if (!state.name.hasTrait<OpTrait::AttrSizedOperandSegments>() ||
      state.attributes.get(name))
    return;
  OperationState bare(state.location, state.name);
  OwningOpRef<Operation *> blank = Operation::create(bare);
  SmallVector<int32_t> sizes(
      cast<DenseI32ArrayAttr>(*blank->getInherentAttr(name)).size(), 0);
  for (auto [size, operand] : llvm::zip(sizes, operands))
    size = operand ? 1 : 0;
  state.addAttribute(name, DenseI32ArrayAttr::get(state.getContext(), sizes));
}

/// A shape rule reads the operands before the verifier has counted them.
template <unsigned... Counts>
static bool lacksOperands(Operation *op) {
  unsigned given = op->getNumOperands();
  return (given < 1 && (op->hasTrait<OpTrait::OneOperand>() ||
                        op->hasTrait<OpTrait::AtLeastNOperands<1>::Impl>())) ||
         ((given < Counts &&
           (op->hasTrait<OpTrait::NOperands<Counts>::template Impl>() ||
            op->hasTrait<
                OpTrait::AtLeastNOperands<Counts>::template Impl>())) ||
          ...);
}

FailureOr<Operation *> scull::createChecked(ImplicitLocOpBuilder &builder,
                                            OperationName name,
                                            ValueRange operands,
                                            ArrayRef<NamedAttribute> attributes,
                                            Type result) {
  OperationState state(builder.getLoc(), name);
  state.addAttributes(attributes);
  // An op that is made with an attribute of the wrong type drops it.
  if (failed(name.verifyInherentAttrs(state.attributes, [&] {
        return emitError(state.location, "'") << name << "' op ";
      })))
    return failure();
  addSegmentSizes(state, operands);
  llvm::copy_if(operands, std::back_inserter(state.operands),
                [](Value operand) { return operand != nullptr; });
  if (result)
    state.addTypes(result);
  OwningOpRef<Operation *> op = Operation::create(state);
  if (auto inferred = dyn_cast<InferTypeOpInterface>(*op);
      inferred && !result && !lacksOperands<2, 3, 4, 5, 6, 7, 8>(*op)) {
    if (failed(inferred.inferReturnTypes(
            builder.getContext(), state.location, state.operands,
            op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {},
            state.types)))
      return failure();
    op = Operation::create(state);
  }
  if (failed(name.verifyInvariants(*op)))
    return failure();
  return builder.insert(op.release());
}
