// The rules on types and attributes that all ops share.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @unranked(%x: tensor<*xf32>) {
  // expected-error @below {{operand #0 must be ranked tensor of}}
  %0 = scull.neg %x : tensor<*xf32>
  return
}

// -----

func.func @encoded(%x: tensor<4xf32, "packed">) {
  // expected-error @below {{operand #0 must be ranked tensor of}}
  %0 = scull.neg %x : tensor<4xf32, "packed">
  return
}

// -----

func.func @integer_division(%x: tensor<4xi32>) {
  // expected-error @below {{operand #0 must be ranked tensor of}}
  %0 = scull.div %x, %x : tensor<4xi32>
  return
}

// -----

func.func @no_promotion(%x: tensor<4xf32>, %y: tensor<4xf16>) {
  // expected-error @below {{'scull.add' op x ('f32') and y ('f16') must have the same element type}}
  %0 = scull.add %x, %y : (tensor<4xf32>, tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @result_shape(%x: tensor<4xf32>) {
  // expected-error @below {{result 0 has type 'tensor<5xf32>', but the operands give 'tensor<4xf32>'}}
  %0 = scull.neg %x : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @result_element(%x: tensor<4xf32>) {
  // expected-error @below {{result 0 has type 'tensor<4xf64>', but the operands give 'tensor<4xf32>'}}
  %0 = scull.neg %x : (tensor<4xf32>) -> tensor<4xf64>
  return
}

// -----

func.func @cast_shape(%x: tensor<4xf32>) {
  // expected-error @below {{requires the same shape for all operands and results}}
  %0 = scull.cast %x : (tensor<4xf32>) -> tensor<5xf16>
  return
}

// -----

func.func @misspelt_attribute(%x: tensor<4xf32>) {
  // expected-error @below {{has no attribute named "axes"}}
  %0 = scull.add %x, %x {axes = 0} : tensor<4xf32>
  return
}

// -----

func.func @rank_limit(%x: tensor<f32>) {
  // expected-error @below {{result 0 has rank 33, above the limit of 32}}
  %0 = scull.reshape %x : tensor<f32> to tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @size_limit(%x: tensor<f32>) {
  // expected-error @below {{result 0 is too large}}
  %0 = scull.broadcast_to %x : tensor<f32> to tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @type_count(%x: tensor<4xf32>) {
  // expected-error @below {{expected the types of 2 operands and 1 result}}
  %0 = scull.add %x, %x : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @not_a_number() {
  // expected-error @below {{expected floating point literal}}
  %0 = scull.scalar big : tensor<f32>
  return
}
