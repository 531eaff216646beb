// Resizing of images.

#ifndef SCULL_RESIZE_OPS_TD
#define SCULL_RESIZE_OPS_TD

include "scull/Dialect/Scull/IR/ConvolutionOps.td"

class Scull_ResizeOp<string mnemonic, dag tensors, dag outputs>
    : Scull_FormulaOp<mnemonic, tensors,
          (ins Scull_Extents:$size,
               DefaultValuedAttr<DenseF64ArrayAttr, "{}">:$scale,
               Scull_Word<"nearest">:$interp_method,
               Scull_Flag<>:$align_corners, Scull_Axis<"0">:$align_mode,
               Scull_Word<"NCHW">:$data_format),
          outputs, [Scull_Differentiable]> {
  let group = "Resizing";
  let isAdvanced = 1;
}

def Scull_InterpolateOp : Scull_ResizeOp<"interpolate",
    (ins Scull_Tensor:$x), (outs Scull_Tensor:$out)> {
  let summary = "An image at another size";
  let description = [{
    Paddle's `nearest_interp`, `linear_interp`, `bilinear_interp` and
    `trilinear_interp`. `interp_method` is "nearest" or, for floats, "linear".
    `size` and `scale` have an entry for each spatial dimension. The result has
    `size`, or without one the sizes of x times `scale`, rounded down.
    [Resizing](convolutions.md#resizing) says where its elements lie in x.

    ```mlir
    %large = scull.interpolate %x scale = [2.0, 1.5], interp_method = "linear"
        : (tensor<1x8x4x4xf32>) -> tensor<1x8x8x6xf32>
    ```
  }];
}

def Scull_InterpolateGradOp : Scull_ResizeOp<"interpolate_grad",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$dout),
    (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of interpolate";
  let description = [{
    x is never read.

    ```mlir
    %dx = scull.interpolate_grad %x, %dout size = [9]
        : (tensor<1x8x4xf32>, tensor<1x8x9xf32>) -> tensor<1x8x4xf32>
    ```
  }];
}

#endif // SCULL_RESIZE_OPS_TD
