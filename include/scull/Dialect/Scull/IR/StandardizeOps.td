// The normalisation that every norm layer is a case of, and its gradient.

#ifndef SCULL_STANDARDIZE_OPS_TD
#define SCULL_STANDARDIZE_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Norm layers" in {

def Scull_StandardizeOp : Scull_FormulaOp<"standardize",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$epsilon,
         Optional<Scull_FloatTensor>:$scale, Optional<Scull_FloatTensor>:$bias),
    (ins DenseI64ArrayAttr:$axes, Scull_Flag<"true">:$centered),
    (outs Scull_FloatTensor:$out, Scull_FloatTensor:$mean,
          Scull_FloatTensor:$variance, Scull_FloatTensor:$rstd),
    [AttrSizedOperandSegments, Scull_Differentiable]> {
  let summary = "Gives x a mean of 0 and a variance of 1 along any axes";
  let description = [{
    Each norm layer is a case of this op. out is `(x - mean) * rstd * scale +
    bias`, where rstd is `1 / sqrt(variance + epsilon)`. The three statistics
    keep the rank of x, and epsilon broadcasts to them. scale and bias broadcast
    to x. The variance has no correction. Elements that are equal along the
    axes give exactly bias for any positive epsilon.

    With `centered = false` the mean is taken to be 0, as in RMS norm.

    ```mlir
    %out, %mean, %variance, %rstd = scull.standardize %x, %epsilon axes = [1]
        : (tensor<4x8xf32>, tensor<f32>)
        -> (tensor<4x8xf32>, tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>)
    ```
  }];
}

def Scull_StandardizeGradOp : Scull_FormulaOp<"standardize_grad",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$scale,
         Scull_FloatTensor:$mean, Scull_FloatTensor:$rstd,
         Scull_FloatTensor:$dout),
    (ins DenseI64ArrayAttr:$axes),
    (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dscale,
          Scull_FloatTensor:$dbias)> {
  let summary = "The gradients of standardize, from the statistics that it gave";
  let description = [{
    Let n be `(x - mean) * rstd` less its own mean, which makes up for the
    rounding of the mean that was saved, and let d be `dout * scale`. With means
    along `axes`, dx is

        (d - mean(d) - n * mean(d * n)) * rstd

    dscale and dbias are `dout * n` and dout, summed down to the shape of scale.
    mean and rstd broadcast to the statistics of x.

    ```mlir
    %dx, %dscale, %dbias = scull.standardize_grad %x, %scale, %mean, %rstd, %dout
        axes = [0] : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>,
                      tensor<8xf32>, tensor<4x8xf32>)
        -> (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>)
    ```
  }];
}

} // group

#endif // SCULL_STANDARDIZE_OPS_TD
