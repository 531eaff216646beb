// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=input --scull-decompose --scull-carry-schedules \
// RUN:   | FileCheck %s --check-prefix=PRIMITIVES
// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=primitives | FileCheck %s --check-prefix=PRIMITIVES
// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=linalg | FileCheck %s --check-prefix=LINALG

!matrix = tensor<64x96xf32>

// Of a decomposition, only the op that gives the result has the schedule.
// PRIMITIVES-LABEL: @composite(
// PRIMITIVES-NOT: scull.schedule
// PRIMITIVES: %[[Y:.+]] = scull.mul {{.*}}scull.schedule = {tile = [3, 0]}
// PRIMITIVES-NEXT: return %[[Y]]
// LINALG-LABEL: @composite(
// LINALG-NOT: scull.schedule
// LINALG: arith.divf
// LINALG: scull.schedule = {tile = [3, 0]}
// LINALG: arith.mulf
func.func @composite(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {tile = [3, 0]}} : !matrix
  return %y : !matrix
}

// An equal op that comes first does not replace it.
// PRIMITIVES-LABEL: @repeated(
// PRIMITIVES: scull.mul {{[^{]*$}}
// PRIMITIVES: scull.mul {{.*}}scull.schedule = {fuse = false}
func.func @repeated(%x: !matrix) -> (!matrix, !matrix) {
  %a = scull.softmax %x : !matrix
  %b = scull.softmax %x {scull.schedule = {fuse = false}} : !matrix
  return %a, %b : !matrix, !matrix
}

// Each call has its own.
// LINALG-LABEL: @calls(
// LINALG-COUNT-2: scull.schedule = {slice = [5, 0]}
func.func @calls(%x: !matrix) -> !matrix {
  %a = func.call @layer(%x) : (!matrix) -> !matrix
  %b = func.call @layer(%a) : (!matrix) -> !matrix
  return %b : !matrix
}

func.func private @layer(%x: !matrix) -> !matrix {
  %y = scull.softmax %x {scull.schedule = {slice = [5, 0]}} : !matrix
  return %y : !matrix
}
