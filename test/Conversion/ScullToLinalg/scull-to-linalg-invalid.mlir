// RUN: scull-opt %s --scull-to-linalg --verify-diagnostics

func.func @not_decomposed(%x: tensor<4xf32>) {
  // expected-error @below {{'scull.l1_norm' op is not a primitive: run scull-decompose first}}
  %0 = scull.l1_norm %x : (tensor<4xf32>) -> tensor<f32>
  return
}
