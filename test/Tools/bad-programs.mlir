// Programs that cannot run end in a message and exit 1.

// RUN: split-file %s %t && cd %t

// RUN: %fails "sizes.mlir:2:8: error: 'scull.add' op dimension 1 of x (3) and dimension 0 of y (4)" \
// RUN:   scull-run sizes.mlir --random
// RUN: %fails "argument 0 of @main must be a ranked tensor" scull-run scalar.mlir --random
// RUN: %fails "argument 0 of @main has element type 'i4'" scull-run bytes.mlir --random
// RUN: %fails "but Scull knows only scull.fixed" scull-run misspelt.mlir --random
// RUN: %fails "recursion is not supported: @main" scull-run recursive.mlir
// RUN: %fails "Scull cannot compile 'tensor.gather'" scull-run gather.mlir --random
// RUN: %fails "upstream cannot make plain loops" scull-run gather.mlir --random --target=reference

//--- sizes.mlir
func.func @main(%x: tensor<2x3xf32>, %y: tensor<4xf32>) -> tensor<2x3xf32> {
  %0 = scull.add %x, %y : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
//--- scalar.mlir
func.func @main(%x: f32) { return }
//--- bytes.mlir
func.func @main(%x: tensor<2xi4>) { return }
//--- misspelt.mlir
func.func @main(%x: tensor<2xf32> {scull.frozen}) { return }
//--- recursive.mlir
func.func @main() {
  call @main() : () -> ()
  return
}
//--- gather.mlir
func.func @main(%x: tensor<2xf32>) -> tensor<1x1xf32> {
  %at = arith.constant dense<1> : tensor<1x1xi64>
  %0 = tensor.gather %x[%at] gather_dims([0]) : (tensor<2xf32>, tensor<1x1xi64>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}
