// An open size that a later op takes as 1 is stored, and read as a view.

// DEFINE: %{check} = scull-run %s --size-generic --check \
// DEFINE:   --input=70x1xf32=2 --input=70x0xf32=0 --input=1xf32=0
// RUN: %{check} --target=cpu | FileCheck %s
// RUN: %{check} --target=xpu-sim | FileCheck %s
// RUN: %if opencl %{ %{check} --target=opencl | FileCheck %s %}
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=plan" | FileCheck %s --check-prefix=PLAN

// CHECK:      result 1: f32
// CHECK-NEXT: 105
// CHECK:      check: passed

// PLAN: a size that is not known is read as a size of 1
func.func @main(%last: tensor<?x1xf32>, %rest: tensor<?x?xf32>, %label: tensor<1xf32>)
    -> (tensor<?x?xf32>, tensor<f32>) {
  %joined = scull.concat %rest, %last axis = 1 : (tensor<?x?xf32>, tensor<?x1xf32>) -> tensor<?x?xf32>
  %rows = scull.dim %joined axis = 0 : tensor<?x?xf32>
  %column = scull.broadcast_to %joined sizes(%rows) : tensor<?x?xf32> to tensor<?x1xf32>
  %loss = scull.smooth_l1_loss %column, %label reduction = "sum" : (tensor<?x1xf32>, tensor<1xf32>) -> tensor<f32>
  return %joined, %loss : tensor<?x?xf32>, tensor<f32>
}
