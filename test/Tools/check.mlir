// RUN: scull-run %programs --random --check | FileCheck %s --check-prefix=AGREES
// AGREES: check: passed, 4 elements compared with the reference{{$}}

// The second row's sum of squares overflows f32, which is past renorm's limit.
// RUN: not scull-run %programs --entry=renorm --input=2x2xf32=6,8,0,1e30 --check 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DIFFERS --implicit-check-not='result 0:'
// DIFFERS:      error: check failed: result 0 differs in 1 of 4 elements;
// DIFFERS-SAME: element [1, 1] is 0, but the reference has {{5|4.9999.*}} +-

// In f32 the first sum rounds to 1, and in f64 it does not. Neither is wrong.
// RUN: scull-run %s --input=2xf32=1 --input=2xf32=1e-9,1 --check \
// RUN:   | FileCheck %s --check-prefix=TIE
// TIE: [false, true]
// TIE: check: passed, 1 element compared with the reference and 1 undecided
func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xi1> {
  %sum = scull.add %x, %y : tensor<2xf32>
  %grew = scull.compare gt %sum, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return %grew : tensor<2xi1>
}

// RUN: scull-run %programs --compile-to=linalg > %t.mlir
// RUN: %fails "the reference interpreter cannot run 'tensor.empty'" scull-run %t.mlir --random --check
// RUN: scull-run %programs --compile-to=llvm > %t.mlir
// RUN: %fails "this program is already lowered" scull-run %t.mlir --random --target=reference
