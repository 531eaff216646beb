// The rules of plan.gather and of the line ops.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @gather(%x: tensor<8xf32>, %i: tensor<8xi64>) {
  // expected-error @below {{needs an axis of x}}
  %0 = plan.gather %x[%i] axis 1 outs(%x) : tensor<8xf32>, tensor<8xi64> -> tensor<8xf32>
  return
}

// -----

func.func @index(%x: tensor<8xf32>) {
  // expected-error @below {{index must have elements of i32 or i64}}
  %0 = plan.gather %x[%x] axis 0 outs(%x) : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @count(%x: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  // expected-error @below {{x must have 64 elements, but has 8}}
  plan.scan[%c1, %c8, %c8] ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  return
}

// -----

func.func @negative(%x: memref<8xf32>) {
  %n = arith.constant -2 : index
  // expected-error @below {{has sizes that no tensor can have}}
  plan.scan[%n, %n, %n] ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  return
}

// -----

func.func @elements(%x: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  // expected-error @below {{output must have elements of 'i64'}}
  plan.sort[%c1, %c8, %c1] count %c8 ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  return
}

// -----

func.func @combiner(%x: memref<8xi64>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  // expected-error @below {{must assign, or add or take an extremum of 'i64'}}
  plan.scatter[%c1, %c8, %c1] addf count %c8
      ins(%x, %x, %x : memref<8xi64>, memref<8xi64>, memref<8xi64>) outs(%x : memref<8xi64>)
  return
}
