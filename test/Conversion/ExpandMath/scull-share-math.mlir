// RUN: scull-opt %s --scull-share-math=limit=90 | FileCheck %s

// CHECK-LABEL: @long(
// CHECK: %[[FIRST:.+]] = llvm.call @[[SIN:.+]](%{{.+}}) : (f32) -> f32
// CHECK: llvm.call @[[SIN]](%[[FIRST]])
func.func @long(%x: f32) -> f32 {
  %0 = math.sin %x fastmath<fast> : f32
  %1 = math.sin %0 : f32
  return %1 : f32
}

// CHECK-LABEL: @short(
// CHECK: math.fma
// CHECK: scf.if
// CHECK-NEXT: llvm.call @[[RARE:.+]](%
// CHECK: math.exp
func.func @short(%x: f32) -> f32 {
  %0 = math.sin %x : f32
  %1 = math.exp %0 : f32
  return %1 : f32
}

// The two share their reduction, however long the block.
// CHECK-LABEL: @pair(
// CHECK: scf.if
// CHECK-NEXT: llvm.call @[[RARE]](%
// CHECK-NOT: llvm.call
// CHECK: return
func.func @pair(%x: f32) -> (f32, f32) {
  %0 = math.sin %x : f32
  %1 = math.cos %x : f32
  return %0, %1 : f32, f32
}

// Each type has its own copy, and a square stays a product.
// CHECK-LABEL: @mixed(
// CHECK: llvm.call @[[WIDE:.+]](%{{.+}}) : (vector<4xf64>)
// CHECK: llvm.call @[[POW:.+]](%{{.+}}, %{{.+}}) : (vector<4xf64>, vector<4xf64>)
// CHECK-NEXT: math.powf
// CHECK-NEXT: math.sqrt
func.func @mixed(%x: vector<4xf64>) -> vector<4xf64> {
  %two = arith.constant dense<2.0> : vector<4xf64>
  %other = arith.constant dense<2.5> : vector<4xf64>
  %0 = math.sin %x : vector<4xf64>
  %1 = math.powf %0, %other : vector<4xf64>
  %2 = math.powf %1, %two : vector<4xf64>
  %3 = math.sqrt %2 : vector<4xf64>
  return %3 : vector<4xf64>
}

// CHECK: llvm.func internal @[[SIN]](%[[X:.+]]: f32)
// CHECK-NEXT: math.sin %[[X]] : f32
// CHECK: llvm.func internal @[[WIDE]](
// CHECK: llvm.func internal @[[POW]](
// CHECK: llvm.func internal @[[RARE]]({{.*}}"cold"
// CHECK: arith.muli {{.*}} : i64
// CHECK-NOT: llvm.func
