// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-cpu-pipeline=compile-to=plan

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{scull.schedule must be a dictionary}}
  %y = scull.exp %x {scull.schedule = [3]} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{a schedule has no key 'tiles': the keys are slice, tile, registers, lanes and fuse}}
  %y = scull.exp %x {scull.schedule = {tiles = [3]}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{the schedule's tile must be a list of numbers from 0 to 2^30}}
  %y = scull.exp %x {scull.schedule = {tile = [-1]}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{the schedule's slice must be a list of numbers from 0 to 2^30}}
  %y = scull.exp %x {scull.schedule = {slice = 3}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{the schedule's registers must be a list of numbers from 1 to 2^30}}
  %y = scull.exp %x {scull.schedule = {registers = [0, 1]}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{the schedule's lanes must be a power of two}}
  %y = scull.exp %x {scull.schedule = {lanes = 3}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{the schedule's fuse must be true or false}}
  %y = scull.exp %x {scull.schedule = {fuse = 0}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{no sweep would follow this op's schedule: it computes no tensor}}
  %y = arith.constant {scull.schedule = {tile = [3]}} 1 : index
  return %x : tensor<8x8xf32>
}

// -----

func.func private @same(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  return %x : tensor<8x8xf32>
}
func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{it only runs other ops}}
  %y = func.call @same(%x) {scull.schedule = {fuse = false}} : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{its result is unused}}
  %y = scull.exp %x {scull.schedule = {tile = [3]}} : tensor<8x8xf32>
  return %x : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<64xf32> {
  // expected-error @below {{only rearranges another}}
  %flat = scull.reshape %x {scull.schedule = {tile = [3]}} : tensor<8x8xf32> to tensor<64xf32>
  %y = scull.cumsum %flat axis = 0 : tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{a scatter, scan or sort is a kernel of its own}}
  %y = scull.cumsum %x axis = 1 {scull.schedule = {tile = [3, 0]}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main(%x: tensor<8x8xf32>) -> tensor<4x8xf32> {
  // expected-error @below {{its result is a view or a constant}}
  %half = tensor.extract_slice %x[0, 0] [4, 8] [1, 1] {scull.schedule = {tile = [3]}}
      : tensor<8x8xf32> to tensor<4x8xf32>
  %y = scull.exp %half : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}
