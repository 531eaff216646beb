// Pools, and the reductions over windows that they are made of.

#ifndef SCULL_POOL_OPS_TD
#define SCULL_POOL_OPS_TD

include "scull/Dialect/Scull/IR/ConvolutionOps.td"

defvar Scull_Kernel = (ins Scull_Extents:$kernel_size, Scull_Flag<>:$ceil_mode);
defvar Scull_PoolSettings = !con(Scull_Kernel,
    (ins Scull_Word<"max">:$pooling_type, Scull_Flag<"true">:$exclusive,
         Scull_Flag<>:$global_pooling, Scull_Flag<>:$adaptive));
defvar Scull_Taps = (ins Optional<Scull_TensorOf<[I32], "i32">>:$taps);

let group = "Pools" in {

def Scull_PoolOp : Scull_SlidingOp<"pool", (ins Scull_FloatTensor:$x),
    Scull_PoolSettings, (outs Scull_FloatTensor:$out),
    [Scull_Decomposable, Scull_Differentiable]> {
  let summary = "The maximum or the mean of each window";
  let description = [{
    `pooling_type` is "max" or "avg". A mean counts the padding unless it is
    `exclusive`, and never counts what `ceil_mode` adds. With `adaptive`,
    `kernel_size` is the size of the result, and its window `i` of `n` runs from
    `floor(i * size / n)` to `ceil((i + 1) * size / n)`. With `global_pooling`
    the one window is the image. [Convolutions](convolutions.md#attributes)
    describes the other attributes.

    ```mlir
    %out = scull.pool %x kernel_size = [3, 3], strides = [2, 2],
        paddings = [1, 1] : (tensor<1x8x8x8xf32>) -> tensor<1x8x4x4xf32>
    ```
  }];
}

def Scull_PoolGradOp : Scull_SlidingOp<"pool_grad",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$out, Scull_FloatTensor:$dout),
    Scull_PoolSettings, (outs Scull_FloatTensor:$dx), [Scull_Decomposable]> {
  let summary = "The gradient of pool";
  let description = [{
    That of a maximum goes to the first element that has it, in row-major order.
    out is never read.

    ```mlir
    %dx = scull.pool_grad %x, %out, %dout kernel_size = [2]
        : (tensor<1x8x6xf32>, tensor<1x8x3xf32>, tensor<1x8x3xf32>)
        -> tensor<1x8x6xf32>
    ```
  }];
}

def Scull_ReduceWindowSumOp : Scull_SlidingOp<"reduce_window_sum",
    !con((ins Scull_FloatTensor:$x), Scull_Taps), Scull_Kernel,
    (outs Scull_FloatTensor:$out), [Scull_Differentiable]> {
  let summary = "The sum of each window";
  let description = [{
    The elements of a window are its *taps*, numbered in row-major order.
    `taps` has the result's shape, and names the only one that counts.

    ```mlir
    %sums = scull.reduce_window_sum %x kernel_size = [3], strides = [1]
        : (tensor<1x8x6xf32>) -> tensor<1x8x4xf32>
    ```
  }];
}

def Scull_ReduceWindowMaxOp : Scull_SlidingOp<"reduce_window_max",
    (ins Scull_FloatTensor:$x), Scull_Kernel, (outs Scull_FloatTensor:$out),
    [Scull_Differentiable]> {
  let summary = "The largest element of each window, or NaN if there is one";
  let description = [{
    Outside x there is -inf.

    ```mlir
    %peaks = scull.reduce_window_max %x kernel_size = [2]
        : (tensor<1x8x6xf32>) -> tensor<1x8x3xf32>
    ```
  }];
}

def Scull_FindInWindowOp : Scull_SlidingOp<"find_in_window",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$wanted), Scull_Kernel,
    (outs Scull_TensorOf<[I32], "i32">:$out), []> {
  let summary = "The first tap of each window that has a value, or is NaN";
  let description = [{
    Only taps inside x count. Where there is none, the result is the number of
    taps.

    ```mlir
    %taps = scull.find_in_window %x, %peaks kernel_size = [2]
        : (tensor<1x8x6xf32>, tensor<1x8x3xf32>) -> tensor<1x8x3xi32>
    ```
  }];
}

def Scull_SpreadWindowOp : Scull_SlidingOp<"spread_window",
    !con((ins Scull_FloatTensor:$x, Scull_FloatTensor:$dout), Scull_Taps),
    Scull_Kernel, (outs Scull_FloatTensor:$out), [Scull_Differentiable]> {
  let summary = "Adds each element of dout to all of its window";
  let description = [{
    The adjoint of `reduce_window_sum`. x is never read.

    ```mlir
    %dx = scull.spread_window %x, %dout taps(%taps : tensor<1x8x3xi32>)
        kernel_size = [2]
        : (tensor<1x8x6xf32>, tensor<1x8x3xf32>) -> tensor<1x8x6xf32>
    ```
  }];
}

} // group

#endif // SCULL_POOL_OPS_TD
