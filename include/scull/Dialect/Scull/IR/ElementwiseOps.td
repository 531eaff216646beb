// Ops that compute each element of their result on its own.

#ifndef SCULL_ELEMENTWISE_OPS_TD
#define SCULL_ELEMENTWISE_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

def Scull_Pointwise : NativeOpTrait<"Pointwise"> {
  let cppNamespace = "::mlir::scull";
}

class Scull_PointwiseTraits<Type type> {
  defvar hasFloats = !or(!eq(type, Scull_FloatTensor),
                         !eq(type, Scull_NumberTensor), !eq(type, Scull_Tensor));
  list<Trait> traits = !if(hasFloats, [Scull_Pointwise, Scull_Differentiable],
                           [Scull_Pointwise]);
}

class Scull_UnaryOp<string mnemonic, Type type, string meaning>
    : Scull_InferredOp<mnemonic, Scull_PointwiseTraits<type>.traits> {
  let group = "Element-wise ops";
  let summary = meaning;
  let arguments = (ins type:$x);
  let results = (outs type:$out);
  let assemblyFormat = "$x" # Scull_Signature<["x"]>.format;
  let shapeRule = "yield(op.getX().getType())";
}

class Scull_BinaryOp<string mnemonic, Type type, string meaning>
    : Scull_InferredOp<mnemonic, Scull_PointwiseTraits<type>.traits> {
  let group = "Element-wise ops";
  let summary = meaning;
  let arguments = (ins type:$x, type:$y, Scull_PlacementAttr:$axis);
  let results = (outs type:$out);
  let assemblyFormat = "$x `,` $y (`axis` `=` $axis^)?" #
      Scull_Signature<["x", "y"]>.format;
  let shapeRule = "yield(rule.broadcast(op.getX(), op.getY(), op.getAxis()))";
}

let hasFolder = 1 in {
def Scull_AddOp : Scull_BinaryOp<"add", Scull_NumberTensor, "x + y"> {
  let description = [{
    The operand of lower rank is placed at `axis` of the other, as
    [broadcasting](semantics.md#broadcasting) describes. Integers wrap.

    ```mlir
    %out = scull.add %image, %bias axis = 1
        : (tensor<8x64x49xf32>, tensor<64xf32>) -> tensor<8x64x49xf32>
    ```
  }];
}
def Scull_SubOp : Scull_BinaryOp<"sub", Scull_NumberTensor, "x - y">;
def Scull_MulOp : Scull_BinaryOp<"mul", Scull_NumberTensor, "x * y">;
def Scull_DivOp : Scull_BinaryOp<"div", Scull_FloatTensor, "x / y">;
def Scull_PowOp : Scull_BinaryOp<"pow", Scull_FloatTensor,
    "x to the power y, with the special cases of C's pow">;
def Scull_MaximumOp : Scull_BinaryOp<"maximum", Scull_NumberTensor,
    "The larger of x and y, or NaN if either is">;
def Scull_MinimumOp : Scull_BinaryOp<"minimum", Scull_NumberTensor,
    "The smaller of x and y, or NaN if either is">;
def Scull_AndOp : Scull_BinaryOp<"and", Scull_BitsTensor, "x and y, bit by bit">;
def Scull_OrOp : Scull_BinaryOp<"or", Scull_BitsTensor, "x or y, bit by bit">;

def Scull_NotOp : Scull_UnaryOp<"not", Scull_BitsTensor, "not x, bit by bit">;
def Scull_NegOp : Scull_UnaryOp<"neg", Scull_NumberTensor, "-x">;
def Scull_AbsOp : Scull_UnaryOp<"abs", Scull_NumberTensor, "|x|">;
def Scull_SignOp : Scull_UnaryOp<"sign", Scull_NumberTensor,
    "-1, 0 or 1 by the sign of x, or NaN if x is">;
def Scull_FloorOp : Scull_UnaryOp<"floor", Scull_FloatTensor,
    "The largest integer that is not above x">;
} // hasFolder

def Scull_XorOp : Scull_BinaryOp<"xor", Scull_BitsTensor,
    "x or y but not both, bit by bit">;
def Scull_ShiftLeftOp : Scull_BinaryOp<"shift_left", Scull_AnyIntegerTensor,
    "x times 2 to the power y, wrapped"> {
  let description = "A y that is negative, or the width or more, gives 0.";
}
def Scull_ShiftRightOp : Scull_BinaryOp<"shift_right", Scull_AnyIntegerTensor,
    "x over 2 to the power y, rounded down"> {
  let description = [{
    A y that is negative, or the width or more, gives -1 for a negative x and 0
    for any other.
  }];
}
def Scull_QuotientOp : Scull_BinaryOp<"quotient", Scull_AnyIntegerTensor,
    "x / y, rounded toward 0, with no check"> {
  let description = [{
    It is x where y is 0, and the least integer over -1 wraps to itself.
    [`trunc_divide`](#sculltrunc_divide) refuses a y of 0.
  }];
}
def Scull_ResidueOp : Scull_BinaryOp<"residue", Scull_FloatTensor,
    "What is left of x after a whole number of y, exactly"> {
  let description = "It is C's `fmod`, and has the sign of x.";
}
def Scull_Atan2Op : Scull_BinaryOp<"atan2", Scull_FloatTensor,
    "The angle from -pi to pi whose sine and cosine are as x is to y"> {
  let description = [{
    It has the special cases of C's `atan2(x, y)`. Where both are 0 its slopes
    are 0.
  }];
}
def Scull_CopySignOp : Scull_BinaryOp<"copysign", Scull_FloatTensor,
    "|x|, with the sign bit of y">;

def Scull_BinadeOp : Scull_UnaryOp<"binade", Scull_FloatTensor,
    "The largest power of two that is not above |x|"> {
  let description = "A subnormal gives 0, and an infinity or a NaN infinity.";
}
def Scull_SqrtOp : Scull_UnaryOp<"sqrt", Scull_FloatTensor, "Square root">;
def Scull_RsqrtOp : Scull_UnaryOp<"rsqrt", Scull_FloatTensor, "1 / sqrt(x)">;
def Scull_ExpOp : Scull_UnaryOp<"exp", Scull_FloatTensor, "e to the power x">;
def Scull_Expm1Op : Scull_UnaryOp<"expm1", Scull_FloatTensor,
    "exp(x) - 1, accurate near 0">;
def Scull_LogOp : Scull_UnaryOp<"log", Scull_FloatTensor, "Natural logarithm">;
def Scull_Log2Op : Scull_UnaryOp<"log2", Scull_FloatTensor, "Base-2 logarithm">;
def Scull_Log10Op
    : Scull_UnaryOp<"log10", Scull_FloatTensor, "Base-10 logarithm">;
def Scull_Log1pOp : Scull_UnaryOp<"log1p", Scull_FloatTensor,
    "log(1 + x), accurate near 0">;
def Scull_TanhOp
    : Scull_UnaryOp<"tanh", Scull_FloatTensor, "Hyperbolic tangent">;
def Scull_SigmoidOp
    : Scull_UnaryOp<"sigmoid", Scull_FloatTensor, "1 / (1 + exp(-x))">;
def Scull_ErfOp : Scull_UnaryOp<"erf", Scull_FloatTensor, "Error function">;
def Scull_SinOp : Scull_UnaryOp<"sin", Scull_FloatTensor, "Sine">;
def Scull_CosOp : Scull_UnaryOp<"cos", Scull_FloatTensor, "Cosine">;
def Scull_StopGradientOp : Scull_UnaryOp<"stop_gradient", Scull_Tensor,
    "x, treated as a constant by differentiation">;

def Scull_CompareOp : Scull_InferredOp<"compare", [Scull_Pointwise]> {
  let group = "Element-wise ops";
  let summary = "Compares x with y";
  let description = [{
    The predicate is `eq`, `ne`, `lt`, `le`, `gt` or `ge`. Of these only `ne`
    holds for a NaN.

    ```mlir
    %mask = scull.compare gt %x, %y
        : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
    ```
  }];
  let arguments = (ins Scull_Predicate:$predicate, Scull_NumberTensor:$x,
                       Scull_NumberTensor:$y);
  let results = (outs Scull_MaskTensor:$out);
  let assemblyFormat = "$predicate $x `,` $y" #
      Scull_Signature<["x", "y"]>.format;
}

def Scull_SelectOp
    : Scull_InferredOp<"select", [Scull_Pointwise, Scull_Differentiable]> {
  let group = "Element-wise ops";
  let summary = "x where the mask is set, and y elsewhere";
  let description = [{
    All three operands broadcast as in NumPy. `unlikely` changes no result. It
    says that the mask is seldom set, so that a sum of x or else 0 is worth
    skipping wherever the mask is not.
  }];
  let arguments = (ins Scull_MaskTensor:$mask, Scull_Tensor:$x,
                       Scull_Tensor:$y, UnitAttr:$unlikely);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "(`unlikely` $unlikely^)? $mask `,` $x `,` $y" #
      Scull_Signature<["mask", "x", "y"]>.format;
  let hasFolder = 1;
}

def Scull_CastOp
    : Scull_Op<"cast", [Scull_Pointwise, Scull_Differentiable,
                        SameOperandsAndResultShape]> {
  let group = "Element-wise ops";
  let summary = "Converts to the result's element type";
  let description = [{
    A cast to a float rounds to nearest, ties to even. Values of f16 and bf16
    are carried in f32, so a cast from or to one of those rounds to it, even if
    the type stays the same.

    A cast from a float to an integer truncates and saturates, and NaN gives 0.
    One between integers wraps. A cast to i1 is x != 0, and one from i1 gives 0
    or 1.
  }];
  let arguments = (ins Scull_Tensor:$x);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x" # Scull_Signature<["x"]>.format;
  let hasFolder = 1;
  let hasVerifier = 0;
}

def Scull_CarriedTensor : Scull_TensorOf<[F16, BF16, F32], "f16, bf16 or f32">;

def Scull_RetypeOp
    : Scull_Op<"retype", [Scull_Pointwise, Scull_Differentiable,
                          SameOperandsAndResultShape]> {
  let group = "Element-wise ops";
  let summary = "The same values under another type that is carried in f32";
  let description = [{
    Unlike `cast`, it never rounds. So a coefficient that is passed as an f32
    keeps its precision among 16-bit values, as a `scalar` does.

    ```mlir
    %rate = scull.retype %argument : (tensor<f32>) -> tensor<bf16>
    ```
  }];
  let arguments = (ins Scull_CarriedTensor:$x);
  let results = (outs Scull_CarriedTensor:$out);
  let assemblyFormat = "$x" # Scull_Signature<["x"]>.format;
  let hasVerifier = 0;
}

let group = "Element-wise ops" in {

def Scull_AddGradOp : Scull_CompositeOp<"add_grad", [Scull_Differentiable]> {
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
    : Scull_CompositeOp<"add_double_grad", [AttrSizedOperandSegments]> {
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

def Scull_StraightThroughOp
    : Scull_CompositeOp<"straight_through", [Scull_Differentiable]> {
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

def Scull_ClipOp : Scull_FormulaOp<"clip",
    (ins Scull_NumberTensor:$x, Optional<Scull_NumberTensor>:$min,
         Optional<Scull_NumberTensor>:$max),
    (ins), (outs Scull_NumberTensor:$out), [AttrSizedOperandSegments]> {
  let summary = "x, kept within the bounds that are given";
  let description = [{
    The operands broadcast as in NumPy. On a bound the gradient goes to x. Where
    min is above max the result is max, and a bound that is NaN gives NaN.

    ```mlir
    %out = scull.clip %x min(%low : tensor<f32>) : tensor<8xf32>
    ```
  }];
}

} // group

#endif // SCULL_ELEMENTWISE_OPS_TD
