// 16-bit values round only at a cast and as results.

!h = tensor<2xf16>
!b = tensor<2xbf16>

// Above 2048, f16 has only even numbers, and ties go to multiples of 4.
// RUN: %check-entry half 2xf16=2048 2xf16=1,3
// HALF:      [2048, 2052]
// HALF-NEXT: [1, 3]
// HALF-NEXT: [0, 4]
// HALF-NEXT: [2048, 2048]
func.func @half(%x: !h, %y: !h) -> (!h, !h, !h, !h) {
  %sum = scull.add %x, %y : !h
  %exact = scull.sub %sum, %x : !h
  %rounded = scull.cast %sum : !h
  %lossy = scull.sub %rounded, %x : !h
  %square = scull.mul %x, %x : !h
  %root = scull.sqrt %square : !h
  return %sum, %exact, %lossy, %root : !h, !h, !h, !h
}

// The same holds for bf16 above 256, across a call and between kernels.
// RUN: %check-entry brain 2xbf16=256,1
// BRAIN:      [1, 256]
// BRAIN-NEXT: 1
func.func private @total(%x: !b) -> tensor<bf16> {
  %0 = scull.reduce_sum %x axes = [0] : (!b) -> tensor<bf16>
  return %0 : tensor<bf16>
}
func.func @brain(%x: !b) -> (!b, tensor<bf16>) {
  %total = call @total(%x) : (!b) -> tensor<bf16>
  %rest = scull.sub %total, %x : (tensor<bf16>, !b) -> !b
  %scalar = scull.scalar 257 : tensor<bf16>
  %constant = scull.constant dense<257.0> : tensor<bf16>
  %gap = scull.sub %scalar, %constant : tensor<bf16>
  return %rest, %gap : !b, tensor<bf16>
}

// Just above a tie. By way of f32 it would round twice, and end up below.
// RUN: %check-entry narrow 2xf64=2049.0000001,257.0000001
// NARROW:      [2050, 257]
// NARROW-NEXT: [2048, 258]
func.func @narrow(%x: tensor<2xf64>) -> (!h, !b) {
  %0 = scull.cast %x : (tensor<2xf64>) -> !h
  %1 = scull.cast %x : (tensor<2xf64>) -> !b
  return %0, %1 : !h, !b
}

// 0.7 is 0.699 in bf16, and ten times that rounds to 7.
// RUN: %check-entry leave 2xbf16=0.7,-0.7 2xbf16=10
// LEAVE:      [7, -7]
// LEAVE-NEXT: [7, -7]
// LEAVE-NEXT: [7, -7]
func.func @leave(%x: !b, %y: !b) -> (tensor<2xi32>, tensor<2xf32>, !h) {
  %product = scull.mul %x, %y : !b
  %0 = scull.cast %product : (!b) -> tensor<2xi32>
  %1 = scull.cast %product : (!b) -> tensor<2xf32>
  %2 = scull.cast %product : (!b) -> !h
  return %0, %1, %2 : tensor<2xi32>, tensor<2xf32>, !h
}

// A retyped value is not rounded, in either direction.
// RUN: %check-entry retyped 2xf16=2048 2xf32=2049,2050.5
// RETYPED:      [1, 2.5]
// RETYPED-NEXT: [4097, 4098.5]
func.func @retyped(%x: !h, %y: tensor<2xf32>) -> (!h, tensor<2xf32>) {
  %narrow = scull.retype %y : (tensor<2xf32>) -> !h
  %gap = scull.sub %narrow, %x : !h
  %sum = scull.add %narrow, %x : !h
  %wide = scull.retype %sum : (!h) -> tensor<2xf32>
  return %gap, %wide : !h, tensor<2xf32>
}
