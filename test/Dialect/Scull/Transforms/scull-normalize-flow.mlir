// RUN: scull-opt %s --scull-normalize-flow --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @counted
// CHECK:       scull.loop {{.*}} carry(%arg0 : tensor<f32>) over(%{{.*}} : tensor<4xi64>)
// CHECK-NEXT:  ^bb0(%[[SUM:.*]]: tensor<f32>, %[[I:.*]]: tensor<i64>):
// CHECK-NEXT:    %[[TERM:.*]] = scull.cast %[[I]]
// CHECK-NEXT:    scull.add %[[SUM]], %[[TERM]]
func.func @counted(%x: tensor<f32>) -> tensor<f32> {
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c2 to %c9 step %c2 iter_args(%sum = %x) -> tensor<f32> {
    %term = scull.from_index %i : tensor<f32>
    %next = scull.add %sum, %term : tensor<f32>
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

// CHECK-LABEL: @rotated
// CHECK:       %[[FIRST:.*]] = scull.compare lt %arg0, %arg1
// CHECK:       scf.while (%[[MASK:.*]] = %[[FIRST]], %{{.*}} = %arg0)
// CHECK-NEXT:    tensor.extract %[[MASK]][]
// CHECK-NEXT:    scf.condition
// CHECK:         %[[Y:.*]] = scull.exp
// CHECK-NEXT:    %[[AGAIN:.*]] = scull.compare lt %[[Y]], %arg1
// CHECK-NEXT:    scf.yield %[[AGAIN]], %[[Y]]
func.func @rotated(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %r = scf.while (%y = %x) : (tensor<f32>) -> tensor<f32> {
    %small = scull.compare lt %y, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %c = tensor.extract %small[] : tensor<i1>
    scf.condition(%c) %y : tensor<f32>
  } do {
  ^bb0(%y: tensor<f32>):
    %next = scull.exp %y : tensor<f32>
    scf.yield %next : tensor<f32>
  }
  return %r : tensor<f32>
}

// -----

func.func @vector_result(%c: i1, %a: vector<2xf32>) {
  // expected-error @below {{each value that 'scf.if' carries or gives must be a ranked tensor}}
  %r = scf.if %c -> vector<2xf32> {
    scf.yield %a : vector<2xf32>
  } else {
    scf.yield %a : vector<2xf32>
  }
  return
}

// -----

func.func @narrow_counter(%a: i32) {
  // expected-error @below {{'scf.for' must count with a signed index}}
  scf.for %i = %a to %a step %a : i32 {
  }
  return
}

// -----

func.func @size_in_vector(%sizes: tensor<2xindex>, %at: index) -> tensor<?xf32> {
  // expected-error @below {{must read a tensor<i1> or a tensor<i64>, not 'tensor<2xindex>'}}
  %n = tensor.extract %sizes[%at] : tensor<2xindex>
  %r = tensor.empty(%n) : tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @growing_size(%n: index) {
  scf.for %i = %n to %n step %n {
    // expected-error @below {{cannot compile 'scull.iota' of a scalar that depends on data or on a loop's counter}}
    %r = scull.iota sizes(%i) axis = 0 : tensor<?xi32>
  }
  return
}
