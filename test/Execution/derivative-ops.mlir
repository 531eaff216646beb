// grad, vjp and jvp, with values that can be checked on paper.

!s = tensor<f32>
!t = tensor<3xf32>

// x^2 * y, and the sum of x
func.func private @f(%x: !t, %y: !s) -> (!t, tensor<3xi1>, !s) {
  %square = scull.mul %x, %x : !t
  %product = scull.mul %square, %y : (!t, !s) -> !t
  %mask = scull.compare gt %x, %y : (!t, !s) -> tensor<3xi1>
  %sum = scull.reduce_sum %x axes = [0] : (!t) -> !s
  return %product, %mask, %sum : !t, tensor<3xi1>, !s
}

// dx = 2xy * u + v, and dy = sum(x^2 * u).
// RUN: %check-entry vjp 3xf32=1,2,3 f32=5 3xf32=1,0,-2 f32=7
// VJP:      -17
// VJP-NEXT: [17, 7, -53]
func.func @vjp(%x: !t, %y: !s, %u: !t, %v: !s) -> (!s, !t) {
  %0:2 = scull.vjp @f(%x, %y) wrt = [1, 0] cotangents(%u, %v : !t, !s) : (!t, !s) -> (!s, !t)
  return %0#0, %0#1 : !s, !t
}

// 2xy * u + x^2 * v, and sum(u). The sum does not depend on y.
// RUN: %check-entry jvp 3xf32=1,2,3 f32=5 3xf32=1,0,-2 f32=7
// JVP:      [17, 28, 3]
// JVP-NEXT: -1
// JVP-NEXT: [7, 28, 63]
// JVP-NEXT: 0
func.func @jvp(%x: !t, %y: !s, %u: !t, %v: !s) -> (!t, !s, !t, !s) {
  %0:2 = scull.jvp @f(%x, %y) wrt = [0, 1] tangents(%u, %v : !t, !s) : (!t, !s) -> (!t, !s)
  %1:2 = scull.jvp @f(%x, %y) wrt = [1] tangents(%v : !s) : (!t, !s) -> (!t, !s)
  return %0#0, %0#1, %1#0, %1#1 : !t, !s, !t, !s
}

// x * y^2
func.func private @product(%x: !s, %y: !s, %unused: !t) -> !s {
  %0 = scull.mul %x, %y : !s
  %1 = scull.mul %0, %y : !s
  return %1 : !s
}

// One value in two places is still two arguments.
// RUN: %check-entry partial f32=3 3xf32=nan
// PARTIAL:      9
// PARTIAL-NEXT: 18
// PARTIAL-NEXT: [0, 0, 0]
func.func @partial(%x: !s, %z: !t) -> (!s, !s, !t) {
  %0 = scull.grad @product(%x, %x, %z) wrt = [0] : (!s, !s, !t) -> !s
  %1:2 = scull.grad @product(%x, %x, %z) wrt = [1, 2] : (!s, !s, !t) -> (!s, !t)
  return %0, %1#0, %1#1 : !s, !s, !t
}

func.func private @cubes(%x: !t) -> !s {
  %three = scull.scalar 3 : !s
  %0 = scull.pow %x, %three : (!t, !s) -> !t
  %1 = scull.reduce_sum %0 axes = [0] : (!t) -> !s
  return %1 : !s
}

func.func private @slopes(%x: !t) -> !t {
  %0 = scull.grad @cubes(%x) wrt = [0] : (!t) -> !t
  return %0 : !t
}

func.func private @hessian_times(%x: !t, %v: !t) -> !t {
  %0 = scull.jvp @slopes(%x) wrt = [0] tangents(%v : !t) : (!t) -> !t
  return %0 : !t
}

// 3x^2, 6xv and 6v^2, which hold at x = 0 too.
// RUN: %check-entry nested 3xf32=0,2,-3 3xf32=1,2,3
// NESTED:      [0, 12, 27]
// NESTED-NEXT: [0, 24, -54]
// NESTED-NEXT: [6, 24, 54]
func.func @nested(%x: !t, %v: !t) -> (!t, !t, !t) {
  %0 = func.call @slopes(%x) : (!t) -> !t
  %1 = func.call @hessian_times(%x, %v) : (!t, !t) -> !t
  %2 = scull.vjp @hessian_times(%x, %v) wrt = [0] cotangents(%v : !t) : (!t, !t) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// [9, x2, x0, x0, x1, x2]
func.func private @rearrange(%x: !t) -> tensor<6xf32> {
  %0 = scull.slice %x[::-2] : (!t) -> tensor<2xf32>
  %1 = scull.pad %0 low = [1], high = [0] with(9.0 : f32) : (tensor<2xf32>) -> !t
  %2 = scull.concat %1, %x axis = 0 : (!t, !t) -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// RUN: %check-entry windows 3xf32=1,2,3 6xf32=1,2,4,8,16,32
// WINDOWS:      [12, 16, 34]
// WINDOWS-NEXT: [0, 3, 1, 1, 2, 3]
func.func @windows(%x: !t, %d: tensor<6xf32>) -> (!t, tensor<6xf32>) {
  %0 = scull.vjp @rearrange(%x) wrt = [0] cotangents(%d : tensor<6xf32>) : (!t) -> !t
  %1 = scull.jvp @rearrange(%x) wrt = [0] tangents(%x : !t) : (!t) -> tensor<6xf32>
  return %0, %1 : !t, tensor<6xf32>
}
