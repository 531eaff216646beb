// RUN: scull-run %plugins %s --input=3xf32=-200,0,200 --grad=0 --check | FileCheck %s
// CHECK: 200.69
// CHECK: [0, 0.5, 1]
// CHECK: check: passed

// It fuses with its neighbours, and runs on other targets too.
// RUN: scull-run %plugins %s --input=4096xf32=1 --grad=0 --explain | FileCheck %s --check-prefix=PLAN
// PLAN: demo.softplus
// PLAN-NOT: kernel 1
// RUN: scull-run %plugins %s --input=999xf32=random --grad=0 --check --target=xpu-sim

func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %y = demo.softplus %x : tensor<?xf32>
  %sum = scull.reduce_sum %y axes = [0] : (tensor<?xf32>) -> tensor<f32>
  return %sum : tensor<f32>
}
