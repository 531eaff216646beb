// Code that is compiled once must check each size that it assumed, and pay only for what it runs.

!some = tensor<?xf32>
!column = tensor<?x1xf32>
!matrix = tensor<?x?xf32>
!huge = tensor<?x?x?x?xf32>

// RUN: scull-run %s --entry=counted --size-generic --input=2xf32=1 --compile-to=llvm > %t.mlir
// RUN: scull-run %t.mlir --input=2xf32=4 | FileCheck %s --check-prefix=COUNTED
// RUN: %fails "gives size 4, but this code was compiled for 1" scull-run %t.mlir --input=5xf32=4
// RUN: scull-run %s --entry=counted --compile-to=plan \
// RUN:   | scull-run - --input=2xf32=4 | FileCheck %s --check-prefix=COUNTED
// COUNTED: [4, 4]
func.func @counted(%x: !some) -> !some {
  %rest = scull.slice %x[1:] : !some
  %size = scull.dim %rest axis = 0 : !some
  %count = scull.from_index %size : tensor<f32>
  %0 = scull.div %x, %count : (!some, tensor<f32>) -> !some
  return %0 : !some
}

// 65536^4 wraps to 0, which is how many elements %empty has.
// RUN: scull-run %s --entry=wrapped --compile-to=llvm > %t.mlir
// RUN: %fails "'scull.reshape' op is too large" scull-run %t.mlir --input=65536xf32=1 --input=0xf32=
func.func @wrapped(%x: !some, %empty: !some) -> tensor<f32> {
  %n = scull.dim %x axis = 0 : !some
  %all = scull.reshape %empty sizes(%n, %n, %n, %n) : !some to !huge
  %corner = scull.slice %all[:2, :2, :2, :2] : !huge
  %0 = scull.l1_norm %corner : (!huge) -> tensor<f32>
  return %0 : tensor<f32>
}

// RUN: scull-run %s --entry=stretched --compile-to=llvm > %t.mlir
// RUN: %fails "'scull.add_grad' op sizes 3 and 1" scull-run %t.mlir \
// RUN:   --input=2x1xf32=1 --input=1xf32=1 --input=2x3xf32=1
func.func @stretched(%x: !column, %y: tensor<1xf32>, %dout: !matrix) -> !column {
  %dx, %dy = scull.add_grad %x, %y, %dout
      : (!column, tensor<1xf32>, !matrix) -> (!column, tensor<1xf32>)
  return %dx : !column
}

// The plan for long rows would keep %powers whole: 1.6 GB, in 1 GB of address space.
// RUN: %if !sanitizers %{ ulimit -v 1000000 %} %else %{ true %}
// RUN: scull-run %s --entry=unchosen --size-generic --threads=1 --input=20000x1xf32=0 \
// RUN:   --input=20480xf32=1 | FileCheck %s --check-prefix=UNCHOSEN
// UNCHOSEN: {{^(20000|19999.9)}}
func.func @unchosen(%x: !column, %y: !some) -> tensor<f32> {
  %products = scull.mul %x, %y : (!column, !some) -> !matrix
  %powers = scull.exp %products : !matrix
  %totals = scull.reduce_sum %powers axes = [1], keepdims = true : (!matrix) -> !column
  %shares = scull.div %powers, %totals : (!matrix, !column) -> !matrix
  %0 = scull.l1_norm %shares : (!matrix) -> tensor<f32>
  return %0 : tensor<f32>
}
