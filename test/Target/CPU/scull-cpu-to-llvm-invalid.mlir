// RUN: scull-opt %s --scull-cpu-to-llvm --split-input-file --verify-diagnostics

// expected-error @below {{is neither an entry function on buffers nor a kernel: run the earlier stages first}}
func.func @on_tensors(%x: tensor<4xf32>) {
  return
}
