// A program of layer ops is differentiated and runs on each target.

// DEFINE: %{check} = scull-run %s --grad=0,1,2 --check \
// DEFINE:   --input={37x131,131,131}xf32=random --input=37xi64=5
// RUN: %{check} --target=cpu | FileCheck %s
// RUN: %{check} --target=cpu --size-generic | FileCheck %s
// RUN: %{check} --target=xpu-sim | FileCheck %s
// RUN: %if opencl %{ %{check} --target=opencl | FileCheck %s %}
// CHECK: check: passed

!batch = tensor<?x131xf32>
!row = tensor<131xf32>

func.func @main(%x: !batch, %scale: !row, %bias: !row, %labels: tensor<?xi64>) -> tensor<f32> {
  %weights = scull.softmax %x : !batch
  %normal, %mean, %variance = scull.layer_norm %weights scale(%scale : !row) bias(%bias : !row)
      : (!batch) -> (!batch, tensor<?xf32>, tensor<?xf32>)
  %active = scull.gelu %normal : !batch
  %loss = scull.cross_entropy %active, %labels : (!batch, tensor<?xi64>) -> tensor<f32>
  return %loss : tensor<f32>
}
