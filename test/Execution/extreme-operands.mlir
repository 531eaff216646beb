// Operands at which a formula that is right on paper overflows or hides a NaN.

!s = tensor<f32>

// The norm is 1.4e10, although 4^(1/p) is not an f32.
// RUN: %check-entry small_p 1x4xf32=1e-30
// SMALL_P: {{\[\[}}1e-30, 1e-30, 1e-30, 1e-30]]
func.func @small_p(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = scull.renorm %x p = 15e-3, axis = 0, max_norm = 1e12 : tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

// RUN: scull-run %s --entry=largest --grad=0 --input=3xf32=1,nan,2 \
// RUN:   | FileCheck %s --check-prefix=LARGEST
// LARGEST: [nan, nan, nan]
func.func @largest(%x: tensor<3xf32>) -> !s {
  %0 = scull.reduce_max %x axes = [0] : (tensor<3xf32>) -> !s
  return %0 : !s
}

// RUN: scull-run %s --entry=power --grad=0 --input=f32=1e-40 --input=f32=0 \
// RUN:   | FileCheck %s --check-prefix=ZERO
// RUN: scull-run %s --entry=quotient --grad=1 --input=f32=0 --input=f32=1e-40 \
// RUN:   | FileCheck %s --check-prefix=ZERO
// ZERO: result 1: f32
// ZERO-NEXT: {{^-?0$}}
func.func @power(%x: !s, %y: !s) -> !s {
  %0 = scull.pow %x, %y : !s
  return %0 : !s
}
func.func @quotient(%x: !s, %y: !s) -> !s {
  %0 = scull.div %x, %y : !s
  return %0 : !s
}
