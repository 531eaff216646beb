// Code that was compiled before the sizes were known checks them.

// DEFINE: %{entry} = conv
// DEFINE: %{compile} = scull-run %s --entry=%{entry} --compile-to=llvm > %t.mlir

!some = tensor<?x?x?xf32>

// RUN: %{compile}
// RUN: %fails "the filter is for 4 channels, but the image has 6" \
// RUN:   scull-run %t.mlir --input=1x6x5xf32=1 --input=2x2x3xf32=1
// RUN: %fails "the filter has 3 rows, of which the groups share only 2" \
// RUN:   scull-run %t.mlir --input=1x4x5xf32=1 --input=3x2x3xf32=1
// RUN: %fails "a window needs an image of size 4, but one has size 3" \
// RUN:   scull-run %t.mlir --input=1x4x3xf32=1 --input=2x2x6xf32=1
// RUN: %fails "a window needs 1 tap, but has 0" \
// RUN:   scull-run %t.mlir --input=1x4x3xf32=1 --input=2x2x0xf32=1
// RUN: %fails "a window has 16777217 taps in a row, above the limit of 16777216" \
// RUN:   scull-run %t.mlir --input=1x0x3xf32=1 --input=2x0x16777217xf32=1
func.func @conv(%x: !some, %w: !some) -> !some {
  %0 = scull.conv %x, %w paddings = [1], groups = 2 : !some
  return %0 : !some
}

// REDEFINE: %{entry} = conv_input_grad
// RUN: %{compile}
// RUN: %fails "has size 4 where the windows give 2" \
// RUN:   scull-run %t.mlir --input=1x2x5xf32=1 --input=3x2x3xf32=1 --input=1x3x4xf32=1
func.func @conv_input_grad(%x: !some, %w: !some, %dout: !some) -> !some {
  %0 = scull.conv_input_grad %x, %w, %dout strides = [2] : !some
  return %0 : !some
}

// REDEFINE: %{entry} = spread_window
// RUN: %{compile}
// RUN: %fails "has size 3 where the windows give 2" \
// RUN:   scull-run %t.mlir --input=1x2x4xf32=1 --input=1x3x2xf32=1
func.func @spread_window(%x: !some, %dout: !some) -> !some {
  %0 = scull.spread_window %x, %dout kernel_size = [2] : !some
  return %0 : !some
}
