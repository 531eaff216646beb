// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=kernels --scull-gpu-to-llvm --scull-gpu-serialize \
// RUN:   | FileCheck %s --implicit-check-not=gpu.
// RUN: scull-opt %s --scull-gpu-pipeline="arch=opencl compile-to=binary" | FileCheck %s --check-prefix=OPENCL

// CHECK: rt.dispatch "kernel_0_sqrt" blocks %{{.+}} threads 32 (%{{.+}}, %{{.+}}) : memref<0xf32>, memref<0xf32>
// CHECK: rt.device_code "cuda", {{.*}}.entry kernel_0_sqrt({{.*}}sqrt.rn.f32
// OPENCL: rt.device_code "opencl", "\03\02#\07
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = scull.sqrt %x : tensor<f32>
  return %0 : tensor<f32>
}
