// The limit on the norm of each sub-tensor, and its gradient.

#ifndef SCULL_RENORM_OPS_TD
#define SCULL_RENORM_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Norms" in {

defvar Scull_RenormAttrs =
    (ins Scull_RealAttr:$p, Scull_AxisAttr:$axis, Scull_RealAttr:$max_norm);
defvar Scull_RenormFormat = " `p` `=` custom<Real>($p) `,` `axis` `=` $axis" #
    " `,` `max_norm` `=` custom<Real>($max_norm)";

def Scull_RenormOp : Scull_CompositeOp<"renorm", [Scull_Differentiable]> {
  let summary = "Limits the p-norm of each sub-tensor along an axis";
  let description = [{
    Each sub-tensor `x[..., i, ...]` along `axis` whose p-norm n exceeds m =
    `max_norm` is scaled by m / n, with no epsilon. p is positive and may be
    `inf`, m is not negative, and x has rank 1 or more.

    - One whose norm equals m is left alone, and so is one that holds a NaN.
    - One that holds an infinity is scaled by 0.
    - With m = 0 every finite sub-tensor gives 0, however small it is.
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

def Scull_RenormGradOp : Scull_CompositeOp<"renorm_grad"> {
  let summary = "The gradient of renorm";
  let description = [{
    dout on the sub-tensors that `renorm` leaves alone, and on the others

        (m / n) * (dout - (sum(dout * x) / n) * sign(x) * (|x| / n)^(p - 1))

    The last factor is 0 where x is 0. For p = `inf` it is 1 / k on the k
    entries that tie for the largest magnitude, and 0 elsewhere. With m = 0 the
    gradient is 0 on every sub-tensor that holds no NaN.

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

} // group

#endif // SCULL_RENORM_OPS_TD
