// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-gpu-pipeline="arch=sm_90 compile-to=threads"

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{the target cuda takes only slice, tile, registers and fuse}}
  %y = scull.softmax %x {scull.schedule = {lanes = 4}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{tile = [3, 100]: it cuts dimension 1 of [70, 300]}}
  %y = scull.softmax %x {scull.schedule = {tile = [3, 100]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a GPU takes a thread's elements along each dimension of [70, 300]}}
  %y = scull.softmax %x {scull.schedule = {registers = [2]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x128xf32>) -> tensor<64x128xf32> {
  // expected-error @below {{a contraction sums over dimension 0, so write 1 for it}}
  %y = scull.matmul %x, %w {scull.schedule = {registers = [2, 4, 4]}}
      : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}

// -----

func.func @main(%x: tensor<70x?xf32>) -> tensor<70x?xf32> {
  // expected-error @below {{a block would hold all of dimension 1, whose size is not known}}
  %y = scull.softmax %x {scull.schedule = {tile = [2, 0]}} : tensor<70x?xf32>
  return %y : tensor<70x?xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{on a GPU a slice is a block's tile, which is [4, 0]}}
  %y = scull.softmax %x {scull.schedule = {tile = [4, 0], slice = [2, 0]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{along dimension 0 the tile has 6 elements, which is not 2 times a power of two of threads}}
  %y = scull.softmax %x {scull.schedule = {tile = [6, 0], registers = [2, 4]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a block would have 4096 threads, and may have 512}}
  %y = scull.softmax %x {scull.schedule = {tile = [8, 0], registers = [1, 1]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a thread would hold}}
  %y = scull.softmax %x {scull.schedule = {tile = [63, 0]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x8192xf32>) -> tensor<64x8192xf32> {
  // expected-error @below {{of shared memory, and a block has 20.0 KiB for them}}
  %y = scull.matmul %x, %w {scull.schedule = {tile = [0, 1, 8192]}}
      : (tensor<64x32xf32>, tensor<32x8192xf32>) -> tensor<64x8192xf32>
  return %y : tensor<64x8192xf32>
}
