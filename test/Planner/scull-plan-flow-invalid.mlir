// RUN: scull-opt %s --scull-plan-flow --verify-diagnostics

func.func @size_from_data(%mask: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %c = tensor.extract %mask[] : tensor<i1>
  // expected-error @below {{must follow from the arguments' shapes, in a function with control flow}}
  %n = arith.index_castui %c : i1 to index
  %r = scull.loop %n carry(%x : tensor<f32>) -> tensor<f32> {
  ^bb0(%y: tensor<f32>):
    scull.next %y : tensor<f32>
  }
  return %r : tensor<f32>
}
