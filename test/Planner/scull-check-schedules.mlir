// RUN: scull-opt %s --split-input-file --verify-diagnostics --scull-cpu-pipeline=compile-to=linalg \
// RUN:   --scull-normalize-linalg --scull-plan-kernels \
// RUN:   --scull-check-schedules="target=small keys=slice,tile"

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{cannot follow the schedule's tile = [3]: the sweep runs over [70, 300], so it needs 2 numbers}}
  %y = scull.softmax %x {scull.schedule = {tile = [3]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{it cuts dimension 1 of [70, 300], which a phase needs whole}}
  %y = scull.softmax %x {scull.schedule = {slice = [1, 100]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{along dimension 0 it is longer than the tile, [4, 0]}}
  %y = scull.softmax %x {scull.schedule = {slice = [8, 0], tile = [4, 0]}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

func.func @main(%x: tensor<70x300xf32>) -> tensor<70x300xf32> {
  // expected-error @below {{cannot follow the schedule's lanes = 4: the target small takes only slice, tile and fuse}}
  %y = scull.softmax %x {scull.schedule = {lanes = 4}} : tensor<70x300xf32>
  return %y : tensor<70x300xf32>
}

// -----

// The error is at the op that has the key.
func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %e = scull.exp %x {scull.schedule = {tile = [4]}} : tensor<8x8xf32>
  // expected-error @below {{lanes = 4}}
  %y = scull.tanh %e {scull.schedule = {lanes = 4}} : tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @main() attributes {plan.planned} {
  // expected-error @below {{once a program is planned, only a plan.sweep takes one}}
  return {scull.schedule = {tile = [3]}}
}
