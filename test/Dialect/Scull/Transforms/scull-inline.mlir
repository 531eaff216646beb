// RUN: scull-opt %s --scull-inline | FileCheck %s --implicit-check-not=call --implicit-check-not=private

!vector = tensor<4xf32>

func.func private @square(%x: !vector) -> !vector {
  %0 = scull.mul %x, %x : !vector
  return %0 : !vector
}

// CHECK-LABEL: @fourth_power(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK-NEXT: %[[SQUARE:.+]] = scull.mul %[[X]], %[[X]]
// CHECK-NEXT: %[[FOURTH:.+]] = scull.mul %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT: return %[[FOURTH]]
func.func @fourth_power(%x: !vector) -> !vector {
  %0 = call @square(%x) : (!vector) -> !vector
  %1 = call @square(%0) : (!vector) -> !vector
  return %1 : !vector
}

// Only entries are limited to tensors.
func.func private @pass_on(%x: !vector, %unused: index) -> (!vector, !vector) {
  %0 = call @fourth_power(%x) : (!vector) -> !vector
  return %x, %0 : !vector, !vector
}

// CHECK-LABEL: @nested(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[SQUARE:.+]] = scull.mul %[[X]], %[[X]]
// CHECK-NEXT: %[[FOURTH:.+]] = scull.mul %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT: return %[[FOURTH]], %[[X]]
func.func @nested(%x: !vector) -> (!vector, !vector) {
  %n = arith.constant 0 : index
  %0:2 = call @pass_on(%x, %n) : (!vector, index) -> (!vector, !vector)
  return %0#1, %0#0 : !vector, !vector
}

// No entry reaches this, so it needs no body.
func.func private @unused()

func.func private @steps(%x: !vector) -> !vector {
  %n = arith.constant 3 : index
  %0 = scull.loop %n carry(%x : !vector) -> !vector {
  ^bb0(%y: !vector):
    scull.next %y : !vector
  }
  return %0 : !vector
}

func.func private @both(%x: !vector) -> !vector {
  %0 = call @steps(%x) : (!vector) -> !vector
  %1 = call @steps(%0) : (!vector) -> !vector
  return %1 : !vector
}

// Each copy of a region has arguments of its own.
// CHECK-LABEL: @loops(
// CHECK-COUNT-2: ^bb0(%
func.func @loops(%x: !vector) -> !vector {
  %0 = call @both(%x) : (!vector) -> !vector
  return %0 : !vector
}
