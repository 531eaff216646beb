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
