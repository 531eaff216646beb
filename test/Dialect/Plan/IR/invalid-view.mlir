// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @offsets(%x: tensor<8xf32>) {
  // expected-error @below {{expected 1 offset values, got 2}}
  %0 = plan.view %x offset [0, 0] sizes [4] strides [1] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @sizes(%x: tensor<8xf32>) {
  // expected-error @below {{expected 1 size values, got 2}}
  %0 = plan.view %x offset [0] sizes [2, 2] strides [1] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @strides(%x: tensor<8xf32>) {
  // expected-error @below {{expected 1 stride values, got 0}}
  %0 = plan.view %x offset [0] sizes [4] strides [] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @result_type(%x: tensor<8xf32>) {
  // expected-error @below {{result must have the given sizes and the source's element type}}
  %0 = plan.view %x offset [0] sizes [4] strides [1] : tensor<8xf32> to tensor<5xf32>
  return
}

// -----

func.func @view_of_a_view(%x: tensor<8xf32>) {
  %0 = plan.view %x offset [0] sizes [4] strides [2] : tensor<8xf32> to tensor<4xf32>
  // expected-error @below {{source must not be a view itself}}
  %1 = plan.view %0 offset [0] sizes [2] strides [1] : tensor<4xf32> to tensor<2xf32>
  return
}

// -----

func.func @past_the_end(%x: tensor<8xf32>) {
  // expected-error @below {{reaches elements 2 to 8 of a source that has 8}}
  %0 = plan.view %x offset [2] sizes [4] strides [2] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @before_the_start(%x: tensor<8xf32>) {
  // expected-error @below {{reaches elements -1 to 2 of a source that has 8}}
  %0 = plan.view %x offset [2] sizes [4] strides [-1] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @reshape_of_a_part(%x: tensor<8xf32>) {
  // expected-error @below {{is marked reshape, but is not all of its source in order}}
  %0 = plan.view reshape %x offset [0] sizes [4] strides [1] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @reshape_from_an_offset(%x: tensor<8xf32>) {
  // expected-error @below {{is marked reshape, but is not all of its source in order}}
  %0 = plan.view reshape %x offset [1] sizes [8] strides [1] : tensor<8xf32> to tensor<8xf32>
  return
}

// -----

func.func @reshape_out_of_order(%x: tensor<8xf32>) {
  // expected-error @below {{is marked reshape, but is not all of its source in order}}
  %0 = plan.view reshape %x offset [0] sizes [2, 4] strides [1, 2] : tensor<8xf32> to tensor<2x4xf32>
  return
}
