// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @unknown_combiner(%out: memref<f32>) {
  // expected-error @below {{unknown combiner median}}
  plan.sweep [4] slice [1] ins() outs(%part = %out[] median : memref<f32>) {
    plan.yield
  }
  return
}

// -----

func.func @dimension_outside_the_domain(%x: memref<4xf32>) {
  // expected-error @below {{expected a tensor or a strided memref, along distinct dimensions of the domain}}
  plan.sweep [4] slice [1] ins(%part = %x[1] : memref<4xf32>) outs() {
    plan.yield
  }
  return
}

// -----

func.func @too_few_dimensions(%x: memref<4x4xf32>) {
  // expected-error @below {{operand 0 needs a distinct dimension of the domain for each of its own}}
  plan.sweep [4] slice [1] ins(%part = %x[0] : memref<4x4xf32>) outs() {
    plan.yield
  }
  return
}

// -----

func.func @size(%x: memref<5xf32>) {
  // expected-error @below {{operand 0 has size 5 along dimension 0, where the domain has 4}}
  plan.sweep [4] slice [1] ins(%part = %x[0] : memref<5xf32>) outs() {
    plan.yield
  }
  return
}

// -----

func.func @race(%out: memref<4xf32>) {
  // expected-error @below {{operand 0 is written by every slice along dimension 1, so it needs a combiner}}
  plan.sweep [4, 8] slice [1, 1] ins() outs(%part = %out[0] : memref<4xf32>) {
    plan.yield
  }
  return
}

// -----

func.func @slice_rank() {
  // expected-error @below {{expected 1 domain values, got 2}}
  plan.sweep [4, 8] slice [1] ins() outs() {
    plan.yield
  }
  return
}

// -----

func.func @negative_extent() {
  // expected-error @below {{slice extents must be positive}}
  plan.sweep [4] slice [-1] ins() outs() {
    plan.yield
  }
  return
}

// -----

func.func @argument_type(%x: tensor<4xf32>) {
  // expected-error @below {{body argument 0 must have type 'tensor<?xf32>'}}
  "plan.sweep"(%x) <{static_domain = array<i64: 4>, slice = array<i64: 1>,
                     operand_dims = [array<i64: 0>], combiners = array<i64>,
                     operandSegmentSizes = array<i32: 0, 1, 0, 0>}> ({
  ^bb0(%part: tensor<4xf32>):
    plan.yield
  }) : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @missing_argument(%x: tensor<4xf32>) {
  // expected-error @below {{needs a list of dimensions and a body argument for each operand, and a combiner for each output}}
  "plan.sweep"(%x) <{static_domain = array<i64: 4>, slice = array<i64: 1>,
                     operand_dims = [array<i64: 0>], combiners = array<i64>,
                     operandSegmentSizes = array<i32: 0, 1, 0, 0>}> ({
    plan.yield
  }) : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @yields_the_whole(%out: tensor<4xf32>) {
  %0 = plan.sweep [4] slice [1] ins() outs(%part = %out[0] : tensor<4xf32>) {
    // expected-error @below {{must give one slice of each of the sweep's results}}
    plan.yield %out : tensor<4xf32>
  }
  return
}

// -----

func.func @size_outside_the_domain() {
  plan.sweep [4] slice [1] ins() outs() {
    // expected-error @below {{dimension 1 is not in the domain}}
    %0 = plan.slice_size 1
    plan.yield
  }
  return
}

// -----

func.func @offset_outside_the_domain() {
  plan.sweep [4] slice [1] ins() outs() {
    // expected-error @below {{dimension 2 is not in the domain}}
    %0 = plan.slice_offset 2
    plan.yield
  }
  return
}

// -----

func.func @no_sweep() {
  // expected-error @below {{expects parent op 'plan.sweep'}}
  %0 = plan.slice_size 0
  return
}

// -----

func.func @integer_combiner(%out: memref<f32>) {
  // expected-error @below {{operand 0 needs a combiner for 'f32'}}
  plan.sweep [4] slice [1] ins() outs(%part = %out[] addi : memref<f32>) {
    plan.yield
  }
  return
}

// -----

func.func @float_combiner(%out: memref<i32>) {
  // expected-error @below {{operand 0 needs a combiner for 'i32'}}
  plan.sweep [4] slice [1] ins() outs(%part = %out[] maximumf : memref<i32>) {
    plan.yield
  }
  return
}

// -----

func.func @negative_domain(%out: memref<f32>) {
  // expected-error @below {{domain sizes must not be negative}}
  plan.sweep [-4] slice [1] ins() outs(%part = %out[] addf : memref<f32>) {
    plan.yield
  }
  return
}

// -----

// expected-note @below {{prior use here}}
func.func @condition_type(%out: memref<f32>, %n: index) {
  // expected-error @below {{expects different type than prior uses: 'i1' vs 'index'}}
  plan.sweep [4] slice [1] when %n ins() outs(%part = %out[] addf : memref<f32>) {
    plan.yield
  }
  return
}

// -----

func.func @read_type(%x: tensor<8xf32>, %i: index, %mask: i1) {
  // expected-error @below {{result is an element of source}}
  %0 = "plan.read"(%x, %i, %mask) : (tensor<8xf32>, index, i1) -> f64
  return
}
