// RUN: scull-opt %s --scull-cpu-line-kernels=isa=avx2 --cse --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

!table = memref<1000x512xf32>

// Eight tasks each add the rows whose indices are theirs. Nothing is copied.
// CHECK-LABEL: @rows(
// CHECK-NOT: plan.sweep
// CHECK: rt.tasks %c8
// CHECK: %[[INDEX:.+]] = arith.index_cast
// CHECK: arith.cmpi ult, %[[INDEX]], %c1000
// CHECK: arith.remui %[[INDEX]], %c8
// CHECK: linalg.generic {{.*}} outs(%{{.+}} : memref<512xf32,
// CHECK: arith.addf
func.func @rows(%table: !table, %ids: memref<256xi64>, %rows: memref<256x512xf32>) {
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %c1000 = arith.constant 1000 : index
  plan.scatter[%c1, %c1000, %c512] addf count %c256
      ins(%table, %ids, %rows : !table, memref<256xi64>, memref<256x512xf32>)
      outs(%table : !table) {shared_inner}
  return
}

// CHECK-LABEL: @perhaps_donated(
// CHECK: %[[DIFFER:.+]] = arith.cmpi ne
// CHECK: plan.sweep {{.*}}when %[[DIFFER]]
// CHECK: rt.tasks
func.func @perhaps_donated(%x: memref<8xf32>, %at: memref<i32>, %value: memref<f32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %out = rt.result 0 : memref<8xf32>
  plan.scatter[%c1, %c8, %c1] assign count %c1
      ins(%x, %at, %value : memref<8xf32>, memref<i32>, memref<f32>) outs(%out : memref<8xf32>)
  return
}

// CHECK-LABEL: @running_sums(
// CHECK: scf.for {{.*}} -> (vector<8xf64>)
// CHECK-COUNT-3: vector.shuffle
// CHECK: arith.truncf
func.func @running_sums(%x: memref<64xf32>, %out: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  plan.scan[%c1, %c64, %c1] ins(%x : memref<64xf32>) outs(%out : memref<64xf32>)
  return
}

// The best 50 of many need room for twice 100 candidates.
// CHECK-LABEL: @best(
// CHECK: memref.alloc() : memref<200xi64>
func.func @best(%x: memref<50000xf32>, %out: memref<50xi64>) {
  %c1 = arith.constant 1 : index
  %c50 = arith.constant 50 : index
  %length = arith.constant 50000 : index
  plan.sort[%c1, %length, %c1] count %c50 ins(%x : memref<50000xf32>) outs(%out : memref<50xi64>)
      {descending}
  return
}

// -----

func.func @tensors(%x: tensor<1xf32>) {
  %c1 = arith.constant 1 : index
  // expected-error @below {{must work on buffers: run scull-bufferize first}}
  %0 = plan.scan[%c1, %c1, %c1] ins(%x : tensor<1xf32>) outs(%x : tensor<1xf32>) -> tensor<1xf32>
  return
}
