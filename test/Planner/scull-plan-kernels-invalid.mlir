// RUN: scull-opt %s --scull-plan-kernels --split-input-file --verify-diagnostics

func.func @named_op(%x: tensor<4xf32>) {
  // expected-error @below {{'linalg.exp' op cannot be planned: run scull-normalize-linalg first}}
  %0 = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @returns_an_argument(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'func.return' op cannot be planned: run scull-normalize-linalg first}}
  return %x : tensor<4xf32>
}
