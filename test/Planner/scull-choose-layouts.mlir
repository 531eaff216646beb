// RUN: scull-opt %s --scull-to-linalg --scull-choose-layouts --canonicalize | FileCheck %s

!image = tensor<2x16x5x6xf32>
!mixer = tensor<16x16x1x1xf32>

// CHECK-LABEL: @between(
// CHECK: %[[FIRST:.+]] = linalg.contract {{.*}} -> tensor<2x5x6x16xf32>
// CHECK: %[[ACTIVE:.+]] = linalg.generic {{.*}} ins(%[[FIRST]] : tensor<2x5x6x16xf32>)
// CHECK: math.tanh
// CHECK-NEXT: linalg.yield
// CHECK-NEXT: -> tensor<2x5x6x16xf32>
// CHECK: %[[SECOND:.+]] = linalg.contract {{.*}} ins(%[[ACTIVE]],
// CHECK: linalg.generic {{.*}} ins(%[[SECOND]] : {{.*}} outs(%{{.+}} : tensor<2x16x5x6xf32>)
func.func @between(%x: !image, %w: !mixer) -> !image {
  %0 = scull.conv %x, %w : (!image, !mixer) -> !image
  %1 = scull.tanh %0 : !image
  %2 = scull.conv %1, %w : (!image, !mixer) -> !image
  return %2 : !image
}

// The window of the second convolution is a view of the first's result.
// CHECK-LABEL: @window(
// CHECK: %[[FIRST:.+]] = linalg.contract
// CHECK: plan.view %[[FIRST]] {{.*}} strides [480, 96, 16, 96, 16, 1]
func.func @window(%x: !image, %w: !mixer, %v: tensor<16x16x2x2xf32>) -> tensor<2x16x4x5xf32> {
  %0 = scull.conv %x, %w : (!image, !mixer) -> !image
  %1 = scull.conv %0, %v : (!image, tensor<16x16x2x2xf32>) -> tensor<2x16x4x5xf32>
  return %1 : tensor<2x16x4x5xf32>
}

// CHECK-LABEL: @slices_and_reductions(
// CHECK: %[[FIRST:.+]] = linalg.contract
// CHECK: %[[PART:.+]] = tensor.extract_slice %[[FIRST]][0, 1, 0, 0] [2, 3, 6, 16]
// CHECK: %[[WHOLE:.+]] = tensor.insert_slice %[[PART]] {{.*}} into tensor<2x5x6x16xf32>
// CHECK: linalg.generic {{.*}} ins(%[[WHOLE]] : {{.*}} outs(%{{.+}} : tensor<2x6x16xf32>)
func.func @slices_and_reductions(%x: !image, %y: !image, %w: !mixer) -> tensor<2x16x6xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %0 = scull.conv %x, %w : (!image, !mixer) -> !image
  %1 = scull.window %0 at(%zero, %zero, %one, %zero) steps = [1, 1, 1, 1]
      : !image to tensor<2x16x3x6xf32>
  %2 = scull.place %1 in %y at(%zero, %zero, %zero, %zero) steps = [1, 1, 1, 1]
      : (tensor<2x16x3x6xf32>, !image) -> !image
  %3 = scull.reduce_sum %2 axes = [2] : (!image) -> tensor<2x16x6xf32>
  return %3 : tensor<2x16x6xf32>
}

// The channels are split, and the places merged, where they lie.
// CHECK-LABEL: @reshape(
// CHECK: %[[FIRST:.+]] = linalg.contract
// CHECK: plan.view reshape %[[FIRST]] {{.*}} to tensor<2x30x4x4xf32>
func.func @reshape(%x: !image, %w: !mixer) -> tensor<2x4x4x30xf32> {
  %0 = scull.conv %x, %w : (!image, !mixer) -> !image
  %1 = scull.reshape %0 : !image to tensor<2x4x4x30xf32>
  return %1 : tensor<2x4x4x30xf32>
}

// Channels that merge with places need the program's order.
// CHECK-LABEL: @flatten(
// CHECK: plan.view reshape {{.*}} : tensor<2x16x5x6xf32> to tensor<2x480xf32>
func.func @flatten(%x: !image, %w: !mixer) -> tensor<2x480xf32> {
  %0 = scull.conv %x, %w : (!image, !mixer) -> !image
  %1 = scull.reshape %0 : !image to tensor<2x480xf32>
  return %1 : tensor<2x480xf32>
}

// CHECK-LABEL: @other_transposes(
// CHECK: math.tanh
// CHECK-NEXT: linalg.yield
// CHECK-NEXT: -> tensor<2x5x6x16xf32>
func.func @other_transposes(%x: !image, %w: !mixer) -> (tensor<2x5x6x16xf32>, !image) {
  %0 = scull.transpose %x perm = [0, 2, 3, 1] : (!image) -> tensor<2x5x6x16xf32>
  %1 = scull.tanh %0 : tensor<2x5x6x16xf32>
  %2 = scull.conv %x, %w : (!image, !mixer) -> !image
  return %1, %2 : tensor<2x5x6x16xf32>, !image
}

// With no other convolution to suit, a 1 x 1 one runs along the places.
// CHECK-LABEL: @alone(
// CHECK: %[[OUT:.+]] = linalg.contract {{.*}} -> tensor<2x16x200xf32>
// CHECK-NEXT: return %[[OUT]]
func.func @alone(%x: tensor<2x16x200xf32>, %w: tensor<16x16x1xf32>) -> tensor<2x16x200xf32> {
  %0 = scull.conv %x, %w : (tensor<2x16x200xf32>, tensor<16x16x1xf32>) -> tensor<2x16x200xf32>
  return %0 : tensor<2x16x200xf32>
}
