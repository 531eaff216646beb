// A gradient that a region gives, at two orders and with open sizes.

// DEFINE: %{run} = scull-run %s --input=3xf32=0.25,1.75,-2 --check
// RUN: for target in cpu xpu-sim; do %{run} --target=$target | FileCheck %s || exit 1; done
// RUN: %{run} --size-generic | FileCheck %s
// CHECK: [0, 2, -2]
// CHECK: [0.0625, 3.0625, 4]
// CHECK: [0.5, 3.5, -4]

!v = tensor<?xf32>

// It rounds, and says that its slope is x^2.
func.func private @rounded(%x: !v) -> !v {
  %whole = scull.round %x : !v
  %y = scull.custom_gradient %whole of(%x : !v) : !v -> !v {
  ^bb0(%dy: !v):
    %square = scull.mul %x, %x : !v
    %dx = scull.mul %dy, %square : !v
    scull.next %dx : !v
  }
  return %y : !v
}

func.func private @slope(%x: !v) -> !v {
  %ones = scull.fill %x with(1.0 : f32) : !v
  %dx = scull.vjp @rounded(%x) wrt = [0] cotangents(%ones : !v) : (!v) -> !v
  return %dx : !v
}

func.func @main(%x: !v) -> (!v, !v, !v) {
  %y = call @rounded(%x) : (!v) -> !v
  %dx = call @slope(%x) : (!v) -> !v
  %ones = scull.fill %x with(1.0 : f32) : !v
  %ddx = scull.vjp @slope(%x) wrt = [0] cotangents(%ones : !v) : (!v) -> !v
  return %y, %dx, %ddx : !v, !v, !v
}
