// A gather is part of its users' sweep, and a scatter writes in place where it can.

// RUN: scull-run %s --entry=lookup --compile-to=vectors | FileCheck %s --check-prefix=LOOKUP \
// RUN:   --implicit-check-not=vector.gather --implicit-check-not=kernel_1
// RUN: scull-run %s --entry=gradient --explain | FileCheck %s --check-prefix=GRADIENT
// RUN: scull-run %s --entry=still_needed --explain | FileCheck %s --check-prefix=NEEDED

// Each can be resumed from any stage.
// RUN: for stage in linalg plan buffers tiles; do \
// RUN:   scull-run %s --entry=still_needed --compile-to=$stage > %t.mlir && \
// RUN:   scull-run %t.mlir --input=4xf32=1,2,3,4 --input=1xi64=2 | grep -xF "[4, 12, 12, 40]" || exit; done

!table = tensor<1000x64xbf16>
!ids = tensor<32x1xi64>
!rows = tensor<32x64xbf16>

// Rows are loaded as vectors, though no operand has them, and only they are widened.
// LOOKUP: vector.load {{.*}} : memref<64000xi16, {{.*}}>, vector<{{[0-9]+}}xi16>
func.func @lookup(%table: !table, %ids: !ids) -> tensor<32xbf16> {
  %rows = scull.gather_or_zero %table, %ids axis = 0 : (!table, !ids) -> !rows
  %sums = scull.rowwise_sum %rows : (!rows) -> tensor<32xbf16>
  return %sums : tensor<32xbf16>
}

// GRADIENT: kernel 2: a scatter in place over [1, 1000, 64]
// GRADIENT-NOT: kernel
// GRADIENT: writes 8.0 KiB
func.func @gradient(%ids: tensor<32xi64>, %table: tensor<1000x64xf32>, %dout: tensor<32x64xf32>)
    -> tensor<1000x64xf32> {
  %dtable = scull.embedding_grad %ids, %table, %dout
      : (tensor<32xi64>, tensor<1000x64xf32>, tensor<32x64xf32>) -> tensor<1000x64xf32>
  return %dtable : tensor<1000x64xf32>
}

// NEEDED: kernel [[#]]: a scan over [1, 4, 1]
// NEEDED: kernel [[#]]: a scatter into a copy over [1, 4, 1]
// NEEDED: not merged with kernel 0: a scatter, scan or sort lies between them
func.func @still_needed(%x: tensor<4xf32>, %at: tensor<1xi64>) -> tensor<4xf32> {
  %twice = scull.add %x, %x : tensor<4xf32>
  %sums = scull.cumsum %twice : tensor<4xf32>
  %zero = scull.constant dense<0.0> : tensor<1xf32>
  %new = scull.scatter_or_drop %sums, %at, %zero axis = 0, reduce = "assign"
      : (tensor<4xf32>, tensor<1xi64>, tensor<1xf32>) -> tensor<4xf32>
  %both = scull.add %sums, %new : tensor<4xf32>
  return %both : tensor<4xf32>
}
