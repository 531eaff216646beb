// Ops that read and write at the indices that a tensor holds.

#ifndef SCULL_INDEXING_OPS_TD
#define SCULL_INDEXING_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Indexing" in {

def Scull_CheckIndexOp : Scull_FormulaOp<"check_index",
    (ins Scull_IntegerTensor:$index, Scull_Tensor:$like),
    (ins Scull_Axis<"0">:$axis, Scull_Flag<"true">:$from_end,
         Scull_Word<"check_index">:$user),
    (outs Scull_IntegerTensor:$out)> {
  let summary = "Indices as i64, which must lie within an axis of another tensor";
  let description = [{
    With `from_end`, a negative index counts from the end, and the result has it
    counted from the front. One that is out of range
    [fails the call](semantics.md#values-out-of-range), with a message that
    starts with `user`. like is never read. The ops below that check their
    indices do it with this.

    ```mlir
    %rows = scull.check_index %ids, %table user = "lookup"
        : (tensor<8xi32>, tensor<100x64xf32>) -> tensor<8xi64>
    ```
  }];
}

def Scull_AfterChecksOp
    : Scull_InferredOp<"after_checks", [Scull_Differentiable]> {
  let summary = "x, with the checks that another tensor rests on";
  let description = [{
    A `check` is made only if a result needs it. This op needs those of `other`,
    which it never reads, and so keeps an error alive in a gradient that does
    not depend on the indices.

    ```mlir
    %dx = scull.after_checks %dout, %rows
        : (tensor<100xf32>, tensor<8xi64>) -> tensor<100xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_IntegerTensor:$other);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `,` $other" # Scull_Signature<["x", "other"]>.format;
  let shapeRule = "yield(op.getX().getType())";
}

let isAdvanced = 1 in {

def Scull_GatherOrZeroOp
    : Scull_InferredOp<"gather_or_zero", [Scull_Differentiable]> {
  let summary = "The elements of x at indices along an axis, or 0 outside it";
  let description = [{
    `out[i, j, k] = x[i, index[i, j, k], k]`, where i stands for the dimensions
    before `axis` and k for those after it. There, each size of index is that of
    x, or 1 to be stretched. j stands for all its other dimensions, which may be
    none. An index that is negative or too large gives 0, so the ops that
    check their indices do that first.

    ```mlir
    %rows = scull.gather_or_zero %table, %ids axis = 0
        : (tensor<100x64xf32>, tensor<4x8x1xi64>) -> tensor<4x8x64xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_IntegerTensor:$index,
                       Scull_AxisAttr:$axis);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat = "$x `,` $index `axis` `=` $axis" #
      Scull_Signature<["x", "index"]>.format;
}

def Scull_ScatterOrDropOp
    : Scull_InferredOp<"scatter_or_drop", [Scull_Differentiable]> {
  let summary = "x, with updates combined into it at indices along an axis";
  let description = [{
    updates has the shape that `gather_or_zero` gives, and each goes to the
    element that this would read. One whose index is outside the axis is
    dropped. `reduce` is "assign", "add", "amax" or "amin". Updates of one
    element are combined in row-major order, so "assign" keeps the last, and
    only that one has a gradient. Ties of "amax" and "amin" share it evenly.

    ```mlir
    %sums = scull.scatter_or_drop %x, %ids, %rows axis = 0, reduce = "add"
        : (tensor<100x64xf32>, tensor<8x1xi64>, tensor<8x64xf32>)
          -> tensor<100x64xf32>
    ```
  }];
  let arguments = (ins Scull_Tensor:$x, Scull_IntegerTensor:$index,
                       Scull_Tensor:$updates, Scull_AxisAttr:$axis,
                       StrAttr:$reduce);
  let results = (outs Scull_Tensor:$out);
  let assemblyFormat =
      "$x `,` $index `,` $updates `axis` `=` $axis `,` `reduce` `=` $reduce" #
      Scull_Signature<["x", "index", "updates"]>.format;
}

def Scull_EmbeddingOp : Scull_FormulaOp<"embedding",
    (ins Scull_IntegerTensor:$x, Scull_FloatTensor:$weight),
    (ins Scull_Axis<"-1">:$padding_idx)> {
  let summary = "The row of a matrix for each id in x";
  let description = [{
    An id that is negative or too large is an error. The id `padding_idx` gives
    a row of zeros and no gradient, and -1 stands for none.

    ```mlir
    %vectors = scull.embedding %ids, %table padding_idx = 0
        : (tensor<4x8xi64>, tensor<100x64xf32>) -> tensor<4x8x64xf32>
    ```
  }];
}

def Scull_EmbeddingGradOp : Scull_FormulaOp<"embedding_grad",
    (ins Scull_IntegerTensor:$x, Scull_FloatTensor:$weight,
         Scull_FloatTensor:$dout),
    (ins Scull_Axis<"-1">:$padding_idx), (outs Scull_FloatTensor:$dweight)> {
  let summary = "The gradient of embedding";
  let description = [{
    Each row is the sum of those rows of dout that have its id, in their order.
    weight is never read.
  }];
}

class Scull_TakeOp<string mnemonic> : Scull_FormulaOp<mnemonic,
    (ins Scull_Tensor:$x, Scull_IntegerTensor:$index),
    (ins Scull_Axis<"0">:$axis), (outs Scull_Tensor:$out)>;

class Scull_TakeGradOp<string forward> : Scull_FormulaOp<forward # "_grad",
    (ins Scull_FloatTensor:$x, Scull_IntegerTensor:$index,
         Scull_FloatTensor:$dout),
    (ins Scull_Axis<"0">:$axis), (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of " # forward;
  let description = "x is never read.";
}

def Scull_GatherOp : Scull_TakeOp<"gather"> {
  let summary = "The slices of x at a list of indices along an axis";
  let description = [{
    index has rank 1, or rank 0, which drops the axis. A negative index counts
    from the end, and one that is out of range is an error.

    ```mlir
    %columns = scull.gather %x, %index axis = 1
        : (tensor<4x8xf32>, tensor<3xi64>) -> tensor<4x3xf32>
    ```
  }];
}
def Scull_GatherGradOp : Scull_TakeGradOp<"gather">;

def Scull_IndexSelectOp : Scull_TakeOp<"index_select"> {
  let summary = "Paddle's other name for gather";
}
def Scull_IndexSelectGradOp : Scull_TakeGradOp<"index_select">;

def Scull_TakeAlongAxisOp : Scull_TakeOp<"take_along_axis"> {
  let summary = "The elements of x at indices of their own along an axis";
  let description = [{
    x and index have one rank, and broadcast along the other axes. A negative
    index counts from the end, and one that is out of range is an error.

    ```mlir
    %chosen = scull.take_along_axis %scores, %labels axis = 1
        : (tensor<4x8xf32>, tensor<4x1xi64>) -> tensor<4x1xf32>
    ```
  }];
}
def Scull_TakeAlongAxisGradOp : Scull_TakeGradOp<"take_along_axis">;

defvar Scull_PutSettings = (ins Scull_Axis<"0">:$axis,
    Scull_Word<"assign">:$reduce, Scull_Flag<"true">:$include_self);

def Scull_PutAlongAxisOp : Scull_FormulaOp<"put_along_axis",
    (ins Scull_Tensor:$x, Scull_IntegerTensor:$index, Scull_Tensor:$values),
    Scull_PutSettings, (outs Scull_Tensor:$out)> {
  let summary = "x, with values combined into it at indices along an axis";
  let description = [{
    index has the rank of x, and is stretched to its sizes along the other axes.
    values is stretched to that shape. `reduce` is as in `scatter_or_drop`.
    Without `include_self`, an element that gets a value forgets its own. A
    negative index counts from the end, and one that is out of range is an error.

    ```mlir
    %counts = scull.put_along_axis %zeros, %bins, %one reduce = "add"
        : (tensor<10xi32>, tensor<1000xi64>, tensor<i32>) -> tensor<10xi32>
    ```
  }];
}

def Scull_PutAlongAxisGradOp : Scull_FormulaOp<"put_along_axis_grad",
    (ins Scull_FloatTensor:$x, Scull_IntegerTensor:$index,
         Scull_FloatTensor:$values, Scull_FloatTensor:$out,
         Scull_FloatTensor:$dout),
    Scull_PutSettings,
    (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dvalues)> {
  let summary = "The gradients of put_along_axis";
  let description = "x, values and out are read only for \"amax\" and \"amin\".";
}

def Scull_ScatterOp : Scull_FormulaOp<"scatter",
    (ins Scull_NumberTensor:$x, Scull_IntegerTensor:$index,
         Scull_NumberTensor:$updates),
    (ins Scull_Flag<"true">:$overwrite), (outs Scull_NumberTensor:$out)> {
  let summary = "x, with new rows at a list of indices";
  let description = [{
    updates has the shape that `gather` gives along axis 0. A row that is named
    several times becomes the last of its updates, or without `overwrite` their
    sum. A negative index counts from the end, and one that is out of range is
    an error.

    ```mlir
    %new = scull.scatter %cache, %slots, %rows
        : (tensor<512x64xf32>, tensor<2xi64>, tensor<2x64xf32>)
          -> tensor<512x64xf32>
    ```
  }];
}

def Scull_ScatterGradOp : Scull_FormulaOp<"scatter_grad",
    (ins Scull_IntegerTensor:$index, Scull_FloatTensor:$updates,
         Scull_FloatTensor:$dout),
    (ins Scull_Flag<"true">:$overwrite),
    (outs Scull_FloatTensor:$dx, Scull_FloatTensor:$dupdates)> {
  let summary = "The gradients of scatter";
  let description = "An update that is overwritten gets 0. updates is never read.";
}

} // isAdvanced
} // group

#endif // SCULL_INDEXING_OPS_TD
