// Convolutions. The three primitives are each other's derivatives.

#ifndef SCULL_CONVOLUTION_OPS_TD
#define SCULL_CONVOLUTION_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

// A list with an entry for each spatial dimension, or none.
def Scull_Extents : DefaultValuedAttr<DenseI64ArrayAttr, "{}">;

// How a window moves over an image. `Sliding` reads these.
defvar Scull_Sliding = (ins Scull_Extents:$strides, Scull_Extents:$paddings,
    Scull_Word<"EXPLICIT">:$padding_algorithm, Scull_Extents:$dilations,
    Scull_Word<"NCHW">:$data_format);

class Scull_SlidingOp<string mnemonic, dag tensors, dag settings, dag outputs,
                      list<Trait> traits>
    : Scull_InferredOp<mnemonic, traits> {
  let isAdvanced = 1;
  let arguments = !con(tensors, Scull_Sliding, settings);
  let results = outputs;
  let assemblyFormat =
      Scull_Syntax<tensors, !con(Scull_Sliding, settings), outputs>.format;
}

defvar Scull_Groups = (ins Scull_Axis<"1">:$groups);
defvar Scull_GroupsAndOutput = !con(Scull_Groups,
    (ins Scull_Extents:$output_padding, Scull_Extents:$output_size));
defvar Scull_ImageAndFilter =
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$filter);
defvar Scull_ConvGradOperands =
    !con(Scull_ImageAndFilter, (ins Scull_FloatTensor:$dout));

class Scull_ConvGradsOp<string mnemonic, dag settings = Scull_Groups>
    : Scull_SlidingOp<mnemonic # "_grad", Scull_ConvGradOperands, settings,
          (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dfilter),
          [Scull_Decomposable]> {
  let summary = "The gradients of " # mnemonic;
}

let group = "Convolutions" in {

def Scull_ConvOp : Scull_SlidingOp<"conv",
    (ins Scull_NumberTensor:$x, Scull_NumberTensor:$filter), Scull_Groups,
    (outs Scull_NumberTensor:$out), [Scull_Differentiable]> {
  let summary = "Convolution along one or more dimensions";
  let description = [{
    `out[n, o, p] = sum(x[n, c, p * stride + k * dilation - low] * filter[o, c,
    k])` over the taps `k`, and the channels `c` of the group that `o` is in.
    Outside x there are zeros. The filter is `[outputs, channels / groups,
    taps...]` in every `data_format`. [Convolutions](convolutions.md#attributes)
    describes the attributes. Types are as in `contract`.

    ```mlir
    %out = scull.conv %x, %filter strides = [2, 2], paddings = [1, 1]
        : (tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32>
    ```
  }];
}

def Scull_ConvInputGradOp : Scull_SlidingOp<"conv_input_grad",
    Scull_ConvGradOperands, Scull_Groups, (outs Scull_FloatTensor:$out),
    [Scull_Differentiable]> {
  let summary = "The gradient of conv with respect to x";
  let description = [{
    A convolution of dout, dilated by `strides`, with the reversed filter. The
    holes of that dilation are not multiplied. x is never read.

    ```mlir
    %dx = scull.conv_input_grad %x, %filter, %dout strides = [2]
        : (tensor<1x3x9xf32>, tensor<8x3x3xf32>, tensor<1x8x4xf32>)
        -> tensor<1x3x9xf32>
    ```
  }];
}

def Scull_ConvFilterGradOp : Scull_SlidingOp<"conv_filter_grad",
    Scull_ConvGradOperands, Scull_Groups, (outs Scull_FloatTensor:$out),
    [Scull_Differentiable]> {
  let summary = "The gradient of conv with respect to the filter";
  let description = [{
    A convolution of x with dout, summed over the batch. The filter is never
    read.

    ```mlir
    %dfilter = scull.conv_filter_grad %x, %filter, %dout strides = [2]
        : (tensor<1x3x9xf32>, tensor<8x3x3xf32>, tensor<1x8x4xf32>)
        -> tensor<8x3x3xf32>
    ```
  }];
}

def Scull_ConvGradOp : Scull_ConvGradsOp<"conv"> {
  let description = [{
    ```mlir
    %dx, %dfilter = scull.conv_grad %x, %filter, %dout strides = [2]
        : (tensor<1x3x9xf32>, tensor<8x3x3xf32>, tensor<1x8x4xf32>)
        -> (tensor<1x3x9xf32>, tensor<8x3x3xf32>)
    ```
  }];
}

def Scull_DepthwiseConvOp : Scull_SlidingOp<"depthwise_conv",
    Scull_ImageAndFilter, Scull_Groups, (outs Scull_FloatTensor:$out),
    [Scull_Decomposable]> {
  let summary = "conv, with a group for each channel of x";
  let description = [{
    ```mlir
    %out = scull.depthwise_conv %x, %filter paddings = [1, 1], groups = 8
        : (tensor<1x8x5x5xf32>, tensor<8x1x3x3xf32>) -> tensor<1x8x5x5xf32>
    ```
  }];
}

def Scull_DepthwiseConvGradOp : Scull_ConvGradsOp<"depthwise_conv"> {
  let description = [{
    ```mlir
    %dx, %dfilter = scull.depthwise_conv_grad %x, %filter, %dout groups = 8
        : (tensor<1x8x5xf32>, tensor<8x1x3xf32>, tensor<1x8x3xf32>)
        -> (tensor<1x8x5xf32>, tensor<8x1x3xf32>)
    ```
  }];
}

def Scull_ConvTransposeOp : Scull_SlidingOp<"conv_transpose",
    Scull_ImageAndFilter, Scull_GroupsAndOutput, (outs Scull_FloatTensor:$out),
    [Scull_Decomposable]> {
  let summary = "Transposed convolution";
  let description = [{
    The adjoint of `conv`. The filter is `[channels, outputs / groups,
    taps...]`. A size of the result is `(size - 1) * stride + (taps - 1) *
    dilation + 1 - low - high`, plus its `output_padding`, which is less than
    the stride or the dilation. `output_size` may instead name sizes that are
    larger by less than the stride. As in Paddle, "SAME" takes off the padding
    that `conv` would add to x.

    ```mlir
    %out = scull.conv_transpose %x, %filter strides = [2, 2]
        : (tensor<1x8x4x4xf32>, tensor<8x3x2x2xf32>) -> tensor<1x3x8x8xf32>
    ```
  }];
}

def Scull_ConvTransposeGradOp
    : Scull_ConvGradsOp<"conv_transpose", Scull_GroupsAndOutput> {
  let description = [{
    ```mlir
    %dx, %dfilter = scull.conv_transpose_grad %x, %filter, %dout strides = [2]
        : (tensor<1x8x4xf32>, tensor<8x3x2xf32>, tensor<1x3x8xf32>)
        -> (tensor<1x8x4xf32>, tensor<8x3x2xf32>)
    ```
  }];
}

} // group

#endif // SCULL_CONVOLUTION_OPS_TD
