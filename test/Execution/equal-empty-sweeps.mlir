// Equal sweeps whose buffers have both a 0 and a `?`.
// RUN: scull-run %s --size-generic --input=3x0xf32=1 --input=3x0xf32=2 --check | FileCheck %s

// CHECK-COUNT-2: 3x0xf32
!empty = tensor<?x0xf32>
func.func @main(%x: !empty, %y: !empty) -> (!empty, !empty) {
  %0 = scull.exp %x : !empty
  %1 = scull.exp %y : !empty
  return %0, %1 : !empty, !empty
}
