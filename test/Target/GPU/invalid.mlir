// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-gpu-serialize=arch=opencl

module attributes {gpu.container_module} {
  func.func @main(%n: index) {
    // expected-error @below {{must have a constant number of threads}}
    gpu.launch_func @kernels::@idle blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
  gpu.module @kernels {
    gpu.func @idle() kernel { gpu.return }
  }
}

// -----

// What ends LLVM's generator does not end Scull.
// expected-error @below {{SPV_KHR_bfloat16}}
gpu.module @kernels {
  llvm.func spir_kernelcc @half(%x: bf16, %place: !llvm.ptr<1>) {
    llvm.store %x, %place : bf16, !llvm.ptr<1>
    llvm.return
  }
}
