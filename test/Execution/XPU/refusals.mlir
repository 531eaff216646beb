// What the device cannot do is an error that says so, and so is a failure of the device.

// DEFINE: %{run} = scull-run %s --target=xpu-sim
// DEFINE: %{sum} = %{run} --entry=sum --input=2x3xf32=1
// DEFINE: %{compile} = scull-compile %s --target=xpu -o %t

// RUN: %fails "unknown arch 'xpu1': the target xpu has xpu2, xpu3" %{sum} --arch=xpu1
// RUN: %fails "cannot inject 'malloc:0'" %{sum} --inject=malloc:0
// RUN: %fails "cannot inject 'fire'" %{sum} --inject=fire
// RUN: %fails "xpu-sim has no assembly here" %{sum} --print-asm
// RUN: %fails "unknown stage 'llvm'" %{sum} --compile-to=llvm
// RUN: %fails "--arch needs a target that has several devices" scull-run %s --entry=sum --input=2x3xf32=1 --arch=xpu3
// RUN: %fails "needs a simulator as its target: xpu-sim" scull-run %s --entry=sum --input=2x3xf32=1 --inject=free
// RUN: %fails "xpu_malloc of 8 bytes failed with error 705" %{sum} --inject=malloc:2
// RUN: %fails "kernel scull_main_kernel0 failed with error 714" %{sum} --inject=launch
// RUN: %fails "'timeout:9' was never injected: the run made 1 such call" %{sum} --inject=timeout:9
// RUN: %fails "--inject needs a value" %{sum} --inject=
// RUN: %fails "--inject needs a run" %{sum} --inject=launch --explain

// RUN: %{compile} --entry=sum --shape=65536x8191xf32
// RUN: %fails "'scull.rowwise_sum' op has a tensor of 2147483648 bytes, but the XPU's limit is" \
// RUN:   %{compile} --entry=sum --shape=65536x8192xf32
func.func @sum(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %0 = scull.rowwise_sum %x : (tensor<?x?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// RUN: %fails "the XPU does not support 'f64': use f32, or the cpu target" \
// RUN:   %{run} --entry=wide --random
func.func @wide(%x: tensor<3xf64>) -> tensor<3xf64> {
  return %x : tensor<3xf64>
}

// RUN: %fails "the XPU does not support 'f64'" %{compile} --entry=widened
func.func @widened(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = scull.cast %x : (tensor<3xf32>) -> tensor<3xf64>
  %1 = scull.exp %0 : tensor<3xf64>
  %2 = scull.cast %1 : (tensor<3xf64>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}

// Small tensors, but more steps than a 32-bit index can count.
// RUN: %fails "loops over 4294967296 elements or more" \
// RUN:   %{run} --entry=outer --input=65536x1xf32=1 --input=65536xf32=1
// RUN: %fails "loops over 4294967296 elements or more" \
// RUN:   %{run} --entry=outer --input=65536x1xf32=1 --input=65536xf32=1 --size-generic
func.func @outer(%x: tensor<?x1xf32>, %y: tensor<?xf32>) -> tensor<f32> {
  %0 = scull.maximum %x, %y : (tensor<?x1xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  %1 = scull.l1_norm %0 : (tensor<?x?xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// Positions past 2^32 are right where no memory is behind them.
// RUN: %{run} --entry=far --input=3xf32=7 | FileCheck %s
// CHECK: [0, 2000000000, 4000000000]
// CHECK: [0, 0]
!long = tensor<5000000000xi64>
!padded = tensor<4294967299xf32>
func.func @far(%x: tensor<3xf32>) -> (tensor<3xi64>, tensor<2xf32>) {
  %0 = scull.iota axis = 0 : !long
  %1 = scull.slice %0[::2000000000] : (!long) -> tensor<3xi64>
  %2 = scull.pad %x low = [4294967296], high = [0] : (tensor<3xf32>) -> !padded
  %3 = scull.slice %2[:2] : (!padded) -> tensor<2xf32>
  return %1, %3 : tensor<3xi64>, tensor<2xf32>
}
