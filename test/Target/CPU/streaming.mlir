// Non-temporal stores pay only where the output would not stay in the cache.
// RUN: scull-opt %s --scull-cpu-pipeline=isa=avx2 --split-input-file | FileCheck %s

// CHECK-LABEL: @scull_entry_huge(
// CHECK: llvm.store {{.*}}nontemporal
func.func @huge(%x: tensor<67108864xf32>) -> tensor<67108864xf32> {
  %0 = scull.neg %x : tensor<67108864xf32>
  return %0 : tensor<67108864xf32>
}

// -----

// CHECK-LABEL: @scull_entry_fits(
// CHECK-NOT: nontemporal
func.func @fits(%x: tensor<262144xf32>) -> tensor<262144xf32> {
  %0 = scull.neg %x : tensor<262144xf32>
  return %0 : tensor<262144xf32>
}

// -----

// Sums are small, and are read again.
// CHECK-LABEL: @scull_entry_sums(
// CHECK-NOT: nontemporal
func.func @sums(%x: tensor<65536x1024xf32>) -> tensor<1024xf32> {
  %0 = scull.colwise_sum %x : (tensor<65536x1024xf32>) -> tensor<1024xf32>
  return %0 : tensor<1024xf32>
}
