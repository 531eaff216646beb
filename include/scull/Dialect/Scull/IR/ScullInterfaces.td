// The interfaces through which passes learn what an op means.

#ifndef SCULL_INTERFACES_TD
#define SCULL_INTERFACES_TD

include "mlir/IR/OpBase.td"

def DecomposableOpInterface : OpInterface<"DecomposableOpInterface"> {
  let cppNamespace = "::mlir::scull";
  let description = "An op that is defined in terms of simpler ones.";
  let methods = [
    InterfaceMethod<"Builds the op's results from simpler ops.",
      "::llvm::SmallVector<::mlir::Value>", "decompose",
      (ins "::mlir::scull::ExprBuilder &":$builder)>
  ];
}

#endif // SCULL_INTERFACES_TD
