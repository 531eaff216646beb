// Norms and variances, which are right for every finite input.

#ifndef SCULL_NORM_OPS_TD
#define SCULL_NORM_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Norms" in {

def Scull_L1NormOp : Scull_CompositeOp<"l1_norm", [Scull_Differentiable]> {
  let summary = "The sum of |x| over all elements";
  let description = [{
    ```mlir
    %norm = scull.l1_norm %x : (tensor<4x8xf32>) -> tensor<f32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "$x" # Scull_Signature<["x"]>.format;
}

def Scull_L1NormGradOp : Scull_CompositeOp<"l1_norm_grad"> {
  let summary = "The gradient of l1_norm";
  let description = [{
    dout * sign(x), where sign(0) is 0 and sign(NaN) is NaN. dout has exactly
    one element, at any rank.

    ```mlir
    %dx = scull.l1_norm_grad %x, %dout
        : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$dout);
  let results = (outs Scull_FloatTensor:$dx);
  let assemblyFormat = "$x `,` $dout" #
      Scull_Signature<["x", "dout"], ["dx"]>.format;
}

// A reduction that has one number for an attribute.
class Scull_StatisticOp<string mnemonic, string name>
    : Scull_CompositeOp<mnemonic, [Scull_Differentiable]> {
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

def Scull_NormalizeOp : Scull_FormulaOp<"normalize", (ins Scull_FloatTensor:$x),
    (ins Scull_Real<"2">:$p, Scull_Axes<"{1}">:$axis,
         Scull_Real<"1e-12">:$epsilon)> {
  let summary = "x over its p-norm along axes, or over epsilon if that is more";
  let description = [{
    p is positive and may be `inf`. The result is right also where the norm
    itself overflows.

    ```mlir
    %directions = scull.normalize %x axis = -1 : tensor<4x8xf32>
    ```
  }];
}

def Scull_CosineSimilarityOp : Scull_FormulaOp<"cosine_similarity",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$y),
    (ins Scull_Axis<"1">:$axis, Scull_Real<"1e-8">:$eps,
         Scull_Flag<>:$eps_for_each)> {
  let summary = "The cosine of the angle between x and y along an axis";
  let description = [{
    `sum(x * y) / max(|x| * |y|, eps)`, after x and y are broadcast to one shape.
    With `eps_for_each` the divisor is `max(|x|, eps) * max(|y|, eps)`, as in
    PyTorch.

    ```mlir
    %cosines = scull.cosine_similarity %x, %y
        : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4xf32>
    ```
  }];
}

} // group

#endif // SCULL_NORM_OPS_TD
