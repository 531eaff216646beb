// No rounding mode, and no op that some target lacks, reaches the targets.
// RUN: scull-opt %s --scull-expand-math | FileCheck %s --implicit-check-not=toward_zero \
// RUN:   --implicit-check-not=math.fpowi --implicit-check-not=_extended

// CHECK-LABEL: @toward(
// CHECK: %[[NEAREST:.+]] = arith.truncf %arg0 : f64 to f32
// CHECK: %[[BITS:.+]] = arith.bitcast %[[NEAREST]]
// CHECK: %[[LESS:.+]] = arith.subi %[[BITS]]
// CHECK: arith.select %{{.+}}, %[[LESS]], %[[BITS]]
func.func @toward(%x: f64) -> f32 {
  %0 = arith.truncf %x toward_zero : f64 to f32
  return %0 : f32
}

// CHECK-LABEL: @square(
// CHECK: %[[SQUARE:.+]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: return %[[SQUARE]]
func.func @square(%x: f32) -> f32 {
  %two = arith.constant 2 : i64
  %0 = math.fpowi %x, %two : f32, i64
  return %0 : f32
}

// CHECK-LABEL: @high(
// CHECK: %[[PRODUCT:.+]] = arith.muli %{{.+}} : i64
// CHECK: arith.shrui %[[PRODUCT]]
func.func @high(%x: i32, %y: i32) -> i32 {
  %low, %high = arith.mului_extended %x, %y : i32
  return %high : i32
}
