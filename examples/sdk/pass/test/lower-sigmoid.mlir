// RUN: scull-opt %plugins %s --lower-sigmoid | FileCheck %s

// The plugin puts the pass into the pipeline, and the numbers stay right.
// RUN: scull-run %plugins %s --compile-to=primitives | FileCheck %s
// RUN: scull-run %plugins %s --input=64x100xf32=random --check
// RUN: scull-run %plugins %s --input=1x3xf32=-90,0,90 --check

// The other formula cancels where x is very negative.
// RUN: not scull-run %plugins %s --input=1x2xf32=-20,1 --bisect \
// RUN:   --add-passes='input:lower-sigmoid{use-tanh}' 2>&1 | FileCheck %s --check-prefix=TANH
// TANH: lower-sigmoid {{.*}} is the first to give wrong results

// CHECK-LABEL: @main(
// CHECK-SAME: %[[X:[a-z0-9]+]]:
// CHECK: %[[Y:.+]] = linalg.map ins(%[[X]] :
// CHECK: math.exp
// CHECK: arith.divf
// CHECK: return %[[Y]]
func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = scull.sigmoid %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
