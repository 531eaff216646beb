// An op with only a decomposition is differentiated, fused and run on every target.
// DEFINE: %{step} = %faulty %s --grad=0
// RUN: scull-run %{step} --input=3xf32=1,-2,3 --check | FileCheck %s
// RUN: scull-run %{step} --input=3xf32=1,-2,3 --size-generic | FileCheck %s
// RUN: scull-run %{step} --input=3xf32=1,-2,3 --target=reference | FileCheck %s
// RUN: scull-run %{step} --input=3xf32=1,-2,3 --target=xpu-sim | FileCheck %s
// RUN: scull-compile %{step} -o %t.so && scull-run %t.so --input=3xf32=1,-2,3 | FileCheck %s
// CHECK: {{^}}36
// CHECK: [3, -12, 27]

// RUN: scull-run %{step} --input=4096xf32=1 --explain | FileCheck %s --check-prefix=PLAN
// PLAN: faulty.op
// PLAN-NOT: kernel 1

// RUN: sed 's/"nested"/"itself"/' %s | %fails "never ends" scull-run %faulty - --grad=0
// RUN: %fails "unregistered dialect" scull-run %s

func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %0 = "faulty.op"(%x) {as = "nested"} : (tensor<?xf32>) -> tensor<?xf32>
  %1 = scull.l1_norm %0 : (tensor<?xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}
