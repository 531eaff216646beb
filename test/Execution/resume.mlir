// The IR after each stage is a program that gives the same bytes.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{outputs} = --output=a.npy --output=b.npy --output=c.safetensors
// RUN: scull-run %s --random --check %{outputs}
// RUN: cat a.npy b.npy c.safetensors > expected
// RUN: for stage in input primitives linalg plan buffers tiles kernels vectors llvm; do \
// RUN:   rm a.npy b.npy c.safetensors; \
// RUN:   scull-run %s --compile-to=$stage > $stage.mlir || exit 1; \
// RUN:   scull-run $stage.mlir --random %{outputs} || exit 1; \
// RUN:   cat a.npy b.npy c.safetensors | cmp - expected || exit 1; \
// RUN: done

!table = tensor<1031x67xf32>
!row = tensor<67xf32>
!turned = tensor<67x1031xbf16>
func.func @step(%x: !table, %bias: !row) -> (!table, !row, !turned) {
  %weights = scull.constant dense<0.3> : !row
  %scaled = scull.mul %bias, %weights : !row
  %shifted = scull.add %x, %scaled : (!table, !row) -> !table
  %limited = scull.renorm %shifted p = 3, axis = 0, max_norm = 5 : !table
  %sums = scull.colwise_sum %limited : (!table) -> !row
  %centred = scull.sub %limited, %sums : (!table, !row) -> !table
  %narrow = scull.cast %centred : (!table) -> tensor<1031x67xbf16>
  %turned = scull.transpose %narrow perm = [1, 0] : (tensor<1031x67xbf16>) -> !turned
  return %limited, %sums, %turned : !table, !row, !turned
}
