// Hand-written linalg on tensors runs too.

// RUN: scull-run %s --entry=named --input=2x3xf32=1,2,3,4,5,6 --input=2xf32=10,20 \
// RUN:   | FileCheck %s --check-prefix=NAMED
// NAMED:      {{\[\[}}11, 24],
// NAMED-NEXT: [12, 25],
// NAMED-NEXT: [13, 26]]
// NAMED:      {{\[\[}}75, 153],
// NAMED-NEXT: [183, 378]]
// NAMED:      [16, 35]
!wide = tensor<2x3xf32>
!tall = tensor<3x2xf32>
!square = tensor<2x2xf32>
!pair = tensor<2xf32>
func.func @named(%x: !wide, %bias: !pair) -> (!tall, !square, !pair) {
  %empty = tensor.empty() : !tall
  %turned = linalg.transpose ins(%x : !wide) outs(%empty : !tall) permutation = [1, 0]
  %rows = linalg.broadcast ins(%bias : !pair) outs(%empty : !tall) dimensions = [0]
  %sum = linalg.add ins(%turned, %rows : !tall, !tall) outs(%empty : !tall) -> !tall
  %one = arith.constant 1.0 : f32
  %blank = tensor.empty() : !square
  %ones = linalg.fill ins(%one : f32) outs(%blank : !square) -> !square
  %product = linalg.matmul ins(%x, %sum : !wide, !tall) outs(%ones : !square) -> !square
  %onto = linalg.reduce { arith.addf } ins(%x : !wide) outs(%bias : !pair) dimensions = [1]
  return %sum, %product, %onto : !tall, !square, !pair
}

// Two reductions in one op. However many tasks share the work, each initial
// value counts once.
// RUN: scull-run %s --entry=both --input=1000003xi64=2 | FileCheck %s --check-prefix=BOTH
// BOTH: {{^}}2000106{{$}}
// BOTH: {{^}}1000004{{$}}
func.func @both(%x: tensor<1000003xi64>) -> (tensor<i64>, tensor<i64>) {
  %init = arith.constant dense<100> : tensor<i64>
  %0:2 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>],
      iterator_types = ["reduction"]}
      ins(%x : tensor<1000003xi64>) outs(%init, %init : tensor<i64>, tensor<i64>) {
  ^bb0(%value: i64, %sum: i64, %most: i64):
    %index = linalg.index 0 : index
    %position = arith.index_cast %index : index to i64
    %shifted = arith.addi %value, %position : i64
    %next = arith.addi %sum, %value : i64
    %larger = arith.maxsi %most, %shifted : i64
    linalg.yield %next, %larger : i64, i64
  } -> (tensor<i64>, tensor<i64>)
  return %0#0, %0#1 : tensor<i64>, tensor<i64>
}

// RUN: scull-run %s --entry=slices --input=2x4xi32=1,2,3,4,5,6,7,8 \
// RUN:   | FileCheck %s --check-prefix=SLICES
// SLICES: [6, 8]
// SLICES: [8, 7, 6]
// SLICES: [48, 49, 48]
!three = tensor<3xi32>
func.func @slices(%x: tensor<2x4xi32>) -> (tensor<2xi32>, !three, !three) {
  %strided = tensor.extract_slice %x[1, 1] [1, 2] [1, 2] : tensor<2x4xi32> to tensor<2xi32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x4xi32> into tensor<8xi32>
  %tail = tensor.extract_slice %flat[5] [3] [1] : tensor<8xi32> to !three
  %empty = tensor.empty() : !three
  %0:2 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i)>,
                       affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%tail, %tail : !three, !three) outs(%empty, %empty : !three, !three) {
  ^bb0(%backward: i32, %forward: i32, %a: i32, %b: i32):
    %product = arith.muli %backward, %forward : i32
    linalg.yield %backward, %product : i32, i32
  } -> (!three, !three)
  return %strided, %0#0, %0#1 : tensor<2xi32>, !three, !three
}
