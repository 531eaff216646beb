// The rules of gathers and scatters.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @user(%i: tensor<3xi64>, %x: tensor<4x8xf32>) {
  // expected-error @below {{user must have only letters, digits, '_' and '.'}}
  %0 = scull.check_index %i, %x user = "{}"
      : (tensor<3xi64>, tensor<4x8xf32>) -> tensor<3xi64>
  return
}

// -----

func.func @checked_axis(%i: tensor<3xi64>, %x: tensor<4x8xf32>) {
  // expected-error @below {{axis 2 is out of range for rank 2}}
  %0 = scull.check_index %i, %x axis = 2
      : (tensor<3xi64>, tensor<4x8xf32>) -> tensor<3xi64>
  return
}

// -----

func.func @low_rank(%x: tensor<4x8xf32>, %i: tensor<i64>) {
  // expected-error @below {{index must have rank 1 or more, but has rank 0}}
  %0 = scull.gather_or_zero %x, %i axis = 0
      : (tensor<4x8xf32>, tensor<i64>) -> tensor<8xf32>
  return
}

// -----

func.func @other_size(%x: tensor<4x8xf32>, %i: tensor<2x3x7xi64>) {
  // expected-error @below {{dimension 2 of index (7) must be 1 or equal dimension 1 of x (8)}}
  %0 = scull.gather_or_zero %x, %i axis = 0
      : (tensor<4x8xf32>, tensor<2x3x7xi64>) -> tensor<2x3x8xf32>
  return
}

// -----

func.func @reduce(%x: tensor<4x8xf32>, %i: tensor<1x1xi64>, %v: tensor<f32>) {
  // expected-error @below {{reduce must be assign, add, amax or amin, but is 'mul'}}
  %0 = scull.put_along_axis %x, %i, %v reduce = "mul"
      : (tensor<4x8xf32>, tensor<1x1xi64>, tensor<f32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @sum_of_masks(%x: tensor<4xi1>, %i: tensor<2xi64>, %v: tensor<2xi1>) {
  // expected-error @below {{reduce must be assign for a mask, but is 'add'}}
  %0 = scull.scatter_or_drop %x, %i, %v axis = 0, reduce = "add"
      : (tensor<4xi1>, tensor<2xi64>, tensor<2xi1>) -> tensor<4xi1>
  return
}

// -----

func.func @updates(%x: tensor<4x8xf32>, %i: tensor<2xi64>, %v: tensor<3x8xf32>) {
  // expected-error @below {{updates ([3, 8]) and what is indexed ([2, 8]) must have the same shape}}
  %0 = scull.scatter %x, %i, %v
      : (tensor<4x8xf32>, tensor<2xi64>, tensor<3x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @list(%x: tensor<4x8xf32>, %i: tensor<2x2xi64>) {
  // expected-error @below {{index must have rank 0 or 1, but has rank 2}}
  %0 = scull.gather %x, %i
      : (tensor<4x8xf32>, tensor<2x2xi64>) -> tensor<2x2x8xf32>
  return
}

// -----

func.func @weight(%i: tensor<3xi64>, %x: tensor<8xf32>) {
  // expected-error @below {{weight must have rank 2, but has rank 1}}
  %0 = scull.embedding %i, %x
      : (tensor<3xi64>, tensor<8xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @padding(%i: tensor<3xi64>, %x: tensor<4x8xf32>) {
  // expected-error @below {{padding_idx must be -1 or a row of weight ([4, 8]), but is 4}}
  %0 = scull.embedding %i, %x padding_idx = 4
      : (tensor<3xi64>, tensor<4x8xf32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @dout(%i: tensor<3xi64>, %x: tensor<4x8xf32>, %d: tensor<3x8xf64>) {
  // expected-error @below {{dout ('f64') and what is indexed ('f32') must have the same element type}}
  %0 = scull.embedding_grad %i, %x, %d
      : (tensor<3xi64>, tensor<4x8xf32>, tensor<3x8xf64>) -> tensor<4x8xf32>
  return
}

// -----

func.func @same_rank(%x: tensor<4x8xf32>, %i: tensor<3xi64>) {
  // expected-error @below {{index must have the rank of x (2), but has rank 1}}
  %0 = scull.take_along_axis %x, %i
      : (tensor<4x8xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @broadcast(%x: tensor<4x8xf32>, %i: tensor<3x2xi64>) {
  // expected-error @below {{dimension 0 of x (4) and dimension 0 of index (3) must be equal or 1}}
  %0 = scull.take_along_axis %x, %i axis = 1
      : (tensor<4x8xf32>, tensor<3x2xi64>) -> tensor<3x2xf32>
  return
}

// -----

func.func @values(%x: tensor<4x8xf32>, %i: tensor<2x1xi64>, %v: tensor<3xf32>) {
  // expected-error @below {{dimension 0 of values (3) must be 1 or equal dimension 1 of what is indexed (8)}}
  %0 = scull.put_along_axis %x, %i, %v
      : (tensor<4x8xf32>, tensor<2x1xi64>, tensor<3xf32>) -> tensor<4x8xf32>
  return
}
