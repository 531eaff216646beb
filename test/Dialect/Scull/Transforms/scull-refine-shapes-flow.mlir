// RUN: scull-opt %s --scull-refine-shapes --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @stacked
// CHECK-SAME:  -> tensor<3x4xf32>
// CHECK:       ^bb0(%{{.*}}: tensor<4xf32>):
func.func @stacked(%x: tensor<3x4xf32>) -> tensor<?x?xf32> {
  %n = scull.dim %x axis = 0 : tensor<3x4xf32>
  %r = scull.loop %n over(%x : tensor<3x4xf32>) -> tensor<?x?xf32> {
  ^bb0(%row: tensor<?xf32>):
    %y = scull.exp %row : tensor<?xf32>
    scull.next %y : tensor<?xf32>
  }
  return %r : tensor<?x?xf32>
}

// -----

func.func @unequal_branches(%c: i1, %x: tensor<3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{result 0 is [3] in one branch and [4] in the other}}
  %r = scf.if %c -> tensor<?xf32> {
    %z = scull.neg %x : (tensor<3xf32>) -> tensor<?xf32>
    scf.yield %z : tensor<?xf32>
  } else {
    %z = scull.neg %y : (tensor<4xf32>) -> tensor<?xf32>
    scf.yield %z : tensor<?xf32>
  }
  return
}

// -----

func.func @both_broken(%c: i1, %x: tensor<3xf32>, %y: tensor<4xf32>) {
  %open = scull.neg %y : (tensor<4xf32>) -> tensor<?xf32>
  %r = scf.if %c -> tensor<3xf32> {
    // expected-error @below {{x ([3]) and like ([4]) must have the same shape}}
    %z = scull.same_shape %x, %open : (tensor<3xf32>, tensor<?xf32>) -> tensor<3xf32>
    scf.yield %z : tensor<3xf32>
  } else {
    %z = scull.add %x, %open : (tensor<3xf32>, tensor<?xf32>) -> tensor<3xf32>
    scf.yield %z : tensor<3xf32>
  }
  return
}

// -----

func.func @not_normalized(%c: i1) {
  // expected-error @below {{must carry its mask first: run scull-normalize-flow first}}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}
