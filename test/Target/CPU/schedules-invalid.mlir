// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-cpu-pipeline="isa=avx2 compile-to=tiles"

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{tile = [3, 100]: it cuts dimension 1 of [70, 300]}}
  %y = scull.softmax %x {scull.schedule = {tile = [3, 100]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a CPU takes 2 numbers, its rows and its vectors}}
  %y = scull.softmax %x {scull.schedule = {registers = [2]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{it needs 20 vector registers, and this CPU has 16}}
  %y = scull.softmax %x {scull.schedule = {registers = [5, 4]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x128xf32>) -> tensor<64x128xf32> {
  // expected-error @below {{it needs 21 vector registers, and this CPU has 16}}
  %y = scull.matmul %x, %w {scull.schedule = {registers = [4, 4]}}
      : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{without a contraction, the vectors must be a power of two}}
  %y = scull.softmax %x {scull.schedule = {registers = [1, 3]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{a vector of this CPU holds 8 of these elements}}
  %y = scull.softmax %x {scull.schedule = {lanes = 16}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x128xf32>) -> tensor<64x128xf32> {
  // expected-error @below {{a contraction always fills its vectors}}
  %y = scull.matmul %x, %w {scull.schedule = {lanes = 4}}
      : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{it needs 3 rows, and a slice has 2}}
  %y = scull.softmax %x {scull.schedule = {slice = [2, 0], registers = [3, 1]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<64x32xf32>, %w: tensor<32x128xf32>) -> tensor<64x128xf32> {
  // expected-error @below {{it needs 9 columns, and a slice has 8}}
  %y = scull.matmul %x, %w {scull.schedule = {tile = [0, 0, 8], registers = [2, 2]}}
      : (tensor<64x32xf32>, tensor<32x128xf32>) -> tensor<64x128xf32>
  return %y : tensor<64x128xf32>
}

// -----

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{the sweep has no loop}}
  %y = scull.exp %x {scull.schedule = {lanes = 2}} : tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @main(%x: tensor<8x64xf32>) -> tensor<8x128xf32> {
  // expected-error @below {{takes 1 vector at a time}}
  %y = scull.concat %x, %x axis = 1 {scull.schedule = {registers = [1, 2]}}
      : (tensor<8x64xf32>, tensor<8x64xf32>) -> tensor<8x128xf32>
  return %y : tensor<8x128xf32>
}
