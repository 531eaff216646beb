// RUN: scull-opt %s --scull-expand-math \
// RUN:   | FileCheck %s --implicit-check-not='math.{{exp|tanh|erf|log|powf|sin|cos}}'
// RUN: scull-opt %s --scull-expand-math=halves | FileCheck %s --check-prefix=HALVES

// CHECK-LABEL: @vectors(
// CHECK: {{math.fma|arith.mulf}} %{{.+}} : vector<8xf32>
func.func @vectors(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  %1 = math.expm1 %0 : vector<8xf32>
  %2 = math.tanh %1 : vector<8xf32>
  %3 = math.erf %2 : vector<8xf32>
  %4 = math.log %3 : vector<8xf32>
  %5 = math.log1p %4 : vector<8xf32>
  %6 = math.powf %5, %x : vector<8xf32>
  return %6 : vector<8xf32>
}

// CHECK-LABEL: @scalars(
// CHECK: {{math.fma|arith.mulf}} %{{.+}} : f64
func.func @scalars(%x: f64) -> f64 {
  %0 = math.exp %x : f64
  %1 = math.expm1 %0 : f64
  %2 = math.tanh %1 : f64
  %3 = math.erf %2 : f64
  %4 = math.log %3 : f64
  %5 = math.log1p %4 : f64
  %6 = math.powf %5, %x : f64
  return %6 : f64
}

// Huge angles are reduced with integers, in a branch of their own.
// CHECK-LABEL: @angles(
// CHECK-NOT: i64
// CHECK: scf.if
// CHECK: arith.muli %{{.+}} : vector<8xi64>
func.func @angles(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.sin %x : vector<8xf32>
  %1 = math.cos %0 : vector<8xf32>
  return %1 : vector<8xf32>
}

// CHECK-LABEL: @wide_angles(
// CHECK-COUNT-2: scf.if
func.func @wide_angles(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.sin %x : vector<4xf64>
  %1 = math.cos %0 : vector<4xf64>
  return %1 : vector<4xf64>
}

// CHECK-LABEL: @constant_exponent(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[SQUARE:.+]] = arith.mulf %[[X]], %[[X]]
// CHECK-NEXT: return %[[SQUARE]]
func.func @constant_exponent(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %0 = math.powf %x, %two : f32
  return %0 : f32
}

// CHECK-LABEL: @bfloat(
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: arith.shli
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: arith.trunci %{{.+}} to vector<8xi16>
// CHECK-NOT: arith.{{extf|truncf}}
// CHECK: return
// The reference shows this function.
func.func @bfloat(%x: vector<8xbf16>) -> vector<8xbf16> {
  %0 = arith.extf %x : vector<8xbf16> to vector<8xf32>
  %1 = arith.truncf %0 : vector<8xf32> to vector<8xbf16>
  return %1 : vector<8xbf16>
}

// Setting the last bit of an inexact f32 keeps two roundings from differing from one.
// CHECK-LABEL: @double_to_half(
// CHECK: arith.truncf %{{.+}} : f64 to f32
// CHECK: arith.ori
// CHECK: arith.truncf %{{.+}} : f32 to f16
func.func @double_to_half(%x: f64) -> f16 {
  %0 = arith.truncf %x : f64 to f16
  return %0 : f16
}

// CHECK-LABEL: @half_arithmetic(
// CHECK: %[[SUM:.+]] = arith.addf %{{.+}} : f32
// CHECK: arith.truncf %[[SUM]] : f32 to f16
func.func @half_arithmetic(%x: f16, %y: f16) -> f16 {
  %0 = arith.addf %x, %y : f16
  return %0 : f16
}

// CHECK-LABEL: @division(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: i32, %[[Y:[a-z0-9_]+]]:
// CHECK: %[[THREE:.+]] = arith.constant 3
// CHECK: %[[SAFE:.+]] = arith.select %{{[a-z0-9_]+}}, %{{[a-z0-9_]+}}, %[[Y]]
// CHECK: %[[QUOTIENT:.+]] = arith.divsi %[[X]], %[[SAFE]]
// CHECK-NEXT: arith.remsi %[[QUOTIENT]], %[[THREE]]
func.func @division(%x: i32, %y: i32) -> i32 {
  %three = arith.constant 3 : i32
  %0 = arith.divsi %x, %y : i32
  %1 = arith.remsi %0, %three : i32
  return %1 : i32
}

// CHECK-LABEL: @halves(
// CHECK: arith.extf
// CHECK: arith.truncf
// HALVES-LABEL: @halves(
// HALVES-NOT: arith.{{extf|truncf}}
// HALVES: return
func.func @halves(%x: f16, %y: f32) -> (f32, f16) {
  %0 = arith.extf %x : f16 to f32
  %1 = arith.truncf %y : f32 to f16
  return %0, %1 : f32, f16
}
