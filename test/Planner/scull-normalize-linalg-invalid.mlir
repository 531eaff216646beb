// RUN: scull-opt %s --scull-normalize-linalg --split-input-file --verify-diagnostics

func.func @unknown_op(%x: tensor<f32>) {
  // expected-error @below {{Scull cannot compile 'tensor.extract'}}
  %0 = tensor.extract %x[] : tensor<f32>
  return
}

// -----

func.func @element_type() {
  // expected-error @below {{Scull cannot compile 'tensor.empty': its result has element type 'i4'}}
  %0 = tensor.empty() : tensor<4xi4>
  return
}

// -----

func.func @unknown_dimension(%x: tensor<?x?xf32>, %dim: index) {
  // expected-error @below {{needs a constant dimension that is in range}}
  %0 = tensor.dim %x, %dim : tensor<?x?xf32>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @below {{must hold a number or a dense<...> tensor}}
  %0 = arith.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @buffers(%x: memref<4xf32>, %out: memref<4xf32>) {
  // expected-error @below {{must work on tensors}}
  linalg.exp ins(%x : memref<4xf32>) outs(%out : memref<4xf32>)
  return
}

// -----

func.func @gather(%x: tensor<4xf32>, %table: tensor<f32>) {
  %0 = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%in: f32, %out: f32) {
    // expected-error @below {{Scull cannot compile 'tensor.extract' inside a linalg op}}
    %entry = tensor.extract %table[] : tensor<f32>
    linalg.yield %entry : f32
  }
  return
}

// -----

func.func @modulo(%x: tensor<2xf32>, %out: tensor<4xf32>) {
  // expected-error @below {{has an index that is not linear, which Scull cannot compile}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 2)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]}
      ins(%x : tensor<2xf32>) outs(%out : tensor<4xf32>) {
  ^bb0(%in: f32, %old: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @writes_a_diagonal(%x: tensor<4xf32>, %out: tensor<4x4xf32>) {
  // expected-error @below {{must index each dimension of a result with a loop of its own}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>],
                       iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%out : tensor<4x4xf32>) {
  ^bb0(%in: f32, %old: f32):
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  return
}

// -----

func.func @not_associative(%x: tensor<4xf32>, %start: tensor<f32>) {
  // expected-error @below {{must reduce with one add, multiply, minimum, maximum, arith.andi or arith.ori}}
  %0 = linalg.reduce { arith.divf } ins(%x : tensor<4xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return
}

// -----

func.func @scan(%x: tensor<4xf32>, %start: tensor<f32>) {
  // expected-error @below {{reads an output while it reduces, which Scull cannot compile}}
  %0:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>],
                         iterator_types = ["reduction"]}
      ins(%x : tensor<4xf32>) outs(%start, %start : tensor<f32>, tensor<f32>) {
  ^bb0(%in: f32, %first: f32, %second: f32):
    %sum_of_sums = arith.addf %first, %second : f32
    %sum = arith.addf %second, %in : f32
    linalg.yield %sum_of_sums, %sum : f32, f32
  } -> (tensor<f32>, tensor<f32>)
  return
}
