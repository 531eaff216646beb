// RUN: scull-opt %s --cse | FileCheck %s

// CHECK-LABEL: @read_of_a_tensor(
// CHECK-NEXT: %[[ONCE:.+]] = plan.read
// CHECK-NEXT: return %[[ONCE]], %[[ONCE]]
func.func @read_of_a_tensor(%x: tensor<8xf32>, %i: index, %mask: i1) -> (f32, f32) {
  %0 = plan.read %x[%i] if %mask : tensor<8xf32>
  %1 = plan.read %x[%i] if %mask : tensor<8xf32>
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @read_after_a_store(
// CHECK-NEXT: plan.read
// CHECK-NEXT: memref.store
// CHECK-NEXT: plan.read
func.func @read_after_a_store(%x: memref<8xf32>, %i: index, %mask: i1, %new: f32) -> (f32, f32) {
  %0 = plan.read %x[%i] if %mask : memref<8xf32>
  memref.store %new, %x[%i] : memref<8xf32>
  %1 = plan.read %x[%i] if %mask : memref<8xf32>
  return %0, %1 : f32, f32
}
