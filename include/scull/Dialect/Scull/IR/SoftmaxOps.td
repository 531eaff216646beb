// Sums of exponentials, which never overflow.

#ifndef SCULL_SOFTMAX_OPS_TD
#define SCULL_SOFTMAX_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_SoftmaxGradientOp<string forward, string formula>
    : Scull_FormulaOp<forward # "_grad",
          (ins Scull_FloatTensor:$out, Scull_FloatTensor:$dout),
          (ins Scull_Axes<"{-1}">:$axis), (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of " # forward # ", from its result";
  let description = "`" # formula # "`.\n\n```mlir\n%dx = scull." # forward #
      "_grad %out, %dout : tensor<4x8xf32>\n```";
}

let group = "Softmax" in {

def Scull_SoftmaxOp : Scull_FormulaOp<"softmax", (ins Scull_FloatTensor:$x),
    (ins Scull_Axes<"{-1}">:$axis, Scull_Flag<>:$allow_masked),
    (outs Scull_FloatTensor:$out), [Scull_Differentiable]> {
  let summary = "exp(x), scaled to a sum of 1";
  let description = [{
    `axis` is one axis or a list of them. A row along those that holds NaN or
    `inf` gives NaN. So does one that holds only `-inf`, unless `allow_masked`
    is set: then it gives 0, as a row of attention that is masked out should.

    ```mlir
    %weights = scull.softmax %scores axis = 1 : tensor<4x8xf32>
    ```
  }];
}

def Scull_SoftmaxGradOp
    : Scull_SoftmaxGradientOp<"softmax", "out * (dout - sum(dout * out))">;

def Scull_LogSoftmaxOp : Scull_FormulaOp<"log_softmax",
    (ins Scull_FloatTensor:$x), (ins Scull_Axes<"{-1}">:$axis)> {
  let summary = "The logarithm of softmax, also where that underflows";
  let description = [{
    ```mlir
    %logs = scull.log_softmax %x axis = [0, 1] : tensor<4x8xf32>
    ```
  }];
}

def Scull_LogSoftmaxGradOp
    : Scull_SoftmaxGradientOp<"log_softmax", "dout - exp(out) * sum(dout)">;

def Scull_LogSumExpOp : Scull_FormulaOp<"logsumexp", (ins Scull_FloatTensor:$x),
    (ins Scull_AxesAttr:$axis, Scull_Flag<>:$keepdim)> {
  let summary = "log(sum(exp(x))) along axes";
  let description = [{
    With no elements along the axes it is `-inf`.

    ```mlir
    %out = scull.logsumexp %x axis = 1 : (tensor<4x8xf32>) -> tensor<4xf32>
    ```
  }];
}

} // group

#endif // SCULL_SOFTMAX_OPS_TD
