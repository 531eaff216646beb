// Between floats and the integers that stand for them.

#ifndef SCULL_QUANTIZE_OPS_TD
#define SCULL_QUANTIZE_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

let group = "Quantising" in {

def Scull_QuantizeLinearOp : Scull_FormulaOp<"quantize_linear",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$scale,
         Scull_AnyIntegerTensor:$zero_point),
    (ins), (outs Scull_AnyIntegerTensor:$out)> {
  let summary = "round(x / scale) + zero_point, in the type of zero_point";
  let description = [{
    Ties round to even, and the sum saturates. scale and zero_point broadcast
    to x.

    ```mlir
    %bytes = scull.quantize_linear %x, %scale, %zero
        : (tensor<8xf32>, tensor<f32>, tensor<ui8>) -> tensor<8xui8>
    ```
  }];
}

def Scull_DequantizeLinearOp : Scull_FormulaOp<"dequantize_linear",
    (ins Scull_AnyIntegerTensor:$x, Scull_FloatTensor:$scale,
         Scull_AnyIntegerTensor:$zero_point)> {
  let summary = "(x - zero_point) * scale, in the type of scale";
  let description = [{
    The difference does not wrap in types of up to 16 bits. scale and zero_point
    broadcast to x.

    ```mlir
    %x = scull.dequantize_linear %bytes, %scale, %zero
        : (tensor<8xui8>, tensor<f32>, tensor<ui8>) -> tensor<8xf32>
    ```
  }];
}

} // group

#endif // SCULL_QUANTIZE_OPS_TD
