// Paddle's norm layers, which arrange their operands for `standardize`.

#ifndef SCULL_NORM_LAYER_OPS_TD
#define SCULL_NORM_LAYER_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

defvar Scull_ScaleAndBias =
    (ins Optional<Scull_FloatTensor>:$scale, Optional<Scull_FloatTensor>:$bias);

// A layer that also gives its statistics.
class Scull_NormLayerOp<string mnemonic, dag settings>
    : Scull_FormulaOp<mnemonic,
          !con((ins Scull_FloatTensor:$x), Scull_ScaleAndBias),
          !con((ins Scull_Real<"1e-5">:$epsilon), settings,
               (ins Scull_Flag<>:$inverse_std)),
          (outs Scull_FloatTensor:$out, Scull_FloatTensor:$mean,
                Scull_FloatTensor:$variance),
          [AttrSizedOperandSegments]>;

let group = "Norm layers" in {

def Scull_LayerNormOp
    : Scull_NormLayerOp<"layer_norm", (ins Scull_Axis<"1">:$begin_norm_axis)> {
  let summary = "Normalises over the dimensions from an axis on";
  let description = [{
    `(x - mean) / sqrt(variance + epsilon) * scale + bias`. scale and bias
    broadcast to the normalised dimensions. Where there are several of those, a
    vector is taken to hold all their elements. mean and variance have the
    other dimensions. With `inverse_std`, the last result is `1 / sqrt(variance
    + epsilon)` instead, which is what PyTorch and ONNX give.

    ```mlir
    %out, %mean, %variance = scull.layer_norm %x scale(%scale : tensor<8xf32>)
        bias(%bias : tensor<8xf32>) epsilon = 1e-6, begin_norm_axis = -1
        : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4xf32>, tensor<4xf32>)
    ```
  }];
}

def Scull_RmsNormOp : Scull_FormulaOp<"rms_norm",
    (ins Scull_FloatTensor:$x, Optional<Scull_FloatTensor>:$scale),
    (ins Scull_Real<"1e-5">:$epsilon, Scull_Axis<"-1">:$begin_norm_axis)> {
  let summary = "Divides by the root mean square";
  let description = [{
    `x / sqrt(mean(x * x) + epsilon) * scale`. The dimensions and scale are as
    in `layer_norm`.

    ```mlir
    %out = scull.rms_norm %x scale(%scale : tensor<8xf32>) epsilon = 1e-6
        : tensor<4x8xf32>
    ```
  }];
}

def Scull_GroupNormOp : Scull_NormLayerOp<"group_norm",
    (ins Scull_AxisAttr:$groups, Scull_Word<"NCHW">:$data_format)> {
  let summary = "Normalises each group of channels of each sample";
  let description = [{
    As `layer_norm`, but scale and bias have an element for each channel, and
    mean and variance have the shape [N, groups]. `groups` divides the number of
    channels. These are dimension 1 for the formats NC, NCL, NCHW and NCDHW, and
    the last dimension for NLC, NHWC and NDHWC, whatever the rank of x.

    ```mlir
    %out, %mean, %variance = scull.group_norm %x groups = 3
        : (tensor<2x6x5xf32>)
        -> (tensor<2x6x5xf32>, tensor<2x3xf32>, tensor<2x3xf32>)
    ```
  }];
}

def Scull_InstanceNormOp : Scull_NormLayerOp<"instance_norm", (ins)> {
  let summary = "Normalises each channel of each sample";
  let description = [{
    `group_norm` with the channels in dimension 1, and a group for each.

    ```mlir
    %out, %mean, %variance = scull.instance_norm %x
        : (tensor<2x6x5xf32>)
        -> (tensor<2x6x5xf32>, tensor<2x6xf32>, tensor<2x6xf32>)
    ```
  }];
}

def Scull_BatchNormOp : Scull_FormulaOp<"batch_norm",
    !con((ins Scull_FloatTensor:$x, Scull_FloatTensor:$mean,
              Scull_FloatTensor:$variance), Scull_ScaleAndBias),
    (ins Scull_Flag<>:$is_test, Scull_Real<"0.9">:$momentum,
         Scull_Real<"1e-5">:$epsilon, Scull_Word<"NCHW">:$data_format,
         Scull_Flag<>:$use_global_stats, Scull_Flag<>:$trainable_statistics,
         Scull_Real<"0">:$correction),
    (outs Scull_FloatTensor:$out, Scull_FloatTensor:$mean_out,
          Scull_FloatTensor:$variance_out, Scull_FloatTensor:$saved_mean,
          Scull_FloatTensor:$saved_rstd),
    [AttrSizedOperandSegments]> {
  let summary = "Normalises each channel across the batch";
  let description = [{
    Every operand and result but x and out has an element for each channel, and
    `data_format` is as in `group_norm`. mean and variance are the running
    statistics, which differentiation takes for constants.

    In training, x is normalised by its own statistics. mean_out is `momentum *
    mean + (1 - momentum) * mean(x)`, and variance_out likewise, with the count
    less `correction`: Paddle has 0 for that, and PyTorch 1.

    In inference, x is normalised by the running statistics, which stay as they
    are. That is with `use_global_stats`, or with `is_test` and no
    `trainable_statistics`.

    The last two results are the mean and `1 / sqrt(variance + epsilon)` that
    were used.

    ```mlir
    %out:5 = scull.batch_norm %x, %mean, %variance is_test = true
        : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>)
        -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>,
            tensor<8xf32>)
    ```
  }];
}

} // group

#endif // SCULL_NORM_LAYER_OPS_TD
