// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=plan" | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=buffers" | FileCheck %s --check-prefix=BUFFERS
// RUN: scull-opt %s --scull-cpu-pipeline="compile-to=linalg" --scull-normalize-linalg \
// RUN:     --scull-plan-kernels | FileCheck %s --check-prefix=OFF
// RUN: scull-run %s --entry=scaled --explain | FileCheck %s --check-prefix=EXPLAIN
// RUN: scull-run %s --entry=scaled --random --check --target=xpu-sim
// RUN: scull-compile %s --entry=scaled -o %t.so
// RUN: FileCheck %s --check-prefix=HEADER < %t.h
// RUN: scull-run %t.so --random --bench
// OFF-NOT: plan.once

!row = tensor<512xf32>
!matrix = tensor<512x512xf32>

// CHECK-LABEL: @scaled(
// CHECK: plan.once
// CHECK: math.exp
// CHECK: plan.once
// CHECK: arith.divf
// CHECK: plan.sweep
// CHECK-NOT: {{plan.once|math.exp|arith.divf}}
// CHECK: return
// The sums of the columns are needed by the first call alone.
// BUFFERS-LABEL: @scaled(
// BUFFERS-SAME: {scull.fixed}
// BUFFERS: memref.alloc() : memref<512xf32>
// BUFFERS: %[[FIRST:.+]] = rt.first
// BUFFERS: when %[[FIRST]]
// BUFFERS: rt.keep : memref<512x512xf32>
// BUFFERS-NOT: rt.keep
// BUFFERS: return
// EXPLAIN: kernel 1: {{.*}} in the first call only
// EXPLAIN: moves 3.0 MiB, and the least possible is 3.0 MiB
// EXPLAIN: temporaries take 0
// HEADER: argument 1: 512x512xf32; must have the same elements in every call
// HEADER: result 0: 512x512xf32; may overwrite argument 0{{$}}
func.func @scaled(%x: !matrix, %w: !matrix {scull.fixed}) -> !matrix {
  %exp = scull.exp %w : !matrix
  %sums = scull.colwise_sum %exp : (!matrix) -> !row
  %shares = scull.div %exp, %sums : (!matrix, !row) -> !matrix
  %y = scull.mul %x, %shares : !matrix
  return %y : !matrix
}

// Reading these as they are costs no more than reading what would be kept.
// CHECK-LABEL: @not_worth_keeping(
// CHECK-NOT: plan.once
func.func @not_worth_keeping(%x: !matrix, %w: !matrix {scull.fixed}, %v: !row {scull.fixed},
                             %half: tensor<512x512xf16> {scull.fixed}) -> (!matrix, !matrix) {
  %transposed = scull.transpose %w perm = [1, 0] : !matrix
  %wide = scull.retype %half : (tensor<512x512xf16>) -> !matrix
  %column = scull.expand_dims %v axes = [1] : (!row) -> tensor<512x1xf32>
  %outer = scull.add %column, %v : (tensor<512x1xf32>, !row) -> !matrix
  %0 = scull.mul %x, %transposed : !matrix
  %1 = scull.mul %0, %wide : !matrix
  %2 = scull.mul %1, %outer : !matrix
  %result = scull.neg %w : !matrix
  return %2, %result : !matrix, !matrix
}

// CHECK-LABEL: @unknown_size(
// CHECK-NOT: plan.once
func.func @unknown_size(%x: tensor<?xf32>, %w: tensor<?xf32> {scull.fixed}) -> tensor<?xf32> {
  %exp = scull.exp %w : tensor<?xf32>
  %y = scull.mul %x, %exp : tensor<?xf32>
  return %y : tensor<?xf32>
}
