// Size-generic code through reshapes whose sides have no common refinement, and over short rows.

// DEFINE: %{run} = scull-run %s --size-generic --check --output=%t.npy
// RUN: %{run} --entry=rows --input=2002x96xf32=random
// RUN: %{run} --entry=rows --input=2x96xf32=random
// RUN: %{run} --entry=rows --input=0x96xf32=random
// RUN: %{run} --entry=blocks --input=900x6x10xf32=random
// RUN: %{run} --entry=blocks --input=2x700x301xf32=random
// RUN: %{run} --entry=blocks --input=9x0x3xf32=random
// RUN: scull-run %s --entry=rows --compile-to=llvm > %t.mlir
// RUN: %fails "has 288 elements where 256 are needed" scull-run %t.mlir --input=3x96xf32=1

// RUN: scull-run %s --entry=rows --compile-to=plan | FileCheck %s --check-prefix=ROWS
// ROWS: plan.sweep [%{{.+}}, 2, 96, 3, 64] slice [1, whole, whole, whole, whole]
// ROWS: math.exp
// ROWS: plan.view reshape {{.*}} : tensor<?x2x96xf32> to tensor<?x3x64xf32>
// ROWS: math.exp
// ROWS: plan.yield
// ROWS-NOT: plan.sweep
func.func @rows(%x: tensor<?x96xf32>) -> tensor<?x64xf32> {
  %c64 = arith.constant 64 : index
  %c96 = arith.constant 96 : index
  %n = scull.dim %x axis = 0 : tensor<?x96xf32>
  %all = arith.muli %n, %c96 : index
  %m = arith.divui %all, %c64 : index
  %0 = scull.softmax %x : tensor<?x96xf32>
  %1 = scull.reshape %0 sizes(%m) : tensor<?x96xf32> to tensor<?x64xf32>
  %2 = scull.softmax %1 : tensor<?x64xf32>
  return %2 : tensor<?x64xf32>
}

!open = tensor<?x?x?xf32>

// RUN: scull-run %s --entry=blocks --compile-to=plan | FileCheck %s --check-prefix=BLOCKS
// BLOCKS: slice [1, whole, whole, whole, whole]
// BLOCKS: math.exp
// BLOCKS-NOT: plan.yield
// BLOCKS: plan.view reshape
// If that does not fit, each softmax may still be one sweep.
// BLOCKS-COUNT-2: slice [1, whole]
func.func @blocks(%x: !open) -> !open {
  %batch = scull.dim %x axis = 0 : !open
  %rows = scull.dim %x axis = 1 : !open
  %columns = scull.dim %x axis = 2 : !open
  %0 = scull.softmax %x : !open
  %1 = scull.reshape %0 sizes(%batch, %columns, %rows) : !open to !open
  %2 = scull.softmax %1 : !open
  return %2 : !open
}

// A slice of 600 rows of 3 is small, though one of long rows would not fit.
// RUN: %{run} --entry=middle --input=50x600x3xf32=random
// RUN: scull-run %s --entry=middle --compile-to=plan | FileCheck %s --check-prefix=MIDDLE
// MIDDLE: %[[PIECE:.+]] = arith.minsi %{{.+}}, %c512
// MIDDLE: arith.muli %{{.+}}, %[[PIECE]]
// MIDDLE: slice [1, whole, 512]
func.func @middle(%x: !open) -> !open {
  %0 = scull.softmax %x axis = 1 : !open
  return %0 : !open
}

// Sums over no rows tell apart two shapes that an empty tensor can both have.
// RUN: scull-run %s --entry=empty --size-generic --check --input=0x6x4xf32=1 --input=4xf32=1
func.func @empty(%x: tensor<?x6x4xf32>, %row: tensor<4xf32>) -> tensor<5x7xf32> {
  %batch = scull.dim %x axis = 0 : tensor<?x6x4xf32>
  %0 = scull.add %x, %row : (tensor<?x6x4xf32>, tensor<4xf32>) -> tensor<?x6x4xf32>
  %1 = scull.reshape %0 sizes(%batch) : tensor<?x6x4xf32> to tensor<?x5x7xf32>
  %2 = scull.reduce_sum %1 axes = [0] : (tensor<?x5x7xf32>) -> tensor<5x7xf32>
  return %2 : tensor<5x7xf32>
}
