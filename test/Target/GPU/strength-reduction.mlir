// LLVM's quadratic pass of straight-line strength reduction stays off. It would
// turn the second product into a sum.
// RUN: scull-opt %s --scull-gpu-serialize | FileCheck %s

// CHECK: rt.device_code
// CHECK-SAME: mul.lo.s32
// CHECK-SAME: mul.lo.s32
gpu.module @kernels {
  llvm.func @products(%base: i32, %step: i32, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %two = llvm.mlir.constant(2 : i32) : i32
    %next = llvm.add %base, %two : i32
    %first = llvm.mul %base, %step : i32
    llvm.store volatile %first, %out : i32, !llvm.ptr<1>
    %second = llvm.mul %next, %step : i32
    llvm.store volatile %second, %out : i32, !llvm.ptr<1>
    llvm.return
  }
}
