// Plans that are right at any size, and slow only where the tensors leave the cache.

!large = tensor<4096x4096xf32>

// RUN: scull-run %s --explain --entry=small_neighbour | FileCheck %s --check-prefix=STRIPS
// STRIPS: not merged with kernel 0: the sweep would go through memory in strips
func.func @small_neighbour(%x: tensor<64x131072xf32>, %row: tensor<131072xf32>) -> tensor<64x131072xf32> {
  %scale = scull.exp %row : tensor<131072xf32>
  %0 = scull.mul %x, %scale : (tensor<64x131072xf32>, tensor<131072xf32>) -> tensor<64x131072xf32>
  return %0 : tensor<64x131072xf32>
}

// Gathered rows are not cut shorter than any others.
// RUN: scull-run %s --explain --entry=gathered_columns | FileCheck %s --check-prefix=GATHERED
// GATHERED: over [4096, 4096], whole along [0], in 8 tasks
func.func @gathered_columns(%x: !large, %rows: tensor<4096x1xi64>) -> !large {
  %taken = scull.gather_or_zero %x, %rows axis = 0 : (!large, tensor<4096x1xi64>) -> !large
  %0 = scull.softmax %taken axis = 0 : !large
  return %0 : !large
}

// RUN: scull-run %s --explain --entry=gathered_sum | FileCheck %s --check-prefix=ONE
func.func @gathered_sum(%x: !large, %y: !large, %rows: tensor<4096x1xi64>) -> !large {
  %sum = scull.add %x, %y : !large
  %0 = scull.gather_or_zero %sum, %rows axis = 0 : (!large, tensor<4096x1xi64>) -> !large
  return %0 : !large
}

// RUN: scull-run %s --explain --entry=split_window | FileCheck %s --check-prefix=ONE
// ONE: (1.00x)
func.func @split_window(%x: !large) -> tensor<4096x64x64xf32> {
  %turned = scull.slice %x[::-1, :] : (!large) -> !large
  %split = scull.reshape %turned : !large to tensor<4096x64x64xf32>
  %0 = scull.slice %split[:, :, ::-1] : (tensor<4096x64x64xf32>) -> tensor<4096x64x64xf32>
  return %0 : tensor<4096x64x64xf32>
}

// A table that is looked up and also used whole gets its gradient with no temporary of its size.
// RUN: scull-run %s --explain --entry=tied --grad=0 | FileCheck %s --check-prefix=TIED
// TIED: temporaries take {{[0-9.]+}} KiB
func.func @tied(%table: !large, %rows: tensor<8x1xi64>) -> tensor<f32> {
  %taken = scull.gather_or_zero %table, %rows axis = 0 : (!large, tensor<8x1xi64>) -> tensor<8x4096xf32>
  %some = scull.l1_norm %taken : (tensor<8x4096xf32>) -> tensor<f32>
  %all = scull.l1_norm %table : (!large) -> tensor<f32>
  %0 = scull.add %some, %all : tensor<f32>
  return %0 : tensor<f32>
}

// A channel overflows a core's own cache, but its two phases still need not meet in memory.
// RUN: scull-run %s --explain --entry=channels | FileCheck %s --check-prefix=ONE
!images = tensor<512x16x1024xf32>
func.func @channels(%x: !images) -> !images {
  %mean = scull.reduce_mean %x axes = [0, 2], keepdims = true : (!images) -> tensor<1x16x1xf32>
  %0 = scull.sub %x, %mean : (!images, tensor<1x16x1xf32>) -> !images
  return %0 : !images
}

// The short dimensions of a gathered row are one.
// RUN: scull-run %s --explain --entry=gathered_boxes | FileCheck %s --check-prefix=BOXES
// BOXES: 1 phase over [4096, 96]
!boxes = tensor<4096x4x8x3xf32>
func.func @gathered_boxes(%x: !boxes, %rows: tensor<4096x1x1x1xi64>) -> !boxes {
  %0 = scull.gather_or_zero %x, %rows axis = 0 : (!boxes, tensor<4096x1x1x1xi64>) -> !boxes
  return %0 : !boxes
}

// A value with two users is redone once for a window, and once under a padding.
// RUN: scull-run %s --compile-to=plan --entry=shared | FileCheck %s --check-prefix=SHARED
// SHARED-COUNT-2: math.exp
// SHARED-NOT: math.exp
func.func @shared(%x: !large) -> (tensor<4096x1024xf32>, tensor<4098x4096xf32>) {
  %exp = scull.exp %x : !large
  %square = scull.mul %exp, %exp : !large
  %sum = scull.add %square, %exp : !large
  %0 = scull.slice %sum[:, :1024] : (!large) -> tensor<4096x1024xf32>
  %1 = scull.pad %sum low = [1, 0], high = [1, 0] : (!large) -> tensor<4098x4096xf32>
  return %0, %1 : tensor<4096x1024xf32>, tensor<4098x4096xf32>
}
