//===- RTDialect.cpp - The rt dialect -------------------------------------===//

#include "scull/Dialect/RT/IR/RT.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull::rt;

#include "scull/Dialect/RT/IR/RTDialect.cpp.inc"

void RTDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "scull/Dialect/RT/IR/RTOps.cpp.inc"
      >();
}

std::string scull::rt::getEntrySymbol(StringRef name) {
  std::string symbol = "scull_entry_";
  for (char c : name)
    symbol += llvm::isAlnum(c) ? std::string(1, c)
                               : "_" + llvm::toHex(StringRef(&c, 1));
  return symbol;
}

LogicalResult ResultOp::verify() {
  if (getType().getLayout().isIdentity() &&
      getSizes().size() == getType().getNumDynamicDims())
    return success();
  return emitOpError("must give a dense buffer, with one size for each ?");
}

LogicalResult KeepOp::verify() {
  if (cast<MemRefType>(getType()).getLayout().isIdentity())
    return success();
  return emitOpError("must give a dense buffer");
}

LogicalResult TasksOp::verify() {
  if (getBody()->getNumArguments() == 1 &&
      getBody()->getArgument(0).getType().isIndex())
    return success();
  return emitOpError("body must take one index");
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!kernel || !kernel->hasAttr(kKernelAttr))
    return emitOpError() << getKernelAttr() << " is not a kernel";
  Builder builder(getContext());
  SmallVector<Type> expected = {
      builder.getIndexType(),
      MemRefType::get({ShapedType::kDynamic}, builder.getI8Type())};
  llvm::append_range(expected, getArguments().getTypes());
  FunctionType type = builder.getFunctionType(expected, {});
  if (kernel.getFunctionType() != type)
    return emitOpError("needs a kernel of type ") << type;
  return success();
}

LogicalResult DeviceCodeOp::verify() {
  if (getApi() != "cuda" && getApi() != "opencl")
    return emitOpError("must be for cuda or opencl");
  if (!llvm::hasSingleElement((*this)->getBlock()->getOps<DeviceCodeOp>()))
    return emitOpError("must be the only one of its module");
  return success();
}

LogicalResult RequireOp::verify() {
  if (getMessage().count("{}") == getValues().size())
    return success();
  return emitOpError("needs one value for each {} of its message");
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult CheckOp::verify() {
  if (auto buffer = dyn_cast<MemRefType>(getCount().getType());
      buffer && !buffer.getLayout().isIdentity())
    return emitOpError("needs buffers that have no offset");
  size_t places = getMessage().count("{}");
  if (places == 1 + getSizes().size() || (places == 0 && getSizes().empty()))
    return success();
  return emitOpError("needs a {} in its message for the value and each size");
}

#define GET_OP_CLASSES
#include "scull/Dialect/RT/IR/RTOps.cpp.inc"
