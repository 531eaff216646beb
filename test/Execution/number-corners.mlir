// What the primitives do at the edges of their types.

!i = tensor<2xi32>
!l = tensor<2xi64>
!t = tensor<4xf32>
!m = tensor<4xi1>

// RUN: %check-entry wrap 2xi32=2147483647,-2147483648 2xi32=2,-1
// WRAP:      [-2147483647, 2147483647]
// WRAP-NEXT: [-2, -2147483648]
// WRAP-NEXT: [2147483647, -2147483648]
// WRAP-NEXT: [-2147483647, -2147483648]
// WRAP-NEXT: 2147483646
func.func @wrap(%x: !i, %y: !i) -> (!i, !i, !i, !i, tensor<i32>) {
  %0 = scull.add %x, %y : !i
  %1 = scull.mul %x, %y : !i
  %2 = scull.abs %x : !i
  %3 = scull.neg %x : !i
  %4 = scull.reduce_sum %1 axes = [0] : (!i) -> tensor<i32>
  return %0, %1, %2, %3, %4 : !i, !i, !i, !i, tensor<i32>
}

// No f64 holds these.
// RUN: %check-entry wide 2xi64=9223372036854775807,-1152921504606846977 2xi64=1,-2
// WIDE:      [-9223372036854775808, -1152921504606846979]
// WIDE-NEXT: 8070450532247928830
// WIDE-NEXT: [-1, -1]
func.func @wide(%x: !l, %y: !l) -> (!l, tensor<i64>, !i) {
  %0 = scull.add %x, %y : !l
  %1 = scull.reduce_sum %x axes = [0] : (!l) -> tensor<i64>
  %2 = scull.cast %x : (!l) -> !i
  return %0, %1, %2 : !l, tensor<i64>, !i
}

// RUN: %check-entry casts 4xf32=-0.9,nan,3e9,-inf
// CASTS:      [0, 0, 2147483647, -2147483648]
// CASTS-NEXT: [0, 0, 3000000000, -9223372036854775808]
// CASTS-NEXT: [true, true, true, true]
// CASTS-NEXT: [-0.9, nan, inf, -inf]
func.func @casts(%x: !t) -> (tensor<4xi32>, tensor<4xi64>, !m, tensor<4xf16>) {
  %0 = scull.cast %x : (!t) -> tensor<4xi32>
  %1 = scull.cast %x : (!t) -> tensor<4xi64>
  %2 = scull.cast %x : (!t) -> !m
  %3 = scull.cast %x : (!t) -> tensor<4xf16>
  return %0, %1, %2, %3 : tensor<4xi32>, tensor<4xi64>, !m, tensor<4xf16>
}

// RUN: %check-entry nans 4xf32=nan,1,nan,-inf 4xf32=1,nan,nan,2
// NANS:      [nan, nan, nan, 2]
// NANS-NEXT: [nan, nan, nan, -inf]
// NANS-NEXT: [true, true, true, true]
// NANS-NEXT: [false, false, false, true]
// NANS-NEXT: [1, nan, nan, -inf]
// NANS-NEXT: [nan, 1, nan, -1]
// NANS-NEXT: [nan, 0, nan, nan]
func.func @nans(%x: !t, %y: !t) -> (!t, !t, !m, !m, !t, !t, !t) {
  %0 = scull.maximum %x, %y : !t
  %1 = scull.minimum %x, %y : !t
  %2 = scull.compare ne %x, %y : (!t, !t) -> !m
  %3 = scull.compare le %x, %y : (!t, !t) -> !m
  %4 = scull.select %3, %x, %y : (!m, !t, !t) -> !t
  %5 = scull.sign %x : !t
  %6 = scull.sub %x, %x : !t
  return %0, %1, %2, %3, %4, %5, %6 : !t, !t, !m, !m, !t, !t, !t
}

// RUN: %check-entry poles 4xf32=0,-1,inf,-inf
// POLES:      [inf, nan, 0, nan]
// POLES-NEXT: [-inf, nan, inf, nan]
// POLES-NEXT: [0, -inf, inf, nan]
// POLES-NEXT: [1, -1, inf, 0]
// POLES-NEXT: [nan, 1, nan, nan]
func.func @poles(%x: !t) -> (!t, !t, !t, !t, !t) {
  %0 = scull.rsqrt %x : !t
  %1 = scull.log %x : !t
  %2 = scull.log1p %x : !t
  %3 = scull.pow %x, %x : !t
  %4 = scull.div %x, %x : !t
  return %0, %1, %2, %3, %4 : !t, !t, !t, !t, !t
}

// RUN: %check-entry empty 2x0xf32= 2x0xi32=
// EMPTY:      [0, 0]
// EMPTY-NEXT: [nan, nan]
// EMPTY-NEXT: [-inf, -inf]
// EMPTY-NEXT: [2147483647, 2147483647]
// EMPTY-NEXT: []
!none = tensor<2x0xf32>
!two = tensor<2xf32>
func.func @empty(%x: !none, %n: tensor<2x0xi32>) -> (!two, !two, !two, !i, tensor<0xf32>) {
  %0 = scull.reduce_sum %x axes = [1] : (!none) -> !two
  %1 = scull.reduce_mean %x axes = [1] : (!none) -> !two
  %2 = scull.reduce_max %x axes = [1] allow_empty : (!none) -> !two
  %3 = scull.reduce_min %n axes = [1] allow_empty : (tensor<2x0xi32>) -> !i
  %4 = scull.reduce_max %x axes = [0] : (!none) -> tensor<0xf32>
  return %0, %1, %2, %3, %4 : !two, !two, !two, !i, tensor<0xf32>
}

// RUN: %check-entry sources 4xf32=10,20,30,40
// SOURCES:      [1, -2, 0.5, 0]
// SOURCES-NEXT: [11, 18, 30.5, 40]
// SOURCES-NEXT: 4
// SOURCES-NEXT: [true, false, false, true]
// SOURCES-NEXT: [10, 20, 30, 40]
// SOURCES-NEXT: [10, 20, 30, 40]
func.func @sources(%x: !t) -> (!t, !t, tensor<i64>, !m, !t, !t) {
  %table = scull.constant dense<[1.0, -2.0, 0.5, 0.0]> : !t
  %sum = scull.add %x, %table : !t
  %size = scull.dim %x axis = -1 : !t
  %count = scull.from_index %size : tensor<i64>
  %mask = scull.constant dense<[true, false, false, true]> : !m
  return %table, %sum, %count, %mask, %x, %x : !t, !t, tensor<i64>, !m, !t, !t
}
