// RUN: split-file %s %t

// RUN: scull-run %t/identity.mlir --input=f32=3 --grad=0 | FileCheck %s --check-prefix=IDENTITY
// IDENTITY: result 1: f32
// IDENTITY-NEXT: {{^1$}}

// RUN: scull-run %t/softmax.mlir --input=4xf32=7 | FileCheck %s --check-prefix=SOFTMAX
// SOFTMAX: [0.25, 0.25, 0.25, 0.25]

// RUN: scull-run %t/cbrt.mlir --input=4xf32=8,-27,0,1 | FileCheck %s --check-prefix=CBRT
// CBRT: [2, -3, 0, 1]

//--- identity.mlir
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}

//--- softmax.mlir
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %0 = linalg.softmax dimension(0) ins(%x : !t) outs(%x : !t) -> !t
  return %0 : !t
}

//--- cbrt.mlir
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %0 = linalg.map { math.cbrt } ins(%x : !t) outs(%x : !t)
  return %0 : !t
}
