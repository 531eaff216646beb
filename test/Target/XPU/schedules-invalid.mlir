// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-xpu-pipeline=compile-to=tiles

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{an XPU's core takes one vector of 16 lanes at a time}}
  %y = scull.softmax %x {scull.schedule = {registers = [1, 2]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x128xf32>) -> tensor<64x128xf32> {
  // expected-error @below {{the vendor's library runs this sweep's contraction}}
  %y = scull.matmul %x, %w {scull.schedule = {tile = [8, 0, 8]}}
      : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}

// -----

func.func @main(%x: tensor<70x?xf32>) -> tensor<70x?xf32> {
  // expected-error @below {{a cluster would hold all of dimension 1, whose size is not known}}
  %y = scull.softmax %x {scull.schedule = {tile = [2, 64]}} : tensor<70x?xf32>
  return %y : tensor<70x?xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{on an XPU a slice is as long as the tile}}
  %y = scull.softmax %x {scull.schedule = {tile = [4, 64], slice = [2, 0]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a slice would have more tiles than the 64 cores}}
  %y = scull.softmax %x {scull.schedule = {tile = [1, 3]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{bytes of a core's local memory, which has 6656 for tiles}}
  %y = scull.softmax %x {scull.schedule = {tile = [16, 0]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  // expected-error @below {{a core has only 6656 bytes of local memory}}
  %y = scull.exp %x {scull.schedule = {tile = [1000000, 1000000]}} : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

func.func @main(%x: tensor<700x30xf32>) -> tensor<30xf32> {
  // expected-error @below {{a sum would take 65 rows of a tile one after another, and stays accurate for 64}}
  %y = scull.reduce_sum %x axes = [0] {scull.schedule = {tile = [65, 1]}}
      : (tensor<700x30xf32>) -> tensor<30xf32>
  return %y : tensor<30xf32>
}
