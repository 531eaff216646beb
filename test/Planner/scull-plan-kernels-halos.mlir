// RUN: scull-run %s --compile-to=plan | FileCheck %s
// RUN: scull-run %s --explain | FileCheck %s --check-prefix=ONE
// RUN: scull-run %s --explain --target=xpu-sim | FileCheck %s --check-prefix=AGAIN
// RUN: scull-run %s --random --check | FileCheck %s --check-prefix=RIGHT

// The first step runs on two more elements than the slice has, and the second takes three
// windows of those.
// CHECK:      plan.sweep [9996] slice [512]
// CHECK:      %[[SIZE:.*]] = plan.slice_size 0
// CHECK:      arith.addi %[[SIZE]], %c2
// CHECK:      %[[FIRST:.*]] = linalg.generic
// CHECK-COUNT-3: tensor.extract_slice %[[FIRST]]
// CHECK:      linalg.generic
// CHECK-NOT:  plan.sweep

// ONE: kernel 0: 2 phases over [9996]
// ONE: (1.00x)
// A target without a cache computes the neighbours again.
// AGAIN: kernel 0: 1 phase over [9996]
// RIGHT: check: passed

!all = tensor<10000xf32>
!most = tensor<9998xf32>
!fewer = tensor<9996xf32>

func.func @main(%x: !all, %y: !all) -> !fewer {
  %both = scull.mul %x, %y : !all
  %left = scull.slice %both[:-2] : (!all) -> !most
  %middle = scull.slice %both[1:-1] : (!all) -> !most
  %right = scull.slice %both[2:] : (!all) -> !most
  %sides = scull.add %left, %right : !most
  %step = scull.sub %sides, %middle : !most
  %0 = scull.slice %step[:-2] : (!most) -> !fewer
  %1 = scull.slice %step[1:-1] : (!most) -> !fewer
  %2 = scull.slice %step[2:] : (!most) -> !fewer
  %3 = scull.add %0, %2 : !fewer
  %4 = scull.sub %3, %1 : !fewer
  return %4 : !fewer
}
