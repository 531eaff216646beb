// RUN: scull-opt %s --scull-outline-kernels --split-input-file --verify-diagnostics

func.func @two_dimensions() {
  // expected-error @below {{must count tasks from 0 and have no results}}
  scf.forall (%i, %j) in (4, 4) {
  }
  return
}

// -----

func.func @from_one() {
  // expected-error @below {{must count tasks from 0 and have no results}}
  scf.forall (%task) = (1) to (4) step (1) {
  }
  return
}

// -----

func.func @unbounded_scratch() {
  scf.forall (%task) in (4) {
    // expected-error @below {{has a size with no bound outside its task}}
    %0 = memref.alloc(%task) : memref<?xf32>
  }
  return
}
