// RUN: scull-opt %s --scull-gpu-pipeline=compile-to=scalars --scull-gpu-tile \
// RUN:   | FileCheck %s --implicit-check-not=scull.tiling

// Each thread takes 128 bits.
// CHECK-LABEL: @map(
// CHECK: scull.tiling = {lane = 0 {{.*}} threads = array<i64: 256>, vector = 4
func.func @map(%x: tensor<65536xf32>) -> tensor<65536xf32> {
  %0 = scull.neg %x : tensor<65536xf32>
  return %0 : tensor<65536xf32>
}

// CHECK-LABEL: @halves(
// CHECK: scull.tiling = {{.*}} vector = 8
func.func @halves(%x: tensor<65536xf16>) -> tensor<65536xf16> {
  %0 = scull.neg %x : tensor<65536xf16>
  return %0 : tensor<65536xf16>
}

// CHECK-LABEL: @row_on_a_warp(
// CHECK: scull.tiling = {{.*}} repeats = array<i64: 1, 2>, {{.*}} threads = array<i64: 8, 32>
func.func @row_on_a_warp(%x: tensor<4096x256xf32>) -> tensor<4096x256xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4096x256xf32>
  return %0 : tensor<4096x256xf32>
}

// CHECK-LABEL: @row_on_a_block(
// CHECK: scull.tiling = {{.*}} repeats = array<i64: 1, 4>, {{.*}} threads = array<i64: 1, 512>
func.func @row_on_a_block(%x: tensor<4096x8192xf32>) -> tensor<4096x8192xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : tensor<4096x8192xf32>
  return %0 : tensor<4096x8192xf32>
}

// A block goes down its columns.
// CHECK-LABEL: @column_sums(
// CHECK: scull.tiling = {lane = 1 {{.*}} serial = 0 {{.*}} threads = array<i64: 8, 32>, vector = 4
func.func @column_sums(%x: tensor<4096x4096xf32>) -> tensor<4096xf32> {
  %0 = scull.colwise_sum %x : (tensor<4096x4096xf32>) -> tensor<4096xf32>
  return %0 : tensor<4096xf32>
}

// For a warp, for a block, and a sweep for each of the two phases.
// CHECK-LABEL: @unknown_row(
// CHECK: scull.tiling = {{.*}} threads = array<i64: 8, 32>
// CHECK: scull.tiling = {{.*}} threads = array<i64: 1, 256>
// CHECK-COUNT-2: scull.tiling
func.func @unknown_row(%x: tensor<4096x?xf32>) -> tensor<4096x?xf32> {
  %0 = scull.rowwise_sum %x : (tensor<4096x?xf32>) -> tensor<4096xf32>
  %1 = scull.div %x, %0 axis = 0 : (tensor<4096x?xf32>, tensor<4096xf32>) -> tensor<4096x?xf32>
  return %1 : tensor<4096x?xf32>
}
