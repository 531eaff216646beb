// The ops that follow PaddlePaddle, and their gradient ops.

#ifndef SCULL_FRAMEWORK_OPS_TD
#define SCULL_FRAMEWORK_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_FrameworkOp<string mnemonic, list<Trait> traits = []>
    : Scull_InferredOp<mnemonic, traits # [Scull_Decomposable]> {
  let group = "Framework ops";
}

def Scull_AddGradOp : Scull_FrameworkOp<"add_grad", [Scull_Differentiable]> {
  let summary = "The gradients of add";
  let description = [{
    Each gradient is dout, summed over the dimensions along which its operand
    was stretched. x and y give shapes only and are never read.

    ```mlir
    %dx, %dy = scull.add_grad %x, %y, %dout
        : (tensor<4x8xf32>, tensor<8xf32>, tensor<4x8xf32>)
          -> (tensor<4x8xf32>, tensor<8xf32>)
    ```
  }];
  let arguments = (ins Scull_NumberTensor:$x, Scull_NumberTensor:$y,
                       Scull_NumberTensor:$dout, Scull_PlacementAttr:$axis);
  let results = (outs Scull_NumberTensor:$dx, Scull_NumberTensor:$dy);
  let assemblyFormat =
      "$x `,` $y `,` $dout (`axis` `=` $axis^)?" #
      Scull_Signature<["x", "y", "dout"], ["dx", "dy"]>.format;
  let hasFolder = 1;
}

def Scull_AddDoubleGradOp
    : Scull_FrameworkOp<"add_double_grad", [AttrSizedOperandSegments]> {
  let summary = "The gradient of add_grad";
  let description = [{
    ddx + ddy, broadcast to the shape of dout, which is never read. An operand
    of lower rank than dout is placed at `axis`. A missing one counts as zeros.

    ```mlir
    %ddout = scull.add_double_grad %dout ddy(%ddy : tensor<8xf32>)
        : tensor<4x8xf32> -> tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Scull_NumberTensor:$dout,
                       Optional<Scull_NumberTensor>:$ddx,
                       Optional<Scull_NumberTensor>:$ddy,
                       Scull_PlacementAttr:$axis);
  let results = (outs Scull_NumberTensor:$ddout);
  let assemblyFormat = [{
    $dout (`ddx` `(` $ddx^ `:` type($ddx) `)`)?
    (`ddy` `(` $ddy^ `:` type($ddy) `)`)? (`axis` `=` $axis^)? attr-dict
    `:` type($dout) `->` type($ddout)
  }];
}

def Scull_L1NormOp : Scull_FrameworkOp<"l1_norm", [Scull_Differentiable]> {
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

def Scull_L1NormGradOp : Scull_FrameworkOp<"l1_norm_grad"> {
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

def Scull_HuberLossOp : Scull_FrameworkOp<"huber_loss", [Scull_Differentiable]> {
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

def Scull_HuberLossGradOp : Scull_FrameworkOp<"huber_loss_grad"> {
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

defvar Scull_RenormAttrs =
    (ins Scull_RealAttr:$p, Scull_AxisAttr:$axis, Scull_RealAttr:$max_norm);
defvar Scull_RenormFormat = " `p` `=` custom<Real>($p) `,` `axis` `=` $axis" #
    " `,` `max_norm` `=` custom<Real>($max_norm)";

def Scull_RenormOp : Scull_FrameworkOp<"renorm", [Scull_Differentiable]> {
  let summary = "Limits the p-norm of each slice along an axis";
  let description = [{
    Each slice `x[..., i, ...]` along `axis` whose p-norm n exceeds m =
    `max_norm` is scaled by m / n, with no epsilon. p is positive and may be
    `inf`, m is not negative, and x has rank 1 or more.

    - A slice whose norm equals m is left alone, and so is one that holds a NaN.
    - A slice that holds an infinity is scaled by 0.
    - With m = 0 every finite slice gives 0, however small it is.
    - The result is right for every finite input, also where the sum of powers
      would overflow or underflow.

    ```mlir
    %out = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4x8xf32>
    ```
  }];
  let arguments = !con((ins Scull_FloatTensor:$x), Scull_RenormAttrs);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = !strconcat("$x", Scull_RenormFormat) #
      Scull_Signature<["x"]>.format;
  let hasFolder = 1;
}

def Scull_RenormGradOp : Scull_FrameworkOp<"renorm_grad"> {
  let summary = "The gradient of renorm";
  let description = [{
    dout on the slices that `renorm` leaves alone, and on the others

        (m / n) * (dout - (sum(dout * x) / n) * sign(x) * (|x| / n)^(p - 1))

    The last factor is 0 where x is 0. For p = `inf` it is 1 / k on the k
    entries that tie for the largest magnitude, and 0 elsewhere. With m = 0 the
    gradient is 0 on every slice that holds no NaN.

    ```mlir
    %dx = scull.renorm_grad %x, %dout p = 2, axis = 0, max_norm = 1
        : tensor<4x8xf32>
    ```
  }];
  let arguments = !con((ins Scull_FloatTensor:$x, Scull_FloatTensor:$dout),
                       Scull_RenormAttrs);
  let results = (outs Scull_FloatTensor:$dx);
  let assemblyFormat = !strconcat("$x `,` $dout", Scull_RenormFormat) #
      Scull_Signature<["x", "dout"], ["dx"]>.format;
  let hasFolder = 1;
}

def Scull_TransposeOp : Scull_InferredOp<"transpose", [Scull_Differentiable]> {
  let group = "Framework ops";
  let summary = "Reorders dimensions";
  let description = [{
    Dimension i of the result is dimension `perm[i]` of x.

    ```mlir
    %out = scull.transpose %x perm = [1, 0]
        : (tensor<4x8xf32>) -> tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, DenseI64ArrayAttr:$perm);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `perm` `=` $perm" # Scull_Signature<["x"]>.format;
  let hasFolder = 1;
}

def Scull_FillOp : Scull_FrameworkOp<"fill"> {
  let summary = "A tensor of one value, shaped like another";
  let description = [{
    `value` has the element type of like, which is never read. MLIR writes an
    infinity as its bits: `0xFF800000 : f32` is -inf.

    ```mlir
    %ones = scull.fill %like with(1.0 : f32) : tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$like, TypedAttrInterface:$value);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$like `with` `(` $value `)`" #
      Scull_Signature<["like"]>.format;
}

class Scull_MatrixReduceOp<string mnemonic, Type type, int axis, string result>
    : Scull_FrameworkOp<mnemonic> {
  let description = "x has rank 2.\n\n```mlir\n%out = scull." # mnemonic #
      " %x : (tensor<4x8xf32>) -> tensor<" # result # ">\n```";
  let arguments = (ins type:$x);
  let results = (outs type:$out);
  let assemblyFormat = "$x" # Scull_Signature<["x"]>.format;
  let shapeRule = "yield(rule.reduceMatrix(op.getX(), " # axis # "))";
}

def Scull_ColwiseSumOp
    : Scull_MatrixReduceOp<"colwise_sum", Scull_NumberTensor, 0, "8xf32"> {
  let summary = "The sum of each column";
}
def Scull_RowwiseSumOp
    : Scull_MatrixReduceOp<"rowwise_sum", Scull_NumberTensor, 1, "4xf32"> {
  let summary = "The sum of each row";
}
def Scull_RowwiseMeanOp
    : Scull_MatrixReduceOp<"rowwise_mean", Scull_FloatTensor, 1, "4xf32"> {
  let summary = "The mean of each row, or NaN if rows are empty";
}

#endif // SCULL_FRAMEWORK_OPS_TD
