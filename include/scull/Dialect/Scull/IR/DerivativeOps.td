// Ops that ask for the derivatives of a function.

#ifndef SCULL_DERIVATIVE_OPS_TD
#define SCULL_DERIVATIVE_OPS_TD

include "mlir/IR/SymbolInterfaces.td"
include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_DerivativeOp<string mnemonic, list<Trait> traits = []>
    : Scull_Op<mnemonic, traits # [DerivativeOpInterface,
        DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let group = "Derivatives";
  let results = (outs Variadic<Scull_FloatTensor>:$results);
  let hasVerifier = 0;
}

def Scull_GradOp : Scull_DerivativeOp<"grad"> {
  let summary = "The gradients of a function's first result";
  let description = [{
    That result has one element. There is a gradient for each argument that
    `wrt` names, and it is zeros if the argument does not reach the result. The
    function may ask for derivatives itself, to any depth. To get its value too,
    call it: the work is done once.

    ```mlir
    %dw = scull.grad @loss(%w, %x) wrt = [0]
        : (tensor<8xf32>, tensor<4x8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Scull_Tensor>:$arguments, DenseI64ArrayAttr:$wrt);
  let assemblyFormat = [{
    $callee `(` $arguments `)` `wrt` `=` $wrt attr-dict
    `:` functional-type($arguments, $results)
  }];
}

class Scull_ProductOp<string mnemonic, string vectors>
    : Scull_DerivativeOp<mnemonic, [AttrSizedOperandSegments]> {
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Scull_Tensor>:$arguments,
                       Variadic<Scull_FloatTensor>:$vectors,
                       DenseI64ArrayAttr:$wrt);
  let assemblyFormat = "$callee `(` $arguments `)` `wrt` `=` $wrt `" # vectors #
      "` `(` $vectors `:` type($vectors) `)` attr-dict" #
      " `:` functional-type($arguments, $results)";
}

def Scull_VJPOp : Scull_ProductOp<"vjp", "cotangents"> {
  let summary = "A vector-Jacobian product";
  let description = [{
    Takes a cotangent for each float result of the function, and gives one for
    each argument that `wrt` names.

    ```mlir
    %dx = scull.vjp @f(%x) wrt = [0] cotangents(%dy : tensor<4xf32>)
        : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
}

def Scull_JVPOp : Scull_ProductOp<"jvp", "tangents"> {
  let summary = "A Jacobian-vector product";
  let description = [{
    Takes a tangent for each argument that `wrt` names, and gives one for each
    float result of the function.

    ```mlir
    %dy = scull.jvp @f(%x) wrt = [0] tangents(%dx : tensor<8xf32>)
        : (tensor<8xf32>) -> tensor<4xf32>
    ```
  }];
}

#endif // SCULL_DERIVATIVE_OPS_TD
