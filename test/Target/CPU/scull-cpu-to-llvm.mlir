// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=vectors" --scull-cpu-to-llvm -o %t
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=ONLY-LLVM < %t

// ONLY-LLVM-NOT: {{ (arith|builtin|cf|func|math|memref|scf|ub|vector)\.[a-z]|= rt\.|^ *rt\.}}

// The symbol cannot clash with the C library's, and the name is kept beside it.
// CHECK-LABEL: llvm.func @scull_entry_l1_2Edistance(
// CHECK-SAME: %[[CALL:[a-z0-9_]+]]: !llvm.ptr, %{{[a-z0-9_]+}}: !llvm.ptr)
// CHECK-SAME: rt.name = "l1.distance"
// CHECK-DAG: llvm.call @scullRt{{Require|Fail}}{{.*}}(%[[CALL]],
// CHECK-DAG: llvm.call @scullRtArena(%[[CALL]],
// CHECK-DAG: llvm.call @scullRtResult(%[[CALL]],
// CHECK-DAG: %[[ADDRESS:.+]] = llvm.mlir.addressof @[[KERNEL:kernel_0]]
// CHECK: llvm.call @scullRtLaunch(%[[CALL]], %[[ADDRESS]],
// CHECK: llvm.func internal @[[KERNEL]](
func.func @l1.distance(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<f32> {
  %0 = scull.sub %x, %y : tensor<?xf32>
  %1 = scull.l1_norm %0 : (tensor<?xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// The reference shows this function.
func.func @nothing(%x: tensor<0xf32>) -> tensor<0xf32> {
  return %x : tensor<0xf32>
}
