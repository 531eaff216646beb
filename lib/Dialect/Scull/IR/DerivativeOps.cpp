//===- DerivativeOps.cpp - Ops that ask for derivatives, or give them -----===//

#include "scull/Dialect/Scull/IR/Expr.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

namespace {
/// The types on the two sides of a function's Jacobian.
struct Jacobian {
  static FailureOr<Jacobian> get(DerivativeOpInterface op,
                                 SymbolTableCollection &symbols);
  FunctionType function;
  SmallVector<Type> varied, floatResults;
};
} // namespace

static bool isFloatTensor(Type type) {
  return isa<RankedTensorType>(type) &&
         isa<FloatType>(getElementTypeOrSelf(type));
}

static LogicalResult checkTypes(Operation *op, StringRef what,
                                ValueRange values, ArrayRef<Type> wanted) {
  TypeRange given(values);
  if (llvm::equal(given, wanted))
    return success();
  return op->emitOpError() << what << " must have types (" << wanted
                           << "), but have (" << given << ")";
}

FailureOr<Jacobian> Jacobian::get(DerivativeOpInterface op,
                                  SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      op, StringAttr::get(op->getContext(), op.getCallee()));
  auto type =
      callee ? dyn_cast<FunctionType>(callee.getFunctionType()) : nullptr;
  if (!type)
    return op.emitOpError("@") << op.getCallee() << " is not a function";
  if (failed(checkTypes(op, "arguments", op.getArguments(), type.getInputs())))
    return failure();
  Jacobian jacobian = {
      type, {}, llvm::filter_to_vector(type.getResults(), isFloatTensor)};
  for (int64_t index : op.getWrt()) {
    if (index < 0 || index >= type.getNumInputs())
      return op.emitOpError("names argument ")
             << index << ", but @" << op.getCallee() << " has "
             << countOf(type.getNumInputs(), "argument");
    if (llvm::count(op.getWrt(), index) > 1)
      return op.emitOpError("names argument ") << index << " twice";
    if (!isFloatTensor(type.getInput(index)))
      return op.emitOpError("names argument ")
             << index << ", which is " << type.getInput(index)
             << ", but only floats have derivatives";
    jacobian.varied.push_back(type.getInput(index));
  }
  return jacobian;
}

LogicalResult GradOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<Jacobian> jacobian = Jacobian::get(*this, symbols);
  if (failed(jacobian))
    return failure();
  ArrayRef<Type> results = jacobian->function.getResults();
  if (results.empty() || !isFloatTensor(results.front()) ||
      llvm::any_of(
          cast<ShapedType>(results.front()).getShape(),
          [](int64_t size) { return size != 1 && ShapedType::isStatic(size); }))
    return emitOpError("needs the first result of @")
           << getCallee() << " to be one float, but it gives (" << results
           << ")";
  return checkTypes(*this, "results", getResults(), jacobian->varied);
}

LogicalResult VJPOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<Jacobian> jacobian = Jacobian::get(*this, symbols);
  return failure(
      failed(jacobian) ||
      failed(checkTypes(*this, "cotangents", getVectors(),
                        jacobian->floatResults)) ||
      failed(checkTypes(*this, "results", getResults(), jacobian->varied)));
}

LogicalResult JVPOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<Jacobian> jacobian = Jacobian::get(*this, symbols);
  return failure(
      failed(jacobian) ||
      failed(checkTypes(*this, "tangents", getVectors(), jacobian->varied)) ||
      failed(
          checkTypes(*this, "results", getResults(), jacobian->floatResults)));
}

LogicalResult CustomGradientOp::verify() {
  Block &body = getRegion().front();
  if (body.empty() || !isa<NextOp>(body.back()))
    return emitOpError("region must end with scull.next");
  if (!llvm::equal(getOutputs(), getResultTypes(), fits) ||
      !llvm::equal(body.getArguments(), getResultTypes(), fits))
    return emitOpError(
        "must give the types of its outputs, and its region must take them");
  if (!llvm::equal(body.back().getOperands(), getInputs().getTypes(), fits))
    return emitOpError("region must give the types of the inputs");
  return success();
}

SmallVector<Value> CustomGradientOp::decompose(ExprBuilder &) {
  return getOutputs();
}
