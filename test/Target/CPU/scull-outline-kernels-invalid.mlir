// RUN: scull-opt %s --scull-outline-kernels --verify-diagnostics

func.func @unbounded_scratch() {
  %count = arith.constant 4 : index
  rt.tasks %count {
  ^bb0(%task: index):
    // expected-error @below {{has a size with no bound outside its task}}
    %0 = memref.alloc(%task) : memref<?xf32>
  }
  return
}
