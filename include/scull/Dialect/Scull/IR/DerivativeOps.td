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

def Scull_CustomGradientOp : Scull_Op<"custom_gradient",
    [AttrSizedOperandSegments, SingleBlock, Scull_Decomposable]> {
  let group = "Derivatives";
  let summary = "Values whose gradient a region gives";
  let description = [{
    The results are `outputs`, which are computed from `inputs`. The region takes
    a cotangent for each result and gives one for each input, and it may use any
    value from outside. It is an error if an output also depends on what is being
    varied in another way than through the inputs.

    ```mlir
    %y = scull.custom_gradient %rounded of(%x : tensor<4xf32>)
        : tensor<4xf32> -> tensor<4xf32> {
    ^bb0(%dy: tensor<4xf32>):
      scull.next %dy : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Scull_FloatTensor>:$outputs,
                       Variadic<Scull_FloatTensor>:$inputs);
  let results = (outs Variadic<Scull_FloatTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $outputs `of` `(` $inputs `:` type($inputs) `)`
    `:` type($outputs) `->` type($results) $region attr-dict
  }];
}

#endif // SCULL_DERIVATIVE_OPS_TD
