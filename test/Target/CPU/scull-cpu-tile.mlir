// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=buffers" --scull-cpu-tile=isa=avx2 \
// RUN:   | FileCheck %s --implicit-check-not=plan. --implicit-check-not=rt.tasks \
// RUN:       --implicit-check-not=rt.streamed

!matrix = tensor<1024x512xf32>
!huge = tensor<65536x1024xf32>

// Rows stay whole, and the norms are local to a task.
// CHECK-LABEL: @whole_rows(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NOT: memref.alloc
// CHECK: rt.tasks
// CHECK-DAG: memref.subview %[[X]][%{{[a-z0-9_]+}}, 0] [{{%?[a-z0-9_]+}}, 512]
// CHECK-DAG: memref.alloc
func.func @whole_rows(%x: !matrix) -> !matrix {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !matrix
  return %0 : !matrix
}

// Each task has its own partial sums, and a second kernel adds those.
// CHECK-LABEL: @partial_results(
// CHECK: memref.alloc() : memref<[[TASKS:[0-9]+]]x512xf32>
// CHECK: rt.tasks %c[[TASKS]]{{[_ ]}}
// CHECK: linalg.fill
// CHECK: arith.addf
// CHECK: rt.tasks
// CHECK: arith.addf
func.func @partial_results(%x: tensor<8192x512xf32>) -> tensor<512xf32> {
  %0 = scull.colwise_sum %x : (tensor<8192x512xf32>) -> tensor<512xf32>
  return %0 : tensor<512xf32>
}

// CHECK-LABEL: @small(
// CHECK-NOT: memref.alloc
// CHECK: rt.tasks %c1{{[_ ]}}
func.func @small(%x: tensor<64xf32>) -> tensor<f32> {
  %0 = scull.l1_norm %x : (tensor<64xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @unknown_size(
// CHECK: rt.tasks %{{[0-9]+}}
// CHECK: rt.streamed %{{.+}} if %{{[0-9]+}}
func.func @unknown_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scull.neg %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @empty(
// CHECK: rt.result 0 : memref<0x8xf32>
// CHECK-NOT: {{linalg\.|scf\.}}
// CHECK: return
func.func @empty(%x: tensor<0x8xf32>) -> tensor<0x8xf32> {
  %0 = scull.neg %x : tensor<0x8xf32>
  return %0 : tensor<0x8xf32>
}

// CHECK-LABEL: @larger_than_the_cache(
// CHECK: rt.tasks
// CHECK: %[[OUT:.+]] = rt.streamed
// CHECK: %[[PART:.+]] = memref.subview %[[OUT]]
// CHECK: outs(%[[PART]] :
func.func @larger_than_the_cache(%x: !huge) -> !huge {
  %0 = scull.neg %x : !huge
  return %0 : !huge
}

// A short row stays static beside a ?, so that it can be vectorised across.
// CHECK-LABEL: @short_rows(
// CHECK: rt.tasks
// CHECK: linalg.generic {{.*}} ins(%{{[a-z0-9_]+}} : memref<?x3xf32
func.func @short_rows(%x: tensor<?x3xf32>) -> tensor<?xf32> {
  %0 = scull.rowwise_sum %x : (tensor<?x3xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
