// Ops that depend on the order of the elements along an axis, or find it.

#ifndef SCULL_ORDER_OPS_TD
#define SCULL_ORDER_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Sorting and running sums" in {

class Scull_ArgExtremumOp<string mnemonic, string which>
    : Scull_FormulaOp<mnemonic, (ins Scull_NumberTensor:$x),
    (ins Scull_Axis<"-1">:$axis, Scull_Flag<>:$keepdims, Scull_Flag<>:$flatten,
         Scull_Word<"int64">:$dtype),
    (outs Scull_IntegerTensor:$out)> {
  let summary = "The index of the first " # which # " element along an axis";
  let description = [{
    If there is a NaN, it is that of the first NaN. `flatten` takes all of x as
    one row, in place of `axis`. `dtype` is "int64" or "int32". An axis of size 0
    is an error.

    ```mlir
    %best = scull.}] # mnemonic # [{ %x axis = 1 : (tensor<4x8xf32>) -> tensor<4xi64>
    ```
  }];
}
def Scull_ArgmaxOp : Scull_ArgExtremumOp<"argmax", "largest">;
def Scull_ArgminOp : Scull_ArgExtremumOp<"argmin", "smallest">;

let isAdvanced = 1 in {

def Scull_PrefixSumOp : Scull_InferredOp<"prefix_sum", [Scull_Differentiable]> {
  let summary = "The sum of each element and those before it along an axis";
  let description = [{
    `exclusive` leaves out the element itself, and `reverse` takes those after
    it. The error of a sum of floats does not grow with its length.

    ```mlir
    %sums = scull.prefix_sum %x axis = 1, reverse = true : tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Scull_NumberTensor:$x, Scull_AxisAttr:$axis,
                       Scull_Flag<>:$exclusive, Scull_Flag<>:$reverse);
  let results = (outs Scull_NumberTensor:$out);
  let assemblyFormat = "$x `` custom<Settings>(\"\\\"axis exclusive reverse" #
      "\\\"\", $axis, $exclusive, $reverse)" # Scull_Signature<["x"]>.format;
}

defvar Scull_CumsumSettings = (ins Scull_Axis<"-1">:$axis,
    Scull_Flag<>:$flatten, Scull_Flag<>:$exclusive, Scull_Flag<>:$reverse);

def Scull_CumsumOp : Scull_FormulaOp<"cumsum", (ins Scull_NumberTensor:$x),
    Scull_CumsumSettings, (outs Scull_NumberTensor:$out)> {
  let summary = "Running sums along an axis";
  let description = [{
    As `prefix_sum`. `flatten` takes all of x as one row, and gives rank 1.

    ```mlir
    %sums = scull.cumsum %x axis = 1 : tensor<4x8xf32>
    ```
  }];
}

def Scull_CumsumGradOp : Scull_FormulaOp<"cumsum_grad",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$dout), Scull_CumsumSettings,
    (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of cumsum";
  let description = "The running sums of dout, the other way. x is never read.";
}

def Scull_CumprodOp : Scull_FormulaOp<"cumprod", (ins Scull_NumberTensor:$x),
    (ins Scull_Axis<"-1">:$axis), (outs Scull_NumberTensor:$out)> {
  let summary = "Running products along an axis";
  let description = [{
    It is a `loop` with a step for each element of the axis, since another order
    could overflow where this one does not.

    ```mlir
    %products = scull.cumprod %x axis = 1 : tensor<4x8xf32>
    ```
  }];
}

def Scull_SearchSortedOp : Scull_FormulaOp<"searchsorted",
    (ins Scull_NumberTensor:$sorted, Scull_NumberTensor:$values),
    (ins Scull_Flag<>:$right), (outs Scull_IntegerTensor:$out)> {
  let summary = "How many elements of a sorted vector come before each value";
  let description = [{
    The counts are i64, and the order is that of `sort_indices`. With `right`,
    equal elements count too.

    ```mlir
    %bins = scull.searchsorted %edges, %x right = true
        : (tensor<9xf32>, tensor<4x8xf32>) -> tensor<4x8xi64>
    ```
  }];
}

def Scull_SortIndicesOp : Scull_InferredOp<"sort_indices"> {
  let summary = "The indices that put x in order along an axis";
  let description = [{
    They are i64. NaN is the largest, the two zeros are equal, and equal elements
    keep their order, also with `descending`. A `count` other than -1 gives only
    the first so many, which takes less time. The axis has at most 2^31 elements.

    ```mlir
    %order = scull.sort_indices %x axis = 1, count = 3
        : (tensor<4x8xf32>) -> tensor<4x3xi64>
    ```
  }];
  let arguments = (ins Scull_NumberTensor:$x, Scull_AxisAttr:$axis,
                       Scull_Flag<>:$descending, Scull_Axis<"-1">:$count);
  let results = (outs Scull_IntegerTensor:$out);
  let assemblyFormat = "$x `` custom<Settings>(\"\\\"axis descending count" #
      "\\\"\", $axis, $descending, $count)" # Scull_Signature<["x"]>.format;
}

defvar Scull_Sorted = (outs Scull_NumberTensor:$out,
                            Scull_IntegerTensor:$indices);
defvar Scull_ArgsortSettings = (ins Scull_Axis<"-1">:$axis,
    Scull_Flag<>:$descending, Scull_Flag<>:$stable);
defvar Scull_TopkSettings = (ins Scull_Axis<"1">:$k, Scull_Axis<"-1">:$axis,
    Scull_Flag<"true">:$largest, Scull_Flag<"true">:$sorted);

def Scull_ArgsortOp : Scull_FormulaOp<"argsort", (ins Scull_NumberTensor:$x),
    Scull_ArgsortSettings, Scull_Sorted> {
  let summary = "x in order along an axis, and where each element was";
  let description = [{
    The order is that of `sort_indices`, whatever `stable` says.

    ```mlir
    %out, %indices = scull.argsort %x descending = true
        : (tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x8xi64>)
    ```
  }];
}

def Scull_ArgsortGradOp : Scull_FormulaOp<"argsort_grad",
    (ins Scull_IntegerTensor:$indices, Scull_FloatTensor:$x,
         Scull_FloatTensor:$dout),
    Scull_ArgsortSettings, (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of argsort";
  let description = "An index out of range is an error. x is never read.";
}

def Scull_TopkOp : Scull_FormulaOp<"topk", (ins Scull_NumberTensor:$x),
    Scull_TopkSettings, Scull_Sorted> {
  let summary = "The k largest or smallest elements along an axis, and where they were";
  let description = [{
    They are the first k of `argsort`, and in that order whatever `sorted` says.

    ```mlir
    %out, %indices = scull.topk %x k = 3
        : (tensor<4x8xf32>) -> (tensor<4x3xf32>, tensor<4x3xi64>)
    ```
  }];
}

def Scull_TopkGradOp : Scull_FormulaOp<"topk_grad",
    (ins Scull_FloatTensor:$x, Scull_IntegerTensor:$indices,
         Scull_FloatTensor:$dout),
    Scull_TopkSettings, (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of topk";
  let description = "An index out of range is an error. x is never read.";
}

} // isAdvanced
} // group

#endif // SCULL_ORDER_OPS_TD
