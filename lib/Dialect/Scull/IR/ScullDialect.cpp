//===- ScullDialect.cpp - Registration and the common rules ---------------===//

#include "scull/Dialect/Scull/IR/Scull.h"

#include "Syntax.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

#include "scull/Dialect/Scull/IR/ScullDialect.cpp.inc"
#include "scull/Dialect/Scull/IR/ScullEnums.cpp.inc"
#include "scull/Dialect/Scull/IR/ScullInterfaces.cpp.inc"

void ScullDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "scull/Dialect/Scull/IR/ScullOps.cpp.inc"
      >();
}

Operation *ScullDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  if (auto elements = dyn_cast<ElementsAttr>(value))
    return elements.getType() == type
               ? ConstantOp::create(builder, loc, elements)
               : nullptr;
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

Type scull::getComputeType(Type elementType) {
  return elementType.isF16() || elementType.isBF16()
             ? Float32Type::get(elementType.getContext())
             : elementType;
}

Location scull::getNamedLocation(Operation *op) {
  auto named = dyn_cast<NameLoc>(op->getLoc());
  if (named && named.getName().strref().contains('.'))
    return named;
  return NameLoc::get(op->getName().getIdentifier(), op->getLoc());
}

SmallVector<int64_t> scull::unpackAxes(Attribute axes) {
  if (auto axis = dyn_cast<IntegerAttr>(axes))
    return {axis.getInt()};
  return llvm::to_vector(cast<DenseI64ArrayAttr>(axes).asArrayRef());
}

Attribute scull::packAxes(Builder builder, ArrayRef<int64_t> axes) {
  if (axes.size() == 1)
    return builder.getI64IntegerAttr(axes.front());
  return builder.getDenseI64ArrayAttr(axes);
}

int64_t scull::getPlacementAxis(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>("axis");
  return axis ? axis.getInt() : -1;
}

LogicalResult
scull::verifyTensorType(Type type,
                        function_ref<InFlightDiagnostic()> emitError) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getEncoding())
    return emitError() << "must be a ranked tensor with no encoding, but is "
                       << type;
  Type element = tensor.getElementType();
  auto integer = dyn_cast<IntegerType>(element);
  bool isInteger = integer && !integer.isSigned() &&
                   llvm::is_contained({8U, 16U, 32U, 64U}, integer.getWidth());
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element) &&
      !element.isSignlessInteger(1) && !isInteger)
    return emitError() << "has element type " << element
                       << ", not f16, bf16, f32, f64, i1, i8, i16, i32, i64, "
                          "ui8, ui16, ui32 or ui64";
  if (tensor.getRank() > kMaxRank)
    return emitError() << "has rank " << tensor.getRank()
                       << ", above the limit of " << kMaxRank;
  // Sizes of 0 count as 1, so that the strides of an empty tensor fit too.
  int64_t bytes = llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
  for (int64_t size : tensor.getShape())
    if (llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes) ||
        bytes > kMaxTensorBytes)
      return emitError() << "is too large: the size of " << type
                         << " overflows the limit of "
                         << formatBytes(kMaxTensorBytes);
  return success();
}

LogicalResult scull::detail::verifyCommonRules(Operation *op) {
  // A misspelt attribute would otherwise silently leave the default in force.
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().strref().contains('.'))
      return op->emitOpError("has no attribute named ") << attribute.getName();
  for (OpResult result : op->getResults())
    if (isa<TensorType>(result.getType()) &&
        failed(verifyTensorType(result.getType(), [&] {
          return op->emitOpError("result ") << result.getResultNumber() << " ";
        })))
      return failure();
  return success();
}

LogicalResult scull::detail::verifySizes(Operation *op, ValueRange sizes) {
  size_t expected = getTensorType(op->getResult(0)).getNumDynamicDims();
  if (sizes.size() == expected)
    return success();
  return op->emitOpError("needs one size for each ? of its result: ")
         << expected << ", not " << sizes.size();
}

#define GET_OP_CLASSES
#include "scull/Dialect/Scull/IR/ScullOps.cpp.inc"
