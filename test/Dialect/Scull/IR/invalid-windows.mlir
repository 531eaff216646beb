// The rules of the ops that slice and join.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @starts(%x: tensor<8xf32>) {
  // expected-error @below {{starts must have one entry for each of x's 1 dimension, but has 2}}
  %0 = scull.slice %x[:, :] : tensor<8xf32>
  return
}

// -----

func.func @stops(%x: tensor<8xf32>) {
  // expected-error @below {{stops must have one entry for each of x's 1 dimension, but has 2}}
  %0 = "scull.slice"(%x) <{starts = array<i64: 0>, stops = array<i64: 8, 8>, steps = array<i64: 1>}>
      : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @steps(%x: tensor<8xf32>) {
  // expected-error @below {{steps must have one entry for each of x's 1 dimension, but has 2}}
  %0 = "scull.slice"(%x) <{starts = array<i64: 0>, stops = array<i64: 8>, steps = array<i64: 1, 1>}>
      : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @zero_step(%x: tensor<8xf32>) {
  // expected-error @below {{a step must not be 0}}
  %0 = scull.slice %x[::0] : tensor<8xf32>
  return
}

// -----

func.func @index_for_a_range(%x: tensor<8xf32>) {
  // expected-error @below {{expected ':'}}
  %0 = scull.slice %x[1] : tensor<8xf32>
  return
}

// -----

func.func @slice_result(%x: tensor<8xf32>) {
  // expected-error @below {{result 0 has type 'tensor<8xf32>', but the operands give 'tensor<4xf32>'}}
  %0 = scull.slice %x[1::2] : tensor<8xf32>
  return
}

// -----

func.func @low(%x: tensor<8xf32>) {
  // expected-error @below {{low must have one entry for each of x's 1 dimension, but has 0}}
  %0 = scull.pad %x low = [], high = [0] : tensor<8xf32>
  return
}

// -----

func.func @high(%x: tensor<8xf32>) {
  // expected-error @below {{high must have one entry for each of x's 1 dimension, but has 2}}
  %0 = scull.pad %x low = [0], high = [0, 0] : tensor<8xf32>
  return
}

// -----

func.func @negative_padding(%x: tensor<8xf32>) {
  // expected-error @below {{padding must be from 0 to 2^50, but is -1}}
  %0 = scull.pad %x low = [-1], high = [1] : tensor<8xf32>
  return
}

// -----

func.func @huge_padding(%x: tensor<8xf32>) {
  // expected-error @below {{padding must be from 0 to 2^50, but is 9223372036854775807}}
  %0 = scull.pad %x low = [0], high = [9223372036854775807] : tensor<8xf32>
  return
}

// -----

func.func @pad_value(%x: tensor<8xf32>) {
  // expected-error @below {{value must be a number of type 'f32', but is 1 : i32}}
  %0 = scull.pad %x low = [0], high = [0] with(1 : i32) : tensor<8xf32>
  return
}

// -----

func.func @no_parts() {
  // expected-error @below {{needs at least one part}}
  %0 = scull.concat axis = 0 : () -> tensor<8xf32>
  return
}

// -----

func.func @concat_axis(%x: tensor<8xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %0 = scull.concat %x axis = 1 : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @part_types(%x: tensor<8xf32>, %y: tensor<8xi32>) {
  // expected-error @below {{must have the same element type}}
  %0 = scull.concat %x, %y axis = 0 : (tensor<8xf32>, tensor<8xi32>) -> tensor<16xf32>
  return
}

// -----

func.func @part_sizes(%x: tensor<4x8xf32>, %y: tensor<4x1xf32>) {
  // expected-error @below {{part 1 ([4, 1]) must match part 0 ([4, 8]) except along axis 0}}
  %0 = scull.concat %x, %y axis = 0 : (tensor<4x8xf32>, tensor<4x1xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @part_ranks(%x: tensor<4x8xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{part 1 ([8]) must match part 0 ([4, 8]) except along axis 0}}
  %0 = scull.concat %x, %y axis = 0 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<5x8xf32>
  return
}

// -----

func.func @window_type(%x: tensor<8xf32>, %i: index) {
  // expected-error @below {{must have the same element type}}
  %0 = scull.window %x at(%i) steps = [1] : tensor<8xf32> to tensor<3xf64>
  return
}

// -----

func.func @window_rank(%x: tensor<8xf32>, %i: index) {
  // expected-error @below {{the result and x must have the same rank}}
  %0 = scull.window %x at(%i) steps = [1] : tensor<8xf32> to tensor<3x1xf32>
  return
}

// -----

func.func @offsets(%x: tensor<8xf32>, %i: index) {
  // expected-error @below {{offsets must have one entry for each of x's 1 dimension, but has 2}}
  %0 = scull.window %x at(%i, %i) steps = [1] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @window_step(%x: tensor<8xf32>, %i: index) {
  // expected-error @below {{a step must not be 0}}
  %0 = scull.window %x at(%i) steps = [0] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @huge_step(%x: tensor<8xf32>, %i: index) {
  // expected-error @below {{step 9223372036854775807 is above the limit of 2^50}}
  %0 = scull.window %x at(%i) steps = [9223372036854775807] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @past_the_end(%x: tensor<8xf32>) {
  %i = arith.constant 4 : index
  // expected-error @below {{3 elements from index 4 in steps of 2 do not fit in dimension 0 of x (8)}}
  %0 = scull.window %x at(%i) steps = [2] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @before_the_start(%x: tensor<8xf32>) {
  %i = arith.constant 3 : index
  // expected-error @below {{3 elements from index 3 in steps of -2 do not fit in dimension 0 of x (8)}}
  %0 = scull.window %x at(%i) steps = [-2] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @negative_offset(%x: tensor<8xf32>) {
  %i = arith.constant -1 : index
  // expected-error @below {{3 elements from index -1 in steps of 1 do not fit in dimension 0 of x (8)}}
  %0 = scull.window %x at(%i) steps = [1] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @place_rank(%x: tensor<8xf32>, %i: index, %base: tensor<4x8xf32>) {
  // expected-error @below {{x and base must have the same rank}}
  %0 = scull.place %x in %base at(%i) steps = [1] : (tensor<8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}

// -----

func.func @place_past_the_end(%x: tensor<8xf32>) {
  %i = arith.constant 1 : index
  // expected-error @below {{8 elements from index 1 in steps of 1 do not fit in dimension 0 of base (8)}}
  %0 = scull.place %x in %x at(%i) steps = [1] : tensor<8xf32>
  return
}
