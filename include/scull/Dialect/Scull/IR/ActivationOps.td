// Activations. At a kink they have PyTorch's slope.

#ifndef SCULL_ACTIVATION_OPS_TD
#define SCULL_ACTIVATION_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_ActivationOp<string mnemonic, dag settings = (ins),
                         list<Trait> traits = [], Type type = Scull_FloatTensor>
    : Scull_FormulaOp<mnemonic, (ins type:$x), settings, (outs type:$out),
                      traits # [Scull_Elementwise]> {
  let shapeRule = "yield(op.getX().getType())";
}

class Scull_ActivationGradOp<string forward, dag settings = (ins)>
    : Scull_FormulaOp<forward # "_grad",
          (ins Scull_FloatTensor:$out, Scull_FloatTensor:$dout), settings,
          (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of " # forward # ", from its result";
  let shapeRule =
      [{yield(rule.unify({"out", op.getOut()}, {"dout", op.getDout()}))}];
}

defvar Scull_EluSettings = (ins Scull_Real<"1">:$alpha, Scull_Real<"1">:$scale,
                                Scull_Real<"1">:$input_scale);

let group = "Activations" in {

def Scull_ReluOp : Scull_ActivationOp<"relu", (ins), [], Scull_NumberTensor> {
  let summary = "max(x, 0), whose slope at 0 is 0";
}

def Scull_LeakyReluOp : Scull_ActivationOp<"leaky_relu",
    (ins Scull_Real<"0.02">:$negative_slope, Scull_Flag<>:$identity_at_zero)> {
  let summary = "x where it is positive, and else x * negative_slope";
  let description = [{
    The slope at 0 is `negative_slope`, or with `identity_at_zero` 1, as in
    Paddle.

    ```mlir
    %out = scull.leaky_relu %x negative_slope = 0.1 : tensor<8xf32>
    ```
  }];
}

def Scull_HardtanhOp : Scull_ActivationOp<"hardtanh",
    (ins Scull_RealAttr:$t_min, Scull_RealAttr:$t_max)> {
  let summary = "x, kept between two numbers, with a slope of 0 on both";
  let description = [{
    ```mlir
    %relu6 = scull.hardtanh %x t_min = 0, t_max = 6 : tensor<8xf32>
    ```
  }];
  let shapeRule = "";
}

def Scull_HardsigmoidOp : Scull_ActivationOp<"hardsigmoid",
    (ins Scull_Real<"0.2">:$slope, Scull_Real<"0.5">:$offset)> {
  let summary = "hardtanh(x * slope + offset) between 0 and 1";
}

def Scull_HardswishOp : Scull_ActivationOp<"hardswish"> {
  let summary = "x / 6 times hardtanh(x + 3) between 0 and 6";
}

def Scull_EluOp : Scull_ActivationOp<"elu", Scull_EluSettings> {
  let summary = "x where it is positive, and else alpha * (exp(x) - 1)";
  let description = [{
    The exponent is multiplied by `input_scale`, and the result by `scale`,
    which gives CELU and SELU too.

    ```mlir
    %celu = scull.elu %x alpha = 2, input_scale = 0.5 : tensor<8xf32>
    ```
  }];
}

def Scull_GeluOp : Scull_ActivationOp<"gelu", (ins Scull_Flag<>:$approximate),
                                      [Scull_Differentiable]> {
  let summary = "x times the normal distribution function of x";
  let description = [{
    With `approximate`, that function is
    `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`.

    ```mlir
    %out = scull.gelu %x approximate = true : tensor<8xf32>
    ```
  }];
}

def Scull_SiluOp : Scull_ActivationOp<"silu", (ins), [Scull_Differentiable]> {
  let summary = "x * sigmoid(x), which is also called swish";
}

def Scull_LogSigmoidOp
    : Scull_ActivationOp<"logsigmoid", (ins), [Scull_Differentiable]> {
  let summary = "log(sigmoid(x)), also where the sigmoid underflows";
}

def Scull_SoftplusOp : Scull_ActivationOp<"softplus",
    (ins Scull_Real<"1">:$beta, Scull_Real<"20">:$threshold)> {
  let summary = "log(1 + exp(beta * x)) / beta, or x where beta * x > threshold";
}

def Scull_MishOp : Scull_ActivationOp<"mish", (ins Scull_Real<"20">:$lambda)> {
  let summary = "x * tanh(softplus(x)), with lambda for the threshold";
}

def Scull_SoftsignOp
    : Scull_ActivationOp<"softsign", (ins), [Scull_Differentiable]> {
  let summary = "x / (1 + |x|)";
}

def Scull_SigmoidGradOp : Scull_ActivationGradOp<"sigmoid">;
def Scull_TanhGradOp : Scull_ActivationGradOp<"tanh">;
def Scull_EluGradOp : Scull_ActivationGradOp<"elu", Scull_EluSettings> {
  let description = "The three settings are positive.";
  let shapeRule = "";
}

} // group

#endif // SCULL_ACTIVATION_OPS_TD
