// plan.read touches only the lanes of its mask, as others may be out of range.
// RUN: scull-opt %s --scull-cpu-vectorize=isa=avx2 --canonicalize --cse \
// RUN:   | FileCheck %s --implicit-check-not=plan.read --implicit-check-not=vector.load \
// RUN:       --implicit-check-not=vector.gather

#map = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}

// CHECK-LABEL: @consecutive(
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult,
// CHECK: %[[ANY:.+]] = vector.reduction <or>, %[[INSIDE]]
// CHECK: %[[READ:.+]] = scf.if %[[ANY]]
// CHECK: vector.maskedload %{{.+}}[%{{.+}}], %[[INSIDE]],
// CHECK: vector.store %[[READ]],
func.func @consecutive(%x: memref<250xf32>, %out: memref<256xf32>) {
  %start = arith.constant 3 : index
  %size = arith.constant 250 : index
  linalg.generic #map outs(%out : memref<256xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %at = arith.subi %i, %start : index
    %inside = arith.cmpi ult, %at, %size : index
    %element = plan.read %x[%at] if %inside : memref<250xf32>
    linalg.yield %element : f32
  }
  return
}

// CHECK-LABEL: @backwards(
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult,
// CHECK: %[[READ:.+]] = scf.if
// CHECK: %[[TURNED:.+]] = vector.shuffle %[[INSIDE]], %[[INSIDE]] [7, 6, 5, 4, 3, 2, 1, 0]
// CHECK-NEXT: vector.maskedload {{.*}}], %[[TURNED]],
// CHECK-NEXT: vector.shuffle {{.*}} [7, 6, 5, 4, 3, 2, 1, 0]
// CHECK: vector.store %[[READ]],
func.func @backwards(%x: memref<250xf32>, %out: memref<256xf32>) {
  %size = arith.constant 250 : index
  linalg.generic #map outs(%out : memref<256xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %at = arith.subi %size, %i : index
    %inside = arith.cmpi ult, %at, %size : index
    %element = plan.read %x[%at] if %inside : memref<250xf32>
    linalg.yield %element : f32
  }
  return
}

// The lanes outside load element 0.
// CHECK-LABEL: @scattered(
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult,
// CHECK: arith.select %[[INSIDE]], {{.*}} vector<8xindex>
// CHECK-COUNT-8: memref.load
// CHECK: arith.select %[[INSIDE]], {{.*}} vector<8xf32>
func.func @scattered(%x: memref<250xf32>, %out: memref<256xf32>) {
  %size = arith.constant 250 : index
  linalg.generic #map outs(%out : memref<256xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %at = arith.muli %i, %i : index
    %inside = arith.cmpi ult, %at, %size : index
    %element = plan.read %x[%at] if %inside : memref<250xf32>
    linalg.yield %element : f32
  }
  return
}
