// Only a sweep that is larger than a cache prefetches.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=vectors" --split-input-file \
// RUN:   | FileCheck %s

// Each phase fetches a part of the next row.
// CHECK-LABEL: @two_phases(
// CHECK: scf.for
// CHECK: memref.prefetch
// CHECK: arith.addf
// CHECK: memref.prefetch
// CHECK: arith.subf
!matrix = tensor<8192x4096xf32>
func.func @two_phases(%x: !matrix) -> !matrix {
  %sums = scull.rowwise_sum %x : (!matrix) -> tensor<8192xf32>
  %0 = scull.sub %x, %sums axis = 0 : (!matrix, tensor<8192xf32>) -> !matrix
  return %0 : !matrix
}

// -----

// From the shared cache too, but not while the first phase loads its own row.
// CHECK-LABEL: @shared_cache(
// CHECK-NOT: memref.prefetch
// CHECK: arith.addf
// CHECK: memref.prefetch {{.*}}, read, locality<2>
// CHECK: arith.subf
!matrix = tensor<512x1024xf32>
func.func @shared_cache(%x: !matrix) -> !matrix {
  %sums = scull.rowwise_sum %x : (!matrix) -> tensor<512xf32>
  %0 = scull.sub %x, %sums axis = 0 : (!matrix, tensor<512xf32>) -> !matrix
  return %0 : !matrix
}

// -----

// CHECK-LABEL: @one_stream(
// CHECK: memref.prefetch
func.func @one_stream(%x: tensor<33554432xf32>) -> tensor<f32> {
  %0 = scull.l1_norm %x : (tensor<33554432xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: @fits(
// CHECK-NOT: memref.prefetch
func.func @fits(%x: tensor<65536xf32>) -> tensor<f32> {
  %0 = scull.l1_norm %x : (tensor<65536xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// Results beyond a core's own cache are fetched ahead of their stores.
// CHECK-LABEL: @stores(
// CHECK: memref.prefetch {{.*}}, write, locality<3>
// CHECK: vector.store
!matrix = tensor<511x4099xf32>
func.func @stores(%x: !matrix, %y: !matrix) -> !matrix {
  %0 = scull.add %x, %y : (!matrix, !matrix) -> !matrix
  return %0 : !matrix
}

// -----

// CHECK-LABEL: @stores_that_fit(
// CHECK-NOT: memref.prefetch
!matrix = tensor<64x256xf32>
func.func @stores_that_fit(%x: !matrix, %y: !matrix) -> !matrix {
  %0 = scull.add %x, %y : (!matrix, !matrix) -> !matrix
  return %0 : !matrix
}
