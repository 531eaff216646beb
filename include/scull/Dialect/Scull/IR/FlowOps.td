// Loops over the rows of tensors. Other control flow is upstream's scf.

#ifndef SCULL_FLOW_OPS_TD
#define SCULL_FLOW_OPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Control flow" in {

def Scull_LoopOp : Scull_Op<"loop"> {
  let summary = "A counted loop that reads rows and stacks what it gives";
  let description = [{
    The body runs `steps` times. It takes the carried values, and then one row
    of each input, which has `steps` rows. It gives the next carried values,
    whose shapes do not change, and then a row of each stacked result. The
    results are the last carried values, and then the stacked ones. With
    `reverse` the rows are read and written from the last to the first.

    ```mlir
    %total, %sums = scull.loop %steps carry(%zero : tensor<4xf32>)
        over(%rows : tensor<8x4xf32>) -> tensor<4xf32>, tensor<8x4xf32> {
    ^bb0(%sum: tensor<4xf32>, %row: tensor<4xf32>):
      %next = scull.add %sum, %row : tensor<4xf32>
      scull.next %next, %next : tensor<4xf32>, tensor<4xf32>
    }
    ```
  }];
  let traits = [AttrSizedOperandSegments, RecursiveMemoryEffects,
                RecursivelySpeculatable, SingleBlock, Scull_CommonRules,
                Scull_Advanced];
  let isAdvanced = 1;
  let arguments = (ins Index:$steps, Variadic<Scull_Tensor>:$inits,
                       Variadic<Scull_Tensor>:$inputs, UnitAttr:$reverse);
  let results = (outs Variadic<Scull_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $steps (`reverse` $reverse^)? (`carry` `(` $inits^ `:` type($inits) `)`)?
    (`over` `(` $inputs^ `:` type($inputs) `)`)? (`->` type($results)^)? $region
    attr-dict
  }];
}

def Scull_NextOp : Scull_Op<"next",
    [Terminator, ReturnLike, ParentOneOf<["LoopOp", "CustomGradientOp"]>]> {
  let summary = "Ends one step of a loop, or a gradient's region";
  let isAdvanced = 1;
  let arguments = (ins Variadic<Scull_Tensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 0;
}

} // group

#endif // SCULL_FLOW_OPS_TD
