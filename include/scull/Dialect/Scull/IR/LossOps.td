// Losses and their gradients.

#ifndef SCULL_LOSS_OPS_TD
#define SCULL_LOSS_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

// `reduction` is "mean", "sum" or "none".
defvar Scull_MeanByDefault = (ins Scull_Word<"mean">:$reduction);

defvar Scull_LabelledScores = (ins Scull_FloatTensor:$x,
    Scull_IntegerTensor:$label, Optional<Scull_FloatTensor>:$weight);
defvar Scull_LabelSettings = !con(
    (ins OptionalAttr<Scull_AxisAttr>:$ignore_index), Scull_MeanByDefault,
    (ins Scull_Axis<"-1">:$axis));

let group = "Losses" in {

def Scull_CrossEntropyOp : Scull_FormulaOp<"cross_entropy",
    Scull_LabelledScores, Scull_LabelSettings> {
  let summary = "-log_softmax(x) at each label";
  let description = [{
    The classes lie along `axis` of x, and label has the other dimensions.
    weight has an element for each class, and multiplies the loss. A label that
    is `ignore_index` gives 0 and has no weight. Any other that is not a class
    is [an error](semantics.md#values-out-of-range).

    Here and in the other losses, `reduction` is "mean", "sum" or "none". This
    mean divides by the sum of the labels' weights, and is NaN if there are none.

    ```mlir
    %loss = scull.cross_entropy %logits, %labels ignore_index = -100
        : (tensor<4x8xf32>, tensor<4xi64>) -> tensor<f32>
    ```
  }];
}

def Scull_SoftCrossEntropyOp : Scull_FormulaOp<"soft_cross_entropy",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$label),
    !con(Scull_MeanByDefault, (ins Scull_Axis<"-1">:$axis))> {
  let summary = "-sum(label * log_softmax(x)) along an axis";
  let description = [{
    label has the shape of x, and holds the probability of each class.

    ```mlir
    %losses = scull.soft_cross_entropy %logits, %targets reduction = "none"
        : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4xf32>
    ```
  }];
}

def Scull_NllLossOp : Scull_FormulaOp<"nll_loss", Scull_LabelledScores,
    Scull_LabelSettings,
    (outs Scull_FloatTensor:$out, Scull_FloatTensor:$total_weight)> {
  let summary = "-x at each label";
  let description = [{
    `cross_entropy` for an x that holds logarithms of probabilities already.
    total_weight is the sum of the labels' weights.

    ```mlir
    %loss, %total = scull.nll_loss %logs, %labels weight(%w : tensor<8xf32>)
        : (tensor<4x8xf32>, tensor<4xi64>) -> (tensor<f32>, tensor<f32>)
    ```
  }];
}

def Scull_NllLossGradOp : Scull_FormulaOp<"nll_loss_grad",
    !con(Scull_LabelledScores,
         (ins Scull_FloatTensor:$total_weight, Scull_FloatTensor:$dout)),
    Scull_LabelSettings, (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of nll_loss";
  let description = [{
    x gives its shape only, and is never read.

    ```mlir
    %dx = scull.nll_loss_grad %logs, %labels, %total, %dout
        : (tensor<4x8xf32>, tensor<4xi64>, tensor<f32>, tensor<f32>)
        -> tensor<4x8xf32>
    ```
  }];
}

def Scull_SigmoidCrossEntropyOp
    : Scull_FormulaOp<"sigmoid_cross_entropy_with_logits",
          (ins Scull_FloatTensor:$x, Scull_FloatTensor:$label,
               Optional<Scull_FloatTensor>:$pos_weight,
               Optional<Scull_FloatTensor>:$weight),
          (ins Scull_Flag<>:$normalize,
               OptionalAttr<Scull_AxisAttr>:$ignore_index,
               Scull_Word<"none">:$reduction, Scull_Flag<>:$positives_only),
          (outs Scull_FloatTensor:$out), [AttrSizedOperandSegments]> {
  let summary = "The cross entropy of sigmoid(x) and a label from 0 to 1";
  let description = [{
    `weight * ((1 - label) * x - pos_weight * logsigmoid(x))`. With
    `positives_only`, `1 + (pos_weight - 1) * label` stands for pos_weight. That
    is PyTorch's form, which weighs only the loss of the positive class.

    label has the shape of x, and the weights broadcast to it. A label that is
    `ignore_index` gives 0. With `normalize`, each loss is divided by the number
    of the other labels, if there are any.

    ```mlir
    %losses = scull.sigmoid_cross_entropy_with_logits %x, %labels : tensor<8xf32>
    ```
  }];
}

def Scull_MseLossOp : Scull_FormulaOp<"mse_loss",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$y), Scull_MeanByDefault> {
  let summary = "(x - y)^2, with x and y broadcast as in NumPy";
  let description = [{
    ```mlir
    %loss = scull.mse_loss %x, %y : (tensor<8xf32>, tensor<8xf32>) -> tensor<f32>
    ```
  }];
}

def Scull_SmoothL1LossOp : Scull_FormulaOp<"smooth_l1_loss",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$y),
    !con(Scull_MeanByDefault,
         (ins Scull_Real<"1">:$delta, Scull_Flag<"true">:$is_huber))> {
  let summary = "huber_loss, with broadcasting and a reduction";
  let description = [{
    With `is_huber = false` the loss is divided by delta, which is PyTorch's
    form. A delta of 0 then gives |x - y|.

    ```mlir
    %loss = scull.smooth_l1_loss %x, %y delta = 0.5
        : (tensor<8xf32>, tensor<8xf32>) -> tensor<f32>
    ```
  }];
}

def Scull_HuberLossOp : Scull_CompositeOp<"huber_loss", [Scull_Differentiable]> {
  let summary = "The Huber loss of each element";
  let description = [{
    The residual is r = y - x. The loss is r^2 / 2 where |r| <= delta, and
    delta * (|r| - delta / 2) elsewhere. x and y have the same shape, and delta
    is not negative. A NaN residual gives a NaN loss.

    ```mlir
    %loss, %residual = scull.huber_loss %x, %y delta = 1 : tensor<8xf32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$x, Scull_FloatTensor:$y,
                       Scull_RealAttr:$delta);
  let results = (outs Scull_FloatTensor:$out, Scull_FloatTensor:$residual);
  let assemblyFormat =
      "$x `,` $y `delta` `=` custom<Real>($delta)" #
      Scull_Signature<["x", "y"], ["out", "residual"]>.format;
}

def Scull_HuberLossGradOp : Scull_CompositeOp<"huber_loss_grad"> {
  let summary = "The gradients of huber_loss";
  let description = [{
    dy is dout * clamp(residual, -delta, delta), and dx is -dy. A NaN residual
    gives NaN gradients. The clamp has slope 0 where |residual| = delta.

    ```mlir
    %dx, %dy = scull.huber_loss_grad %residual, %dout delta = 1 : tensor<8xf32>
    ```
  }];
  let arguments = (ins Scull_FloatTensor:$residual, Scull_FloatTensor:$dout,
                       Scull_RealAttr:$delta);
  let results = (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dy);
  let assemblyFormat =
      "$residual `,` $dout `delta` `=` custom<Real>($delta)" #
      Scull_Signature<["residual", "dout"], ["dx", "dy"]>.format;
}

} // group

#endif // SCULL_LOSS_OPS_TD
