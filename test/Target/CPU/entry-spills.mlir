// No value of the entry function outlives a call in a register. With thousands
// of arguments, the register allocator would take quadratic time.
// RUN: scull-compile %s --emit=llvm -o - | FileCheck %s

// CHECK-LABEL: define {{.*}} @scull_entry_main(
// CHECK: %[[RESULT:.+]] = call ptr @scullRtResult({{.*}} i64 0,
// CHECK-NEXT: store ptr %[[RESULT]], ptr
// CHECK-NOT: %[[RESULT]]{{[, ]}}
// CHECK: ret void
func.func @main(%x: tensor<4xf32>, %y: tensor<8xf32>) -> (tensor<4xf32>, tensor<8xf32>) {
  %0 = scull.neg %x : tensor<4xf32>
  %1 = scull.abs %y : tensor<8xf32>
  return %0, %1 : tensor<4xf32>, tensor<8xf32>
}
