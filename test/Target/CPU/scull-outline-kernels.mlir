// RUN: scull-opt %s --scull-outline-kernels --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=rt.tasks --implicit-check-not=memref.alloc \
// RUN:       --implicit-check-not=rt.kernel

// Constants move into the kernel, and other values become its arguments. The
// first two bodies differ only in their arguments and in their number of tasks.
// CHECK-LABEL: @equal_kernels(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<8xi32>, %[[Y:[a-z0-9_]+]]: memref<8xi32>, %[[N:[a-z0-9_]+]]: index
// CHECK: rt.launch @[[ONES:[a-z0-9_]+]] tasks %{{[a-z0-9_]+}} scratch %{{[a-z0-9_]+}} (%[[X]])
// CHECK: rt.launch @[[ONES]] tasks %[[N]] scratch %{{[a-z0-9_]+}} (%[[Y]])
// CHECK: rt.launch @[[TWOS:[a-z0-9_]+]] tasks
// CHECK: func.func private @[[ONES]](%[[TASK:[a-z0-9_]+]]: index, %{{[a-z0-9_]+}}: memref<?xi8>, %[[OUT:[a-z0-9_]+]]: memref<8xi32>)
// CHECK-SAME: rt.kernel
// CHECK-NEXT: %[[ONE:.+]] = arith.constant 1 : i32
// CHECK-NEXT: memref.store %[[ONE]], %[[OUT]][%[[TASK]]]
// CHECK: func.func private @[[TWOS]]({{.*}}rt.kernel
// CHECK-NEXT: arith.constant 2 : i32
func.func @equal_kernels(%x: memref<8xi32>, %y: memref<8xi32>, %n: index) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %count = arith.constant 8 : index
  rt.tasks %count {
  ^bb0(%task: index):
    memref.store %one, %x[%task] : memref<8xi32>
  }
  rt.tasks %n {
  ^bb0(%task: index):
    memref.store %one, %y[%task] : memref<8xi32>
  }
  rt.tasks %count {
  ^bb0(%task: index):
    memref.store %two, %x[%task] : memref<8xi32>
  }
  return
}

// -----

// A size that depends on the task is bounded by the other side of its minimum.
// The two buffers take 4000 bytes each, and a little for their alignment.
// CHECK-LABEL: @scratch(
// CHECK: %[[BYTES:.+]] = arith.constant 8{{[0-9][0-9][0-9]}} : index
// CHECK: rt.launch @[[KERNEL:[a-z0-9_]+]] tasks %{{[a-z0-9_]+}} scratch %[[BYTES]] ()
// CHECK: func.func private @[[KERNEL]](%{{[a-z0-9_]+}}: index, %[[SCRATCH:[a-z0-9_]+]]: memref<?xi8>){{.*}}rt.kernel
// CHECK-DAG: %[[FIRST:.+]] = arith.constant 0 : index
// CHECK-DAG: %[[SECOND:.+]] = arith.constant 4{{[0-9][0-9][0-9]}} : index
// CHECK-DAG: memref.view %[[SCRATCH]][%[[FIRST]]][] : memref<?xi8> to memref<1000xf32>
// CHECK-DAG: memref.view %[[SCRATCH]][%[[SECOND]]][%{{[a-z0-9_]+}}] : memref<?xi8> to memref<?xf64>
func.func @scratch() {
  %most = arith.constant 500 : index
  %count = arith.constant 8 : index
  rt.tasks %count {
  ^bb0(%task: index):
    %size = arith.minsi %task, %most : index
    %fixed = memref.alloc() : memref<1000xf32>
    %bounded = memref.alloc(%size) : memref<?xf64>
  }
  return
}
