// A loop may hand a value on unchanged, as a sum does once its terms have folded to 0.
// RUN: scull-opt %s --scull-cpu-to-llvm | FileCheck %s

// CHECK: ^[[HEAD:bb[0-9]+]](%{{.+}}: i64, %[[KEPT:.+]]: f32):
// CHECK: llvm.br ^[[HEAD]](%{{.+}}, %[[KEPT]] : i64, f32)
func.func private @kernel(%task: index, %scratch: memref<?xi8>, %count: index, %out: memref<?xf32>)
    attributes {rt.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.constant 0.0 : f32
  %last = scf.for %i = %c0 to %count step %c1 iter_args(%kept = %first) -> f32 {
    memref.store %kept, %out[%i] : memref<?xf32>
    scf.yield %kept : f32
  }
  return
}
