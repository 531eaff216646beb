// A tail is one register wide, however far the main loop is unrolled.
// RUN: scull-opt %s --linalg-generalize-named-ops -o %t
// RUN: scull-opt %t --scull-cpu-vectorize=isa=sse | FileCheck %s -D#BYTES=16
// RUN: scull-opt %t --scull-cpu-vectorize=isa=neon | FileCheck %s -D#BYTES=16
// RUN: scull-opt %t --scull-cpu-vectorize=isa=avx2 | FileCheck %s -D#BYTES=32
// RUN: scull-opt %t --scull-cpu-vectorize=isa=avx512 | FileCheck %s -D#BYTES=64

// CHECK-LABEL: @floats(
// CHECK: vector.maskedload {{.*}} into vector<[[#div(BYTES, 4)]]xf32>
func.func @floats(%x: memref<?xf32>, %out: memref<?xf32>) {
  linalg.negf ins(%x : memref<?xf32>) outs(%out : memref<?xf32>)
  return
}

// CHECK-LABEL: @doubles(
// CHECK: vector.maskedload {{.*}} into vector<[[#div(BYTES, 8)]]xf64>
func.func @doubles(%x: memref<?xf64>, %out: memref<?xf64>) {
  linalg.negf ins(%x : memref<?xf64>) outs(%out : memref<?xf64>)
  return
}
