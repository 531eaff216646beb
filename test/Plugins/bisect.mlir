// A wrong pass is found at each stage of each target.

// DEFINE: %{run} = scull-run %s --plugin=%build/test/libscull-spoiler-plugin.so --random --bisect
// DEFINE: %{shared} = input primitives linalg plan buffers
// DEFINE: %{added} = %fails "error: spoil after" %{run} --add-passes=$stage:spoil

// RUN: for stage in %{shared} tiles kernels vectors llvm; do %{added} || exit 1; done
// RUN: for stage in %{shared} scalars tiles vectors transfers kernels fences; do \
// RUN:   %{added} --target=xpu-sim || exit 1; done
// RUN: %if opencl %{ for stage in %{shared} scalars threads kernels binary llvm; do \
// RUN:   %{added} --target=opencl || exit 1; done %}

// So is one that the target cannot do without, where plain loops run its IR.
// DEFINE: %{own} = %fails "error: spoil-always in the $stage stage is the first to give wrong results" \
// DEFINE:   env SPOIL=$target:$stage %{run} --target=spoilt
// RUN: target=cpu; for stage in tiles kernels vectors; do %{own} || exit 1; done
// RUN: target=xpu; stage=scalars; %{own}
// RUN: %if opencl %{ target=opencl; for stage in scalars threads kernels; do %{own} || exit 1; done %}

// Elsewhere it is among a few.
// RUN: %fails "error: one of scull-cpu-to-llvm, spoil-always is the first" \
// RUN:   env SPOIL=cpu:llvm %{run} --target=spoilt
// RUN: %fails "spoil-always, scull-xpu-double-buffer" env SPOIL=xpu:vectors %{run} --target=spoilt

func.func @main(%x: tensor<64x512xf32>, %y: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %product = scull.mul %x, %y : tensor<64x512xf32>
  return %product : tensor<64x512xf32>
}
