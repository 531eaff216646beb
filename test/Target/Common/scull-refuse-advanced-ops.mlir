// RUN: scull-opt %s --scull-decompose --scull-refuse-advanced-ops=target=tiny \
// RUN:   --split-input-file --verify-diagnostics

func.func @basic(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = scull.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @sums(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'scull.cumsum' op needs the primitive 'scull.prefix_sum', which the target tiny does not have}}
  %y = scull.cumsum %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
