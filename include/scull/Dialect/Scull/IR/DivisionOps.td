// Division to a whole number, and what it leaves.

#ifndef SCULL_DIVISION_OPS_TD
#define SCULL_DIVISION_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

class Scull_DivisionOp<string mnemonic, string meaning, list<Trait> traits = []>
    : Scull_FormulaOp<mnemonic,
          (ins Scull_NumberTensor:$x, Scull_NumberTensor:$y), (ins),
          (outs Scull_NumberTensor:$out), traits # [Scull_Elementwise]> {
  let group = "Division";
  let summary = meaning;
  let shapeRule = "yield(rule.broadcast(op.getX(), op.getY(), /*axis=*/-1))";
}

def Scull_FloorDivideOp : Scull_DivisionOp<"floor_divide",
    "x / y, rounded down", [Scull_Differentiable]> {
  let description = [{
    The operands broadcast as in NumPy. For integers a y of 0
    [fails the call](semantics.md#values-out-of-range), and the least integer
    over -1 wraps to itself. For floats it is the exact quotient that is rounded
    down, as in Python: 1 over 0.1 gives 9. Its slopes are 0.

    ```mlir
    %rows = scull.floor_divide %positions, %width
        : (tensor<8xi32>, tensor<i32>) -> tensor<8xi32>
    ```
  }];
}

def Scull_TruncDivideOp
    : Scull_DivisionOp<"trunc_divide", "x / y, rounded toward 0"> {
  let description = [{
    As `floor_divide`, but for floats it is `trunc(x / y)`, as in PyTorch.
  }];
}

def Scull_RemainderOp : Scull_DivisionOp<"remainder",
    "What floor_divide leaves, which has the sign of y", [Scull_Differentiable]> {
  let description = [{
    It is Python's `%`. A y of 0 fails the call for integers, and gives NaN for
    floats.
  }];
}

def Scull_FmodOp : Scull_DivisionOp<"fmod",
    "What is left of x after a whole number of y, with the sign of x"> {
  let description = [{
    It is C's `%` and `fmod`, and is exact. A y of 0 fails the call for
    integers, and gives NaN for floats.
  }];
}

#endif // SCULL_DIVISION_OPS_TD
