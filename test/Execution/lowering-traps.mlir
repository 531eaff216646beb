// Programs on which a transformation in upstream MLIR or LLVM would give a wrong result.

// Upstream's addresses assume that no stride is negative.
// RUN: scull-run %s --entry=reversed --random --check
func.func @reversed(%x: tensor<48x17xf32>) -> tensor<35x14xf32> {
  %0 = scull.slice %x[4:-9, :2:-1] : (tensor<48x17xf32>) -> tensor<35x14xf32>
  return %0 : tensor<35x14xf32>
}

// A masked load of two vectors, the first of which is all padding, loses its mask.
// RUN: scull-run %s --entry=half_masked --random --check
func.func @half_masked(%x: tensor<3x9xf64>, %y: tensor<3x9xf32>)
    -> (tensor<8x13xf64>, tensor<8x17xf32>) {
  %0 = scull.pad %x low = [2, 4], high = [3, 0] : (tensor<3x9xf64>) -> tensor<8x13xf64>
  %1 = scull.pad %y low = [2, 8], high = [3, 0] : (tensor<3x9xf32>) -> tensor<8x17xf32>
  return %0, %1 : tensor<8x13xf64>, tensor<8x17xf32>
}

// The canonicaliser folds an accumulation of 0 away, after which it is no reduction.
// RUN: %check-entry zero_sum 2x3xi64=1,2,3,4,5,6
// ZERO_SUM: [0, 0]
func.func @zero_sum(%x: tensor<2x3xi64>) -> tensor<2xi64> {
  %zeros = scull.sub %x, %x : tensor<2x3xi64>
  %0 = scull.rowwise_sum %zeros : (tensor<2x3xi64>) -> tensor<2xi64>
  return %0 : tensor<2xi64>
}
