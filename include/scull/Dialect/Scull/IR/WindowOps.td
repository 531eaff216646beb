// Primitives that take a part of a tensor, or put a tensor in a larger one.

#ifndef SCULL_WINDOW_OPS_TD
#define SCULL_WINDOW_OPS_TD

include "scull/Dialect/Scull/IR/ShapeOps.td"

let group = "Slicing and joining" in {

def Scull_SliceOp : Scull_InferredOp<"slice", [Scull_Decomposable]> {
  let summary = "A range of each dimension, as in Python";
  let description = [{
    There is one range for each dimension. A negative index counts from the end,
    an index out of range is clamped, and a negative step goes backwards.

    ```mlir
    %part = scull.slice %x[1:-1, ::-2] : (tensor<4x8xf32>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, DenseI64ArrayAttr:$starts,
                       DenseI64ArrayAttr:$stops, DenseI64ArrayAttr:$steps);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `` custom<Ranges>($starts, $stops, $steps)" #
      Scull_Signature<["x"]>.format;
}

def Scull_PadOp : Scull_InferredOp<"pad", [Scull_Decomposable]> {
  let summary = "Adds elements before and after each dimension";
  let description = [{
    The counts are not negative. The new elements are `value`, which has the
    element type of x, or else 0.

    ```mlir
    %wider = scull.pad %x low = [0, 1], high = [0, 2] with(-1.0 : f32)
        : (tensor<4x8xf32>) -> tensor<4x11xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, DenseI64ArrayAttr:$low,
                       DenseI64ArrayAttr:$high,
                       OptionalAttr<TypedAttrInterface>:$value);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `low` `=` $low `,` `high` `=` $high" #
      " (`with` `(` $value^ `)`)?" # Scull_Signature<["x"]>.format;
}

def Scull_ConcatOp : Scull_InferredOp<"concat", [Scull_Decomposable]> {
  let summary = "Joins tensors along an axis";
  let description = [{
    There is at least one part, and all have the same sizes along the other axes.

    ```mlir
    %both = scull.concat %x, %y axis = 0
        : (tensor<4x8xf32>, tensor<2x8xf32>) -> tensor<6x8xf32>
    ```
  }];
  let arguments = (ins Variadic<Scull_Tensor>:$parts, Scull_AxisAttr:$axis);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat =
      "$parts `axis` `=` $axis attr-dict `:` functional-type($parts, $out)";
}

def Scull_WindowOp : Scull_SizedOp<"window",
    [Scull_Differentiable, AttrSizedOperandSegments]> {
  let summary = "The elements of x at evenly spaced indices";
  let description = [{
    Index i of a dimension is index `offset + i * step` of x, which must be in
    range. `slice` decomposes into this.

    ```mlir
    %part = scull.window %x at(%i) steps = [2] : tensor<8xf32> to tensor<3xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Variadic<Index>:$offsets,
                       DenseI64ArrayAttr:$steps, Variadic<Index>:$sizes);
  let assemblyFormat = [{
    $x `at` `(` $offsets `)` `steps` `=` $steps (`sizes` `(` $sizes^ `)`)?
    attr-dict `:` type($x) `to` type($out)
  }];
}

def Scull_PlaceOp : Scull_InferredOp<"place", [Scull_Differentiable]> {
  let summary = "base, with x in place of a window of it";
  let description = [{
    The window is as in `window`. `pad` and `concat` decompose into this.

    ```mlir
    %out = scull.place %x in %base at(%i) steps = [2]
        : (tensor<3xf32>, tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_Tensor:$base,
                       Variadic<Index>:$offsets, DenseI64ArrayAttr:$steps);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `in` $base `at` `(` $offsets `)` `steps` `=` $steps" #
      Scull_Signature<["x", "base"]>.format;
}

} // group

#endif // SCULL_WINDOW_OPS_TD
