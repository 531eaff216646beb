// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=kernels --scull-gpu-to-llvm \
// RUN:   | FileCheck %s --implicit-check-not=__nv_
// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=kernels --scull-gpu-to-llvm=arch=opencl \
// RUN:   | FileCheck %s --check-prefix=OPENCL

// CHECK: llvm.func @kernel_0_sqrt(%{{.+}}: !llvm.ptr<1>, %{{.+}}: !llvm.ptr<1>)
// CHECK-SAME: nvvm.kernel
// CHECK: llvm.intr.sqrt
// OPENCL: llvm.func spir_kernelcc @kernel_0_sqrt(
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = scull.sqrt %x : tensor<f32>
  return %0 : tensor<f32>
}
