// Random numbers, as pure functions of a seed and a position.

#ifndef SCULL_RANDOM_OPS_TD
#define SCULL_RANDOM_OPS_TD

include "scull/Dialect/Scull/IR/ElementwiseOps.td"
include "scull/Dialect/Scull/IR/ShapeOps.td"

def Scull_WordTensor : Scull_TensorOf<[UI64], "ui64">;

defvar Scull_DropoutSettings = (ins Scull_Real<"0.5">:$p, Scull_Flag<>:$is_test,
    Scull_Word<"upscale_in_train">:$mode, OptionalAttr<DenseI64ArrayAttr>:$axis);

let group = "Random numbers" in {

def Scull_ThreefryOp : Scull_InferredOp<"threefry", [Scull_Pointwise]> {
  let summary = "64 random bits for each key and counter";
  let description = [{
    Threefry-2x32 with 20 rounds, of Salmon, Moraes, Dror and Shaw. The high
    half of each ui64 is its first word. The operands broadcast as in NumPy.

    ```mlir
    %bits = scull.threefry %key, %counter
        : (tensor<ui64>, tensor<8xui64>) -> tensor<8xui64>
    ```
  }];
  let arguments = (ins Scull_WordTensor:$key, Scull_WordTensor:$counter);
  let results = (outs Scull_WordTensor:$out);
  let assemblyFormat = "$key `,` $counter" #
      Scull_Signature<["key", "counter"]>.format;
  let shapeRule =
      "yield(rule.broadcast(op.getKey(), op.getCounter(), /*axis=*/-1))";
}

def Scull_RandomBitsOp
    : Scull_Op<"random_bits", [Scull_Sized, Scull_Decomposable]> {
  let summary = "Integers whose bits are all random";
  let description = [{
    The seed has rank 0. An element is `threefry` of the seed, cast to ui64, and
    its own position in row-major order. A type narrower than 64 bits takes the
    low bits of the two halves' `xor`. These are the numbers of JAX's
    `random.bits(random.key(seed))`.

    ```mlir
    %bits = scull.random_bits %seed sizes(%n) : tensor<i64> to tensor<?x8xui32>
    ```
  }];
  let arguments = (ins Scull_AnyIntegerTensor:$seed, Variadic<Index>:$sizes);
  let results = (outs Scull_AnyIntegerTensor:$out);
  let assemblyFormat = [{
    $seed (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($seed) `to` type($out)
  }];
}

def Scull_DropoutOp : Scull_FormulaOp<"dropout",
    (ins Scull_FloatTensor:$x, Scull_AnyIntegerTensor:$seed),
    Scull_DropoutSettings, (outs Scull_FloatTensor:$out),
    [Scull_Differentiable]> {
  let summary = "x, with each element set to 0 with the probability p";
  let description = [{
    An element is dropped where its `random_bits` of type ui32 are below
    p * 2^32. It is then exactly 0, even if x is NaN there. With `axis`, only
    those dimensions have bits of their own, and the others share them.

    | `mode` | a kept element | with `is_test`, which drops none |
    |---|---|---|
    | `"upscale_in_train"` | x / (1 - p) | x |
    | `"downgrade_in_infer"` | x | x * (1 - p) |

    ```mlir
    %out = scull.dropout %x, %seed p = 0.1
        : (tensor<4x8xf32>, tensor<i64>) -> tensor<4x8xf32>
    ```
  }];
}

def Scull_DropoutGradOp : Scull_FormulaOp<"dropout_grad",
    (ins Scull_AnyIntegerTensor:$seed, Scull_FloatTensor:$dout),
    Scull_DropoutSettings, (outs Scull_FloatTensor:$dx)> {
  let summary = "The gradient of dropout";
  let description = [{
    It takes the seed where Paddle's takes a mask, and draws the same bits
    again.

    ```mlir
    %dx = scull.dropout_grad %seed, %dout p = 0.1
        : (tensor<i64>, tensor<4x8xf32>) -> tensor<4x8xf32>
    ```
  }];
}

} // group

#endif // SCULL_RANDOM_OPS_TD
