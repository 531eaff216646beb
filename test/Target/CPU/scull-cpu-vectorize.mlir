// RUN: scull-opt %s --linalg-generalize-named-ops --scull-cpu-vectorize=isa=avx2 --canonicalize --cse \
// RUN:   | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=vector.masked \
// RUN:       --implicit-check-not=vector.gather --implicit-check-not=vector.scatter

// Full vectors in the loop, and one tail after it. Masked stores are slow here.
// CHECK-LABEL: @tail(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<1003xf32>, %[[OUT:[a-z0-9_]+]]:
// CHECK: scf.for
// CHECK: vector.load %[[X]]
// CHECK: vector.store %{{[a-z0-9_]+}}, %[[OUT]]
// CHECK: {{^ *}}}
// CHECK: vector.maskedload %[[X]][%c1000]
// CHECK: vector.store %{{[0-9]+}}, %[[OUT]][%c1000] : {{.*}}, vector<2xf32>
// CHECK: vector.store %{{[0-9]+}}, %[[OUT]][%c1002] : {{.*}}, vector<1xf32>
func.func @tail(%x: memref<1003xf32>, %out: memref<1003xf32>) {
  linalg.negf ins(%x : memref<1003xf32>) outs(%out : memref<1003xf32>)
  return
}

// The accumulator is several registers wide, and is stored once at the end.
// CHECK-LABEL: @sum(
// CHECK-SAME: %[[TOTAL:[a-z0-9_]+]]: memref<f32>
// CHECK: scf.for {{.*}} iter_args(%[[SUMS:[a-z0-9_]+]] = %{{[a-z0-9_]+}}) -> (vector<{{16|32|64}}xf32>)
// CHECK-NOT: store
// CHECK: %[[NEXT:.+]] = arith.addf %[[SUMS]],
// CHECK-NEXT: scf.yield %[[NEXT]]
// CHECK: memref.store %{{[a-z0-9_]+}}, %[[TOTAL]][]
func.func @sum(%x: memref<1024xf32>, %total: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<1024xf32>) outs(%total : memref<f32>) dimensions = [0]
  return
}

// Four rows share one load and one store of the sums, in memory order.
// CHECK-LABEL: @column_sums(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<64x256xf32>, %[[SUMS:[a-z0-9_]+]]:
// CHECK: %[[FOUR:.+]] = arith.constant 4 : index
// CHECK: scf.for {{.*}} step %[[FOUR]] {
// CHECK: scf.for %[[COLUMN:[a-z0-9_]+]] =
// CHECK-COUNT-4: vector.load %[[X]][%{{[a-z0-9_]+}}, %[[COLUMN]]]
// CHECK-NOT: vector.load %[[X]]
// CHECK: vector.store %{{[a-z0-9_]+}}, %[[SUMS]][%[[COLUMN]]]
// CHECK-NOT: vector.store
func.func @column_sums(%x: memref<64x256xf32>, %sums: memref<256xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<64x256xf32>) outs(%sums : memref<256xf32>) dimensions = [0]
  return
}

// No element moves alone, and each store is a whole cache line.
// CHECK-LABEL: @transpose(
// CHECK-NOT: {{memref.load|memref.store|vector.insert|vector.extract}}
// CHECK: vector.shuffle
// CHECK-NOT: {{memref.load|memref.store|vector.insert|vector.extract}}
// CHECK: vector.store {{.*}}, vector<16xf32>
// CHECK-NOT: {{memref.load|memref.store|vector.insert|vector.extract}}
// CHECK: return
func.func @transpose(%x: memref<64x64xf32>, %out: memref<64x64xf32>) {
  linalg.transpose ins(%x : memref<64x64xf32>) outs(%out : memref<64x64xf32>) permutation = [1, 0]
  return
}

// The inner loop follows the input's rows, in steps of 8, unless the result's
// rows would then collide in the cache.
// CHECK-LABEL: @transpose_to_odd_rows(
// CHECK: scf.for {{.*}} to %c480 step %c16
// CHECK: scf.for {{.*}} to %c64 step %c8
func.func @transpose_to_odd_rows(%x: memref<480x64xf32>, %out: memref<64x480xf32>) {
  linalg.transpose ins(%x : memref<480x64xf32>) outs(%out : memref<64x480xf32>) permutation = [1, 0]
  return
}

// CHECK-LABEL: @transpose_to_colliding_rows(
// CHECK: scf.for {{.*}} to %c64 step %c8
// CHECK: scf.for {{.*}} to %c512 step %c16
func.func @transpose_to_colliding_rows(%x: memref<512x64xf32>, %out: memref<64x512xf32>) {
  linalg.transpose ins(%x : memref<512x64xf32>) outs(%out : memref<64x512xf32>) permutation = [1, 0]
  return
}

// Each lane takes a row.
// CHECK-LABEL: @short_rows(
// CHECK: %[[ROWS:.+]] = vector.load {{.*}}, vector<24xf32>
// CHECK: vector.shuffle %[[ROWS]], %[[ROWS]] [0, 3, 6, 9,
// CHECK: vector.store {{.*}}, vector<8xf32>
func.func @short_rows(%x: memref<64x3xf32>, %sums: memref<64xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<64x3xf32>) outs(%sums : memref<64xf32>) dimensions = [1]
  return
}
