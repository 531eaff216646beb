// Ops that combine the elements along some dimensions.

#ifndef SCULL_REDUCTION_OPS_TD
#define SCULL_REDUCTION_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_ReduceOp<string mnemonic, Type type, list<Trait> traits = [],
                     dag extraAttributes = (ins), string extraFormat = "">
    : Scull_InferredOp<mnemonic, traits> {
  let group = "Reductions";
  let arguments = !con((ins type:$x, DenseI64ArrayAttr:$axes,
                            DefaultValuedAttr<BoolAttr, "false">:$keepdims),
                       extraAttributes);
  let results = (outs type:$out);
  let assemblyFormat = "$x `axes` `=` $axes (`,` `keepdims` `=` $keepdims^)?" #
      extraFormat #
      Scull_Signature<["x"]>.format;
  let shapeRule =
      "yield(rule.reduce(op.getX(), op.getAxes(), op.getKeepdims()))";
  let hasFolder = 1;
}

def Scull_ReduceSumOp : Scull_ReduceOp<"reduce_sum", Scull_NumberTensor,
                                       [Scull_Differentiable]> {
  let summary = "Sum along axes";
  let description = [{
    The reduced dimensions are dropped, or kept with size 1 if `keepdims` is
    set. With no axes the result is x. An empty sum is 0.

    ```mlir
    %sums = scull.reduce_sum %x axes = [-1], keepdims = true
        : (tensor<8x64xf32>) -> tensor<8x1xf32>
    ```
  }];
}

def Scull_ReduceProdOp : Scull_ReduceOp<"reduce_prod", Scull_NumberTensor,
                                        [Scull_Differentiable]> {
  let summary = "Product along axes";
  let description = "As `reduce_sum`. An empty product is 1.";
}

def Scull_ProdOfOthersOp : Scull_FormulaOp<"prod_of_others",
    (ins Scull_FloatTensor:$x), (ins DenseI64ArrayAttr:$axes),
    (outs Scull_FloatTensor:$out), [Scull_Differentiable]> {
  let group = "Reductions";
  let summary = "For each element, the product of all others along axes";
  let description = [{
    It is the slope of `reduce_prod`, also where elements are 0. Its own
    derivative takes a step for each pair of elements along the axes.

    ```mlir
    %slopes = scull.prod_of_others %x axes = [1] : tensor<4x8xf32>
    ```
  }];
}

def Scull_ReduceMeanOp : Scull_ReduceOp<"reduce_mean", Scull_FloatTensor,
                                        [Scull_Decomposable]> {
  let summary = "Mean along axes";
  let description = "As `reduce_sum`. An empty mean is NaN.";
}

class Scull_ExtremumOp<string mnemonic, string which, string other>
    : Scull_ReduceOp<mnemonic, Scull_NumberTensor, [Scull_Differentiable],
                     (ins UnitAttr:$allow_empty),
                     " (`allow_empty` $allow_empty^)?"> {
  let summary = "The " # which # " element along axes, or NaN if there is one";
  let description = "As `reduce_sum`. An axis of size 0 is an error, unless " #
      "`allow_empty` is set: then it gives the type's " # other # " value.";
  let shapeRule = "yield(rule.reduce(op.getX(), op.getAxes(), " #
      "op.getKeepdims(), op.getAllowEmpty()))";
}
def Scull_ReduceMaxOp : Scull_ExtremumOp<"reduce_max", "largest", "lowest">;
def Scull_ReduceMinOp : Scull_ExtremumOp<"reduce_min", "smallest", "highest">;

class Scull_MatrixReduceOp<string mnemonic, Type type, int axis, string result>
    : Scull_CompositeOp<mnemonic> {
  let group = "Reductions";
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

#endif // SCULL_REDUCTION_OPS_TD
