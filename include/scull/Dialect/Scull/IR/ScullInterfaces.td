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

def DifferentiableOpInterface : OpInterface<"DifferentiableOpInterface"> {
  let cppNamespace = "::mlir::scull";
  let description = [{
    An op with a derivative rule of its own. One without is differentiated
    through its decomposition.
  }];
  let methods = [
    InterfaceMethod<"Passes the cotangents of the results on to the operands.",
      "void", "pullBack", (ins "::mlir::scull::Pullback &":$pullback)>
  ];
}

def DerivativeOpInterface : OpInterface<"DerivativeOpInterface"> {
  let cppNamespace = "::mlir::scull";
  let description = "An op that stands for a derivative of a function.";
  let methods = [
    InterfaceMethod<"The function.", "::llvm::StringRef", "getCallee">,
    InterfaceMethod<"Its arguments.", "::mlir::OperandRange", "getArguments">,
    InterfaceMethod<"The arguments that vary.", "::llvm::ArrayRef<int64_t>",
                    "getWrt">
  ];
}

#endif // SCULL_INTERFACES_TD
