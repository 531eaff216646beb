// The rules of bit ops, division and products.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @float_bits(%x: tensor<4xf32>) {
  // expected-error @below {{operand #0 must be ranked tensor of integers or i1}}
  %0 = scull.xor %x, %x : tensor<4xf32>
  return
}

// -----

func.func @signs(%x: tensor<4xi8>, %y: tensor<4xui8>) {
  // expected-error @below {{x ('i8') and y ('ui8') must have the same element type}}
  %0 = scull.floor_divide %x, %y : (tensor<4xi8>, tensor<4xui8>) -> tensor<4xi8>
  return
}

// -----

func.func @axes(%x: tensor<4xf32>) {
  // expected-error @below {{axes holds axis 1, which is out of range for rank 1}}
  %0 = scull.prod_of_others %x axes = [1] : tensor<4xf32>
  return
}
