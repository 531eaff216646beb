// RUN: scull-run %s --explain | FileCheck %s
// RUN: scull-run %s --explain=json | %python -m json.tool --sort-keys \
// RUN:   | FileCheck %s --check-prefix=JSON

// Every element needs the total, so x is read twice: 12 MiB in place of 8.
!t = tensor<1024x1024xf32>
func.func @main(%x: !t, %unused: !t) -> !t {
  // CHECK:      kernel 0:
  // CHECK-NEXT: explain.mlir:[[@LINE+2]] scull.l1_norm
  // CHECK-NEXT: reads 4.0 MiB
  %total = scull.l1_norm %x : (!t) -> tensor<f32>
  // CHECK:      kernel 1:
  // CHECK-NEXT: explain.mlir:[[@LINE+3]] scull.div
  // CHECK-NEXT: reads 4.0 MiB, writes 4.0 MiB
  // CHECK-NEXT: not merged with
  %shares = scull.div %x, %total : (!t, tensor<f32>) -> !t
  return %shares : !t
}
// CHECK:      moves 12.0 MiB, and the least possible is 8.0 MiB (1.50x)
// CHECK-NEXT: temporaries take

// JSON:         "bytes_minimum": 8388608,
// JSON-NEXT:    "bytes_moved": 1258{{[0-9][0-9][0-9][0-9]}},
// JSON-NEXT:    "flops": 0,
// JSON-NEXT:    "kernels": [
// JSON-COUNT-2: "bytes_read"
// JSON:         "temporary_bytes": {{[1-9]}}

// RUN: scull-run %s --compile-to=buffers > %t.mlir
// RUN: %fails "only IR up to the plan stage can be explained" scull-run %t.mlir --explain

// RUN: %fails "explaining needs static shapes" scull-run %s --entry=sized --explain
// RUN: scull-run %s --entry=sized --explain --input=8xf32=0 | grep -F 'reads 32 B, writes 32 B'
func.func @sized(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scull.neg %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// More cores get more tasks, and the same bits.
// DEFINE: %{product} = scull-run %s --entry=product --random
// RUN: %{product} --explain --cores=32 | grep -F '100% of the estimated work is in kernels of 32 tasks or more'
// RUN: %{product} --explain --cores=2 | grep -F ' 0% of the estimated work'
// RUN: %{product} --cores=2 --output=%t.few.npy && %{product} --cores=32 --output=%t.many.npy && cmp %t.few.npy %t.many.npy
// DEFINE: %{rows} = scull-run %s --entry=short_rows --random
// RUN: %{rows} --cores=1 --output=%t.few.npy && %{rows} --cores=128 --output=%t.many.npy && cmp %t.few.npy %t.many.npy
// DEFINE: %{open} = scull-run %s --entry=open_rows --size-generic --input=128x8x256xf32=random --random
// RUN: %{open} --cores=1 --output=%t.few.npy && %{open} --cores=64 --output=%t.many.npy && cmp %t.few.npy %t.many.npy
// RUN: %fails "unknown cores '3': the target cpu has auto, 1, 2, 4" %{product} --cores=3
// RUN: %fails "--cores is for a CPU, and the target is xpu-sim" %{product} --cores=2 --target=xpu-sim
func.func @product(%x: tensor<256x512xf32>, %w: tensor<512x512xf32>) -> tensor<256x512xf32> {
  %0 = scull.matmul %x, %w : (tensor<256x512xf32>, tensor<512x512xf32>) -> tensor<256x512xf32>
  return %0 : tensor<256x512xf32>
}

func.func @short_rows(%x: tensor<256x16384xf32>, %w: tensor<16384x6xf32>) -> tensor<256xf32> {
  %0 = scull.matmul %x, %w : (tensor<256x16384xf32>, tensor<16384x6xf32>) -> tensor<256x6xf32>
  %sums = scull.rowwise_sum %0 : (tensor<256x6xf32>) -> tensor<256xf32>
  return %sums : tensor<256xf32>
}

func.func @open_rows(%x: tensor<?x?x256xf32>, %w: tensor<256x256xf32>) -> tensor<?x256xf32> {
  %p = scull.matmul %x, %w : (tensor<?x?x256xf32>, tensor<256x256xf32>) -> tensor<?x?x256xf32>
  %t = scull.tanh %p : tensor<?x?x256xf32>
  %s = scull.reduce_sum %t axes = [0] : (tensor<?x?x256xf32>) -> tensor<?x256xf32>
  return %s : tensor<?x256xf32>
}
