// One thread of each row stores two statistics, with a barrier between the two stores.
// With nothing after the barrier, PoCL would let the last thread's branch decide for all.

// REQUIRES: opencl
// RUN: scull-run %s --target=opencl --grad=0,1,2 --size-generic --check --input={3x7x2x5,7,7}xf32=random

!image = tensor<?x?x2x?xf32>
func.func @main(%x: !image, %scale: tensor<?xf32>, %bias: tensor<?xf32>) -> tensor<f32> {
  %y, %mean, %variance = scull.instance_norm %x scale(%scale : tensor<?xf32>) bias(%bias : tensor<?xf32>)
      : (!image) -> (!image, tensor<?x?xf32>, tensor<?x?xf32>)
  %rows = scull.contract %x, %y lhs_batch = [0], rhs_batch = [0], lhs_summed = [3, 2], rhs_summed = [3, 2]
      : (!image, !image) -> tensor<?x?x?xf32>
  %waves = scull.sin %rows : tensor<?x?x?xf32>
  %loss = scull.reduce_sum %waves axes = [0, 1, 2] : (tensor<?x?x?xf32>) -> tensor<f32>
  return %loss : tensor<f32>
}
