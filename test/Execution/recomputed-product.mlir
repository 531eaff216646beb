// All readers of a wide product get a copy of it, and leave the original dead.
// RUN: scull-run %s --size-generic --input=5x48xf32=random --input=6x7x48xf32=random --check | FileCheck %s

// CHECK: check: passed
!x = tensor<?x48xf32>
!w = tensor<?x?x48xf32>
!y = tensor<?x?x?xf32>
!top = tensor<?x?x2xf32>
!at = tensor<?x?x2xi64>
func.func @main(%x: !x, %w: !w) -> (!x, !w) {
  %product = scull.contract %x, %w lhs_summed = [1], rhs_summed = [2] : (!x, !w) -> !y
  %eight = scull.scalar 8 : tensor<f32>
  %y = scull.div %product, %eight : (!y, tensor<f32>) -> !y
  %normal = scull.rms_norm %y begin_norm_axis = 1 : !y
  %top, %at = scull.topk %normal k = 2 : (!y) -> (!top, !at)
  %sums = scull.topk_grad %normal, %at, %top k = 2 : (!y, !at, !top) -> !y
  %d = scull.sub %sums, %y : !y
  %dx = scull.contract %d, %w lhs_summed = [1, 2], rhs_summed = [0, 1] : (!y, !w) -> !x
  %dw = scull.contract %d, %x lhs_summed = [0], rhs_summed = [0] : (!y, !x) -> !w
  return %dx, %dw : !x, !w
}
