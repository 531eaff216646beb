// Ops that make tensors, or move elements without changing them.

#ifndef SCULL_SHAPE_OPS_TD
#define SCULL_SHAPE_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "scull/Dialect/Scull/IR/ScullBase.td"

def Scull_Sized : NativeOpTrait<"Sized"> {
  let cppNamespace = "::mlir::scull";
}

// An op whose result type is given, with a trailing index operand for each `?`.
class Scull_SizedOp<string mnemonic, list<Trait> traits = []>
    : Scull_Op<mnemonic, traits # [Scull_Sized]> {
  let results = (outs Scull_Tensor:$out);
  let hasFolder = 1;
}

class Scull_SizedFormat<string attributes = ""> {
  string format = "$x (`sizes` `(` $sizes^ `)`)? " # attributes #
      " attr-dict `:` type($x) `to` type($out)";
}

let group = "Shapes" in {

def Scull_ConstantOp : Scull_Op<"constant",
    [ConstantLike, AllTypesMatch<["value", "out"]>]> {
  let summary = "A tensor of given values";
  let description = [{
    ```mlir
    %weights = scull.constant dense<[0.25, 0.5, 0.25]> : tensor<3xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def Scull_ScalarOp : Scull_Op<"scalar"> {
  let summary = "A number, at the precision in which its type is computed";
  let description = [{
    Unlike a `constant`, a scalar of type f16 or bf16 is not rounded to 16 bits:
    it is an intermediate value, and so an f32. Use it for coefficients.

    ```mlir
    %rate = scull.scalar 0.001 : tensor<bf16>
    ```
  }];
  let arguments = (ins Scull_RealAttr:$value);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "custom<Real>($value) attr-dict `:` type($out)";
}

def Scull_DimOp : Scull_Op<"dim"> {
  let summary = "The size of one dimension of x";
  let description = [{
    x is never read.

    ```mlir
    %rows = scull.dim %x axis = 0 : tensor<?x8xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_AxisAttr:$axis);
  let results = (outs Index:$size);
  let assemblyFormat = "$x `axis` `=` $axis attr-dict `:` type($x)";
  let hasFolder = 1;
}

def Scull_FromIndexOp : Scull_Op<"from_index"> {
  let summary = "A size, as a number of rank 0";
  let description = [{
    ```mlir
    %count = scull.from_index %rows : tensor<f32>
    ```
  }];
  let arguments = (ins Index:$size);
  let results = (outs Scull_NumberTensor:$out);
  let assemblyFormat = "$size attr-dict `:` type($out)";
  let hasCanonicalizeMethod = 1;
}

def Scull_ReshapeOp : Scull_SizedOp<"reshape", [Scull_Differentiable]> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    ```mlir
    %pairs = scull.reshape %x sizes(%n) : tensor<?xf32> to tensor<?x2xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Variadic<Index>:$sizes);
  let assemblyFormat = Scull_SizedFormat<>.format;
}

def Scull_ExpandDimsOp
    : Scull_InferredOp<"expand_dims", [Scull_Differentiable]> {
  let summary = "Inserts dimensions of size 1";
  let description = [{
    `axes` are their positions in the result.

    ```mlir
    %column = scull.expand_dims %x axes = [-1]
        : (tensor<?xf32>) -> tensor<?x1xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, DenseI64ArrayAttr:$axes);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `axes` `=` $axes" # Scull_Signature<["x"]>.format;
}

def Scull_SameShapeOp : Scull_InferredOp<"same_shape", [Scull_Differentiable]> {
  let summary = "x, which must have the shape of another tensor";
  let description = [{
    Keeps a rule on `?` sizes alive where broadcasting would let a mismatch
    pass. like is never read.

    ```mlir
    %checked = scull.same_shape %x, %like : tensor<?xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_Tensor:$like);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `,` $like" # Scull_Signature<["x", "like"]>.format;
  let shapeRule = [{yield(rule.unify({"x", op.getX()}, {"like", op.getLike()}))}];
  let hasFolder = 1;
}

def Scull_CheckOp : Scull_InferredOp<"check"> {
  let summary = "x, whose elements must keep a rule";
  let description = [{
    Unless all of `holds` is set, the call
    [fails](semantics.md#values-out-of-range) with the message. Its first `{}`
    stands for the largest element of x at which `holds` is not set, and each
    other for the next size. Compute with the result in place of x: the check
    is then made wherever that work is, derivatives included.

    ```mlir
    %checked = scull.check %labels, %inside, "label {} of {} classes" sizes(%n)
        : (tensor<8xi64>, tensor<8xi1>) -> tensor<8xi64>
    ```
  }];
  let arguments = (ins Scull_IntegerTensor:$x, Scull_MaskTensor:$holds,
                       Variadic<Index>:$sizes, StrAttr:$message);
  let results = (outs Scull_IntegerTensor:$out);
  let assemblyFormat = "$x `,` $holds `,` $message (`sizes` `(` $sizes^ `)`)?" #
      Scull_Signature<["x", "holds"]>.format;
}

def Scull_IotaOp : Scull_Op<"iota", [Scull_Sized]> {
  let summary = "Each element's own index along an axis";
  let description = [{
    ```mlir
    %columns = scull.iota sizes(%n) axis = 1 : tensor<?x8xi32>
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes, Scull_AxisAttr:$axis);
  let results = (outs Scull_NumberTensor:$out);
  let assemblyFormat =
      "(`sizes` `(` $sizes^ `)`)? `axis` `=` $axis attr-dict `:` type($out)";
}

class Scull_StretchOp<string mnemonic, Type type>
    : Scull_SizedOp<mnemonic, [Scull_Differentiable]> {
  let arguments = (ins type:$x, Variadic<Index>:$sizes,
                       Scull_PlacementAttr:$axis);
  let assemblyFormat = Scull_SizedFormat<"(`axis` `=` $axis^)?">.format;
}

def Scull_BroadcastToOp : Scull_StretchOp<"broadcast_to", Scull_Tensor> {
  let summary = "Repeats x to fill a larger shape";
  let description = [{
    x is placed at `axis` of the result, as an operand of `add` is.

    ```mlir
    %rows = scull.broadcast_to %x : tensor<8xf32> to tensor<4x8xf32>
    ```
  }];
}

def Scull_SumToOp : Scull_StretchOp<"sum_to", Scull_NumberTensor> {
  let summary = "Sums x down to a shape that broadcasts to it";
  let description = [{
    The adjoint of `broadcast_to`: the result is placed at `axis` of x, and x is
    summed wherever the result would be repeated.

    ```mlir
    %sums = scull.sum_to %x axis = 0 : tensor<4x8xf32> to tensor<4xf32>
    ```
  }];
}

def Scull_TransposeOp : Scull_InferredOp<"transpose", [Scull_Differentiable]> {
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

def Scull_FillOp : Scull_CompositeOp<"fill"> {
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

} // group

#endif // SCULL_SHAPE_OPS_TD
