// Sums of products: the general contraction, and matrix products.

#ifndef SCULL_PRODUCT_OPS_TD
#define SCULL_PRODUCT_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

defvar Scull_ContractedAxes = DefaultValuedAttr<DenseI64ArrayAttr, "{}">;
defvar Scull_Transposes =
    (ins Scull_Flag<>:$transpose_x, Scull_Flag<>:$transpose_y);

let group = "Products", isAdvanced = 1 in {

def Scull_ContractOp : Scull_InferredOp<"contract", [Scull_Differentiable]> {
  let summary = "The general product of two tensors";
  let description = [{
    Dimension `lhs_summed[i]` of lhs meets dimension `rhs_summed[i]` of rhs, and
    the products are summed along them. The *batch* dimensions meet in the same
    way, but are kept. Sizes that meet are equal: a 1 is not stretched. All
    other dimensions are *free*. The result has the batch dimensions in the
    order given, then the free ones of lhs, then those of rhs.

    f16 and bf16 are multiplied and summed in f32. 8-bit integers give i32, and
    other integers wrap. An empty sum is 0.

    ```mlir
    %scores = scull.contract %queries, %keys
        lhs_batch = [0], rhs_batch = [0], lhs_summed = [2], rhs_summed = [2]
        : (tensor<12x8x64xf32>, tensor<12x9x64xf32>) -> tensor<12x8x9xf32>
    ```
  }];
  let arguments = (ins Scull_NumberTensor:$lhs, Scull_NumberTensor:$rhs,
                       Scull_ContractedAxes:$lhs_batch,
                       Scull_ContractedAxes:$rhs_batch,
                       Scull_ContractedAxes:$lhs_summed,
                       Scull_ContractedAxes:$rhs_summed);
  let results = (outs Scull_NumberTensor:$out);
  let assemblyFormat = "$lhs `,` $rhs `` custom<Settings>(" #
      "\"\\\"lhs_batch rhs_batch lhs_summed rhs_summed\\\"\", " #
      "$lhs_batch, $rhs_batch, $lhs_summed, $rhs_summed)" #
      Scull_Signature<["lhs", "rhs"]>.format;
}

def Scull_MatmulOp : Scull_FormulaOp<"matmul",
    (ins Scull_NumberTensor:$x, Scull_NumberTensor:$y), Scull_Transposes,
    (outs Scull_NumberTensor:$out), [Scull_Differentiable]> {
  let summary = "The matrix product";
  let description = [{
    Multiplies the matrices in the last two dimensions of x and y, which
    `transpose_x` and `transpose_y` swap first. The dimensions before those
    broadcast as in NumPy. An operand of rank 1 is a vector: it is never
    transposed, and gives the result no dimension. Types are as in `contract`.

    ```mlir
    %out = scull.matmul %x, %weight transpose_y = true
        : (tensor<2x8x64xf32>, tensor<10x64xf32>) -> tensor<2x8x10xf32>
    ```
  }];
}

def Scull_MatmulGradOp : Scull_FormulaOp<"matmul_grad",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$y, Scull_FloatTensor:$dout),
    Scull_Transposes, (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dy),
    [Scull_Differentiable]> {
  let summary = "The gradients of matmul";
  let description = [{
    dout has the shape of the product. Each gradient is one contraction, which
    also sums over the dimensions along which its operand was stretched.

    ```mlir
    %dx, %dy = scull.matmul_grad %x, %y, %dout
        : (tensor<2x8x4xf32>, tensor<4x3xf32>, tensor<2x8x3xf32>)
        -> (tensor<2x8x4xf32>, tensor<4x3xf32>)
    ```
  }];
}

} // group

#endif // SCULL_PRODUCT_OPS_TD
