// Functions that are made of the element-wise primitives.

#ifndef SCULL_MATH_OPS_TD
#define SCULL_MATH_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_MathOp<string mnemonic, string meaning>
    : Scull_FormulaOp<mnemonic, (ins Scull_FloatTensor:$x), (ins),
                      (outs Scull_FloatTensor:$out),
                      [Scull_Differentiable, Scull_Elementwise]> {
  let summary = meaning;
  let shapeRule = "yield(op.getX().getType())";
}

class Scull_BinaryMathOp<string mnemonic, string meaning,
                         Type type = Scull_FloatTensor,
                         list<Trait> traits = [Scull_Differentiable]>
    : Scull_FormulaOp<mnemonic, (ins type:$x, type:$y), (ins), (outs type:$out),
                      traits # [Scull_Elementwise]> {
  let summary = meaning;
  let shapeRule = "yield(rule.broadcast(op.getX(), op.getY(), /*axis=*/-1))";
}

class Scull_FloatTestOp<string mnemonic, string meaning>
    : Scull_FormulaOp<mnemonic, (ins Scull_FloatTensor:$x), (ins),
                      (outs Scull_MaskTensor:$out)> {
  let summary = "Whether x is " # meaning;
  let shapeRule = [{yield(getTensorType(op.getX()).clone(
      ::mlir::IntegerType::get(op.getX().getContext(), 1)))}];
}

let group = "Math functions" in {

def Scull_CeilOp
    : Scull_MathOp<"ceil", "The smallest integer that is not below x">;
def Scull_TruncOp : Scull_MathOp<"trunc", "x without its fraction">;
def Scull_RoundOp
    : Scull_MathOp<"round", "The nearest integer, or the even one of two">;

def Scull_TanOp : Scull_MathOp<"tan", "Tangent">;
def Scull_AsinOp : Scull_MathOp<"asin", "Inverse sine">;
def Scull_AcosOp : Scull_MathOp<"acos", "Inverse cosine">;
def Scull_AtanOp : Scull_MathOp<"atan", "Inverse tangent">;
def Scull_SinhOp : Scull_MathOp<"sinh", "Hyperbolic sine">;
def Scull_CoshOp : Scull_MathOp<"cosh", "Hyperbolic cosine">;
def Scull_AsinhOp : Scull_MathOp<"asinh", "Inverse hyperbolic sine">;
def Scull_AcoshOp : Scull_MathOp<"acosh", "Inverse hyperbolic cosine">;
def Scull_AtanhOp : Scull_MathOp<"atanh", "Inverse hyperbolic tangent">;

def Scull_ErfinvOp : Scull_MathOp<"erfinv", "Inverse error function">;

def Scull_HypotOp
    : Scull_BinaryMathOp<"hypot", "sqrt(x * x + y * y), with no overflow"> {
  let description = [{
    It is infinite if either is, even beside a NaN. Where both are 0 its slopes
    are 0.
  }];
}
def Scull_LogAddExpOp
    : Scull_BinaryMathOp<"logaddexp", "log(exp(x) + exp(y)), with no overflow">;
def Scull_NextAfterOp : Scull_BinaryMathOp<"nextafter",
    "The next number of its type after x, toward y"> {
  let description = "Its slope is 1 in x, and 0 in y.";
}
def Scull_IntegerPowOp : Scull_BinaryMathOp<"integer_pow",
    "x to the power y, wrapped", Scull_AnyIntegerTensor, []> {
  let description =
      "A negative y [fails the call](semantics.md#values-out-of-range).";
}

def Scull_SignBitOp
    : Scull_FloatTestOp<"signbit", "negative, -0 or a NaN with a minus sign">;
def Scull_IsNaNOp : Scull_FloatTestOp<"isnan", "NaN">;
def Scull_IsInfOp : Scull_FloatTestOp<"isinf", "infinite">;
def Scull_IsFiniteOp : Scull_FloatTestOp<"isfinite", "neither infinite nor NaN">;

} // group

#endif // SCULL_MATH_OPS_TD
