// The rules for placing one operand in another.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @sizes(%x: tensor<2x3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{'scull.add' op dimension 1 of x (3) and dimension 0 of y (4) must be equal or 1, with y placed at axis 1}}
  %0 = scull.add %x, %y axis = 1 : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @x_is_placed(%x: tensor<4xf32>, %y: tensor<4x8xf32>) {
  // expected-error @below {{dimension 1 of y (8) and dimension 0 of x (4) must be equal or 1, with x placed at axis -1}}
  %0 = scull.mul %x, %y : (tensor<4xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @equal_ranks(%x: tensor<4x8xf32>, %y: tensor<4x1xf32>) {
  // expected-error @below {{axis must be -1 or 0 where y and x differ in shape but not in rank, but is 1}}
  %0 = scull.add %x, %y axis = 1 : (tensor<4x8xf32>, tensor<4x1xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @axis_too_high(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{axis 2 is out of range for placing y of rank 1 in x of rank 2}}
  %0 = scull.add %x, %y axis = 2 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @axis_too_low(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{axis -3 is out of range for placing y of rank 1 in x of rank 2}}
  %0 = scull.add %x, %y axis = -3 : (tensor<4x8xf32>, tensor<4xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @overhang(%x: tensor<2x3x4xf32>, %y: tensor<4x8xf32>) {
  // expected-error @below {{dimension 1 of y (8) must be 1 to hang over the end of x, with y placed at axis 2}}
  %0 = scull.add %x, %y axis = 2 : (tensor<2x3x4xf32>, tensor<4x8xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @compare(%x: tensor<4xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{dimension 0 of x (4) and dimension 0 of y (3) must be equal or 1}}
  %0 = scull.compare lt %x, %y : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xi1>
  return
}

// -----

func.func @select_mask(%mask: tensor<3xi1>, %x: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of x and y (4) and dimension 0 of mask (3) must be equal or 1}}
  %0 = scull.select %mask, %x, %x : (tensor<3xi1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @broadcast_rank(%x: tensor<4x8xf32>) {
  // expected-error @below {{the rank of x (2) must not exceed that of the result (1)}}
  %0 = scull.broadcast_to %x : tensor<4x8xf32> to tensor<8xf32>
  return
}

// -----

func.func @broadcast_size(%x: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of x (4) must be 1 or equal dimension 1 of the result (8)}}
  %0 = scull.broadcast_to %x : tensor<4xf32> to tensor<4x8xf32>
  return
}

// -----

func.func @sum_to_size(%x: tensor<4x8xf32>) {
  // expected-error @below {{dimension 0 of the result (4) must be 1 or equal dimension 1 of x (8)}}
  %0 = scull.sum_to %x : tensor<4x8xf32> to tensor<4xf32>
  return
}

// -----

func.func @add_grad(%x: tensor<4xf32>, %dout: tensor<5xf32>) {
  // expected-error @below {{dout ([5]) and x + y ([4]) must have the same shape}}
  %0:2 = scull.add_grad %x, %x, %dout : (tensor<4xf32>, tensor<4xf32>, tensor<5xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

func.func @add_double_grad(%dout: tensor<4x8xf32>, %ddy: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of ddy (4) must be 1 or equal dimension 1 of dout (8)}}
  %0 = scull.add_double_grad %dout ddy(%ddy : tensor<4xf32>) : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @other_formula(%x: tensor<4xf32>, %y: tensor<1xf32>) {
  // expected-error@+1 {{x ([4]) and formula ([1]) must have the same shape}}
  %0 = scull.straight_through %x, %y : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @clip_shape(%x: tensor<4x8xf32>, %v: tensor<7xf32>) {
  // expected-error @below {{dimension 1 of x (8) and dimension 0 of max (7) must be equal or 1}}
  %0 = scull.clip %x max(%v : tensor<7xf32>) : tensor<4x8xf32>
  return
}

// -----

func.func @clip_type(%x: tensor<4xf32>, %low: tensor<f64>) {
  // expected-error @below {{x ('f32') and min ('f64') must have the same element type}}
  %0 = scull.clip %x min(%low : tensor<f64>) : tensor<4xf32>
  return
}
