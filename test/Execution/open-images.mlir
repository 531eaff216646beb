// In size-generic code, a task takes several rows of a narrow image, and several small images.

// DEFINE: %{run} = scull-run %s --size-generic --random --check
// RUN: %{run} --input=5x8x3x4xf32=random
// RUN: %{run} --input=2x8x41x7xf32=random
// RUN: %{run} --input=1x8x2x300xf32=random

!image = tensor<?x8x?x?xf32>
!filter = tensor<8x8x3x3xf32>

func.func @main(%x: !image, %filter: !filter) -> !image {
  %0 = scull.conv %x, %filter paddings = [1, 1] : (!image, !filter) -> !image
  %1 = scull.relu %0 : !image
  %2 = scull.conv %1, %filter paddings = [1, 1], strides = [2, 2] : (!image, !filter) -> !image
  return %2 : !image
}
