// Norms, variances and normalisations, which are right for every finite input.

#ifndef SCULL_NORM_OPS_TD
#define SCULL_NORM_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_NormOp<string mnemonic, list<Trait> traits = []>
    : Scull_InferredOp<mnemonic, traits # [Scull_Decomposable]> {
  let group = "Norms";
}

// A reduction that has one number for an attribute.
class Scull_StatisticOp<string mnemonic, string name>
    : Scull_NormOp<mnemonic, [Scull_Differentiable]> {
  let arguments = !con((ins Scull_FloatTensor:$x, DenseI64ArrayAttr:$axes),
      !dag(ins, [Scull_RealAttr], [name]),
      (ins DefaultValuedAttr<BoolAttr, "false">:$keepdims));
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "$x `axes` `=` $axes `,` `" # name #
      "` `=` custom<Real>($" # name # ") (`,` `keepdims` `=` $keepdims^)?" #
      Scull_Signature<["x"]>.format;
}

def Scull_VectorNormOp : Scull_StatisticOp<"vector_norm", "p"> {
  let summary = "The p-norm along axes";
  let description = [{
    `sum(|x|^p)^(1/p)`, for any p but NaN. For `inf` and `-inf` it is the
    largest and the smallest magnitude, and for 0 the number of elements that
    are not 0. The gradient is 0 where x or the norm is, and ties share it.

    ```mlir
    %lengths = scull.vector_norm %x axes = [1], p = 2
        : (tensor<4x8xf32>) -> tensor<4xf32>
    ```
  }];
}

def Scull_VarianceOp : Scull_StatisticOp<"variance", "correction"> {
  let summary = "The variance along axes";
  let description = [{
    The sum of the squared deviations from the mean, over their count less
    `correction`, or over 0 if that is negative.

    ```mlir
    %variances = scull.variance %x axes = [0], correction = 1
        : (tensor<4x8xf32>) -> tensor<8xf32>
    ```
  }];
}

def Scull_StdOp : Scull_StatisticOp<"std", "correction"> {
  let summary = "The standard deviation along axes";
  let description = [{
    The square root of `variance`, also where that overflows or underflows. Its
    gradient is 0 where all elements are equal.
  }];
}

def Scull_StandardizeOp : Scull_NormOp<"standardize"> {
  let summary = "Gives x a mean of 0 and a variance of 1 along axes";
  let description = [{
    What layer, group, instance and batch norm do before their weight and bias:
    out is (x - mean) * rstd, where rstd is 1 / sqrt(variance + epsilon). The
    three statistics keep the rank of x, and epsilon broadcasts to them. The
    variance has no correction. A slice of equal elements gives exactly 0 for
    any positive epsilon.

    With `centered = false` the mean is taken to be 0, which makes it RMS norm.

    ```mlir
    %out, %mean, %variance, %rstd = scull.standardize %x, %epsilon axes = [1]
        : (tensor<4x8xf32>, tensor<f32>)
        -> (tensor<4x8xf32>, tensor<4x1xf32>, tensor<4x1xf32>, tensor<4x1xf32>)
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$epsilon,
                       DenseI64ArrayAttr:$axes,
                       DefaultValuedAttr<BoolAttr, "true">:$centered);
  let results = (outs Scull_FloatTensor:$out, Scull_FloatTensor:$mean,
                      Scull_FloatTensor:$variance, Scull_FloatTensor:$rstd);
  let assemblyFormat =
      "$x `,` $epsilon `axes` `=` $axes (`,` `centered` `=` $centered^)?" #
      Scull_Signature<["x", "epsilon"],
                      ["out", "mean", "variance", "rstd"]>.format;
}

def Scull_StandardizeByOp : Scull_NormOp<"standardize_by"> {
  let summary = "(x - mean) * rstd, also where the difference overflows";
  let description = [{
    What batch norm does in inference. mean and rstd broadcast to x.

    ```mlir
    %out = scull.standardize_by %x, %mean, %rstd
        : (tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$mean,
                       Scull_FloatTensor:$rstd);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "$x `,` $mean `,` $rstd" #
      Scull_Signature<["x", "mean", "rstd"]>.format;
}

def Scull_StandardizeGradOp : Scull_NormOp<"standardize_grad"> {
  let summary = "The gradient of standardize, from the statistics that it gave";
  let description = [{
    `out` is (x - mean) * rstd, less its own mean along `axes`, which makes up
    for the rounding of the mean that was saved. The gradient of a weight needs
    it. With means along `axes`, dx is

        (dout - mean(dout) - out * mean(dout * out)) * rstd

    ```mlir
    %dx, %out = scull.standardize_grad %x, %mean, %rstd, %dout axes = [0]
        : (tensor<4x8xf32>, tensor<1x8xf32>, tensor<1x8xf32>, tensor<4x8xf32>)
          -> (tensor<4x8xf32>, tensor<4x8xf32>)
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$mean,
                       Scull_FloatTensor:$rstd, Scull_FloatTensor:$dout,
                       DenseI64ArrayAttr:$axes);
  let results = (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$out);
  let assemblyFormat = "$x `,` $mean `,` $rstd `,` $dout `axes` `=` $axes" #
      Scull_Signature<["x", "mean", "rstd", "dout"], ["dx", "out"]>.format;
}

def Scull_StraightThroughOp
    : Scull_NormOp<"straight_through", [Scull_Differentiable]> {
  let group = "Element-wise primitives";
  let summary = "x, with the derivatives of another tensor";
  let description = [{
    For a value that is computed in one way and differentiated in another. The
    whole cotangent goes to `formula`, which has the type of x and is never
    read.

    ```mlir
    %out = scull.straight_through %x, %formula : tensor<8xf32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$formula);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "$x `,` $formula" #
      Scull_Signature<["x", "formula"]>.format;
  let shapeRule =
      [{yield(rule.unify({"x", op.getX()}, {"formula", op.getFormula()}))}];
}

#endif // SCULL_NORM_OPS_TD
