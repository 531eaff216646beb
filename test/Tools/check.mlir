// RUN: scull-run %programs --random --check | FileCheck %s --check-prefix=AGREES
// AGREES: check: passed, 4 elements compared with the reference{{$}}

// A faulty pass makes each product a square.
// RUN: not scull-run %faulty %s --entry=product --input=2x2xf32=1,2,3,4 --input=2x2xf32=1,2,3,5 \
// RUN:   --add-passes=linalg:faulty{fault=square} --check 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DIFFERS --implicit-check-not='result 0:'
// DIFFERS:      error: check failed: result 0 differs in 1 of 4 elements;
// DIFFERS-SAME: element [1, 1] is 25, but the reference has 20 +-
func.func @product(%x: tensor<2x2xf32>, %y: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = scull.mul %x, %y : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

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
// RUN: scull-run %t.mlir --random --check | grep "compared with plain loops"
// RUN: scull-run %programs --compile-to=llvm > %t.mlir
// RUN: %fails "which is at the llvm stage" scull-run %t.mlir --random --target=reference
