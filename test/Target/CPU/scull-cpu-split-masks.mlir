// RUN: scull-opt %s --scull-cpu-split-masks=isa=avx2 | FileCheck %s

!wide = vector<16xf32>

// Each half of the mask goes straight to its select.
// CHECK-LABEL: @two_registers(
// CHECK: %[[LOW:.+]] = arith.cmpf olt, {{.*}} : vector<8xf32>
// CHECK: %[[HIGH:.+]] = arith.cmpf olt, {{.*}} : vector<8xf32>
// CHECK-NOT: xi1>
// CHECK: %[[FIRST:.+]] = arith.select %[[LOW]],
// CHECK: %[[SECOND:.+]] = arith.select %[[HIGH]],
// CHECK: %[[WHOLE:.+]] = vector.shuffle %[[FIRST]], %[[SECOND]]
// CHECK: return %[[WHOLE]]
func.func @two_registers(%x: !wide, %y: !wide) -> !wide {
  %less = arith.cmpf olt, %x, %y : !wide
  %least = arith.select %less, %x, %y : vector<16xi1>, !wide
  return %least : !wide
}

// CHECK-LABEL: @one_register(
// CHECK-NOT: vector.shuffle
func.func @one_register(%x: vector<8xf32>) -> vector<8xi1> {
  %isNaN = arith.cmpf uno, %x, %x : vector<8xf32>
  return %isNaN : vector<8xi1>
}
