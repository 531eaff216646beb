// RUN: scull-opt %s --scull-bufferize --split-input-file --verify-diagnostics

func.func @returns_an_argument(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{operand 0 must be a sweep's result that is returned once: run scull-plan-kernels first}}
  return %x : tensor<4xf32>
}

// -----

func.func @not_planned(%x: tensor<4xf32>) {
  // expected-error @below {{'scull.neg' op is not part of a plan: run scull-plan-kernels first}}
  %0 = scull.neg %x : tensor<4xf32>
  return
}

// -----

func.func @overwrites_an_argument(%x: tensor<4xf32>) {
  // expected-error @below {{must write each output to a tensor.empty}}
  %0 = plan.sweep [4] slice [1] ins() outs(%part = %x[0] : tensor<4xf32>) {
    plan.yield %part : tensor<?xf32>
  }
  return
}

// -----

func.func @overwrites_a_live_slice(%x: tensor<f32>) {
  plan.sweep [] slice [] ins(%part = %x[] : tensor<f32>) outs() {
    // expected-error @below {{writes to a tensor that is needed elsewhere}}
    %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
        ins(%part : tensor<f32>) outs(%part : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<f32>
    plan.yield
  }
  return
}

// -----

func.func @once_of_a_changing_argument(%x: tensor<4xf32>) {
  // expected-error @below {{cannot run once: it needs fixed inputs}}
  plan.sweep [4] slice [1] ins(%part = %x[0] : tensor<4xf32>) outs() attributes {plan.once} {
    plan.yield
  }
  return
}

// -----

func.func @scan_of_a_view(%x: tensor<8xf32>) -> tensor<4xf32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %empty = tensor.empty() : tensor<4xf32>
  %even = plan.view %x offset [0] sizes [4] strides [2] : tensor<8xf32> to tensor<4xf32>
  // expected-error @below {{must not read a view}}
  %sums = plan.scan[%c1, %c4, %c1] ins(%even : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  return %sums : tensor<4xf32>
}

// -----

func.func @scan_onto_an_argument(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  // expected-error @below {{must write its result to a tensor.empty}}
  %sums = plan.scan[%c1, %c4, %c1] ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %sums : tensor<4xf32>
}

// -----

func.func @unplanned_loop() {
  %n = arith.constant 3 : index
  // expected-error @below {{is not part of a plan: run scull-plan-flow first}}
  scull.loop %n {
    scull.next
  }
  return
}

// -----

func.func @strided_result(%x: tensor<4xf32>) -> tensor<2xf32> attributes {plan.planned} {
  %0 = plan.view %x offset [0] sizes [2] strides [2] : tensor<4xf32> to tensor<2xf32>
  // expected-error @below {{must not give a view}}
  return %0 : tensor<2xf32>
}
