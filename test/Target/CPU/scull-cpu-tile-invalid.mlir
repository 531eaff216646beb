// RUN: scull-opt %s --scull-cpu-tile=isa=avx2 --verify-diagnostics

func.func @tensors(%out: tensor<4xf32>) {
  // expected-error @below {{must work on buffers: run scull-bufferize first}}
  %0 = plan.sweep [4] slice [1] ins() outs(%part = %out[0] : tensor<4xf32>) {
    plan.yield %part : tensor<?xf32>
  }
  return
}
