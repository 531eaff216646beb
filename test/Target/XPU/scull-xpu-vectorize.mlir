// RUN: scull-opt %s --scull-xpu-vectorize --cse | FileCheck %s --implicit-check-not=linalg.

#each = affine_map<(i) -> (i)>
#none = affine_map<(i) -> ()>
!local = memref<64xf32, #xpu.space<local>>
!scalar = memref<f32, strided<[]>, #xpu.space<local>>

// What is the same in every lane is computed once, and stays a scalar.
// CHECK-LABEL: @whole_vectors(
// CHECK: %[[X:.+]] = xpu.array "x"
// CHECK: %[[OUT:.+]] = xpu.array "out"
// CHECK: %[[ROOT:.+]] = math.sqrt
// CHECK: scf.for %[[I:.+]] = %c0 to %c64 step %c16
// CHECK-NEXT: %[[IN:.+]] = xpu.vload %[[X]][%[[I]]] :
// CHECK-NEXT: %[[PRODUCT:.+]] = xpu.vbinary mul %[[ROOT]], %[[IN]] : f32, vector<16xf32>
// CHECK-NEXT: xpu.vstore %[[PRODUCT]], %[[OUT]][%[[I]]] :
func.func @whole_vectors(%clusters: index, %scale: f32) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %root = math.sqrt %scale : f32
      %0 = arith.mulf %in, %root : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: @tail(
// CHECK: scf.for %{{.+}} = %c0 to %c40 step %c16
// CHECK: %[[TAIL:.+]] = arith.subi {{.*}}"tail"
// CHECK: xpu.vload {{.*}} if %[[TAIL]]
// CHECK: xpu.vstore {{.*}} if %[[TAIL]]
func.func @tail(%clusters: index) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    %xs = memref.reinterpret_cast %x to offset: [0], sizes: [40], strides: [1]
        : !local to memref<40xf32, strided<[1]>, #xpu.space<local>>
    %outs = memref.reinterpret_cast %out to offset: [0], sizes: [40], strides: [1]
        : !local to memref<40xf32, strided<[1]>, #xpu.space<local>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : memref<40xf32, strided<[1]>, #xpu.space<local>>)
        outs(%outs : memref<40xf32, strided<[1]>, #xpu.space<local>>) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %in, %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: @row_of_8(
// CHECK: xpu.vload {{.*}} if %c255_i32
// CHECK: xpu.vbinary mul
func.func @row_of_8(%clusters: index) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    %xs = memref.reinterpret_cast %x to offset: [0], sizes: [8], strides: [1]
        : !local to memref<8xf32, strided<[1]>, #xpu.space<local>>
    %outs = memref.reinterpret_cast %out to offset: [0], sizes: [8], strides: [1]
        : !local to memref<8xf32, strided<[1]>, #xpu.space<local>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : memref<8xf32, strided<[1]>, #xpu.space<local>>)
        outs(%outs : memref<8xf32, strided<[1]>, #xpu.space<local>>) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %in, %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: @row_of_7(
// CHECK-NOT: xpu.v
// CHECK: scf.for %{{.+}} = %c0 to %c7 step %c1
// CHECK: arith.mulf {{.*}} : f32
// CHECK-NOT: xpu.v
func.func @row_of_7(%clusters: index) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    %xs = memref.reinterpret_cast %x to offset: [0], sizes: [7], strides: [1]
        : !local to memref<7xf32, strided<[1]>, #xpu.space<local>>
    %outs = memref.reinterpret_cast %out to offset: [0], sizes: [7], strides: [1]
        : !local to memref<7xf32, strided<[1]>, #xpu.space<local>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : memref<7xf32, strided<[1]>, #xpu.space<local>>)
        outs(%outs : memref<7xf32, strided<[1]>, #xpu.space<local>>) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %in, %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// The scalar unit brings the elements to an aligned array, and takes them back.
// CHECK-LABEL: @unaligned(
// CHECK: %[[X:.+]] = xpu.array "x"
// CHECK: %[[OUT:.+]] = xpu.array "out"
// CHECK: %[[LANES:.+]] = xpu.array "lanes"
// CHECK: memref.load %[[X]][
// CHECK: xpu.vload %[[LANES]][
// CHECK: xpu.vbinary mul
// CHECK: memref.store %{{.+}}, %[[OUT]][
func.func @unaligned(%clusters: index) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    %xs = memref.reinterpret_cast %x to offset: [3], sizes: [32], strides: [1]
        : !local to memref<32xf32, strided<[1], offset: 3>, #xpu.space<local>>
    %outs = memref.reinterpret_cast %out to offset: [3], sizes: [32], strides: [1]
        : !local to memref<32xf32, strided<[1], offset: 3>, #xpu.space<local>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%xs : memref<32xf32, strided<[1], offset: 3>, #xpu.space<local>>)
        outs(%outs : memref<32xf32, strided<[1], offset: 3>, #xpu.space<local>>) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %in, %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// The two independent ops share one loop over the lanes.
// CHECK-LABEL: @division(
// CHECK: %[[LANES:.+]] = xpu.array "lanes" : memref<16xf32,
// CHECK: scf.for {{.*}} step %c16
// CHECK: %[[SQUARE:.+]] = xpu.vbinary mul
// CHECK: xpu.vstore %[[SQUARE]], %[[LANES]][%c0]
// CHECK: scf.for %[[LANE:.+]] = %c0 to %c16 step %c1
// CHECK: %[[ONE:.+]] = memref.load %[[LANES]][%[[LANE]]]
// CHECK-NEXT: arith.divf %{{.+}}, %[[ONE]] : f32
// CHECK-NEXT: math.sqrt %[[ONE]] : f32
// CHECK-NOT: scf.for
// CHECK: xpu.vbinary add
// CHECK-NOT: scf.for
func.func @division(%clusters: index, %scale: f32) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %square = arith.mulf %in, %in : f32
      %quotient = arith.divf %scale, %square : f32
      %root = math.sqrt %square : f32
      %0 = arith.addf %quotient, %root : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// The device has no greater-than, and NaN must pass an unordered comparison.
// CHECK-LABEL: @select(
// CHECK: %[[LIMIT:.+]] = xpu.vsplat
// CHECK: %[[IN:.+]] = xpu.vload
// CHECK: %[[ABOVE:.+]] = xpu.vcompare lt %[[LIMIT]], %[[IN]]
// CHECK: %[[MASK:.+]] = arith.xori %[[ABOVE]], %c65535_i32
// CHECK: xpu.vselect %[[MASK]], %[[IN]], %[[LIMIT]]
func.func @select(%clusters: index, %scale: f32) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %keeps = arith.cmpf ule, %in, %scale : f32
      %0 = arith.select %keeps, %in, %scale : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: @fused_multiply_add(
// CHECK: %[[ADDEND:.+]] = xpu.vsplat
// CHECK: %[[IN:.+]] = xpu.vload
// CHECK: xpu.vmac %[[IN]], %[[IN]], %[[ADDEND]]
func.func @fused_multiply_add(%clusters: index, %scale: f32) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%x : !local) outs(%out : !local) {
    ^bb0(%in: f32, %old: f32):
      %0 = math.fma %in, %in, %scale : f32
      linalg.yield %0 : f32
    }
  }
  return
}

// Lanes past the end hold the identity, and the lanes are folded only once.
// CHECK-LABEL: @reduction(
// CHECK: %[[OUT:.+]] = xpu.array "out"
// CHECK: %[[LANES:.+]] = xpu.array "lanes"
// CHECK: %[[ONE:.+]] = arith.constant 1.0
// CHECK: %[[ONES:.+]] = xpu.vsplat %[[ONE]]
// CHECK: %[[ALL:.+]] = scf.for {{.*}} step %c16 iter_args(%[[SO_FAR:.+]] = %[[ONES]])
// CHECK: %[[IN:.+]] = xpu.vload {{.*}} if %[[TAIL:.+]] :
// CHECK: %[[PADDED:.+]] = xpu.vselect %[[TAIL]], %[[IN]], %[[ONES]]
// CHECK: xpu.vbinary mul %[[SO_FAR]], %[[PADDED]]
// CHECK: xpu.vstore %[[ALL]], %[[LANES]][
// CHECK: %[[FOLDED:.+]] = scf.for %{{.+}} = %c0 to %c16 step %c1
// CHECK: %[[OLD:.+]] = memref.load %[[OUT]][
// CHECK: arith.mulf %[[OLD]], %[[FOLDED]]
func.func @reduction(%clusters: index) {
  xpu.grid %clusters {
    %x = xpu.array "x" : !local
    %out = xpu.array "out" : !local
    %xs = memref.reinterpret_cast %x to offset: [0], sizes: [40], strides: [1]
        : !local to memref<40xf32, strided<[1]>, #xpu.space<local>>
    %sum = memref.reinterpret_cast %out to offset: [0], sizes: [], strides: [] : !local to !scalar
    linalg.generic {indexing_maps = [#each, #none], iterator_types = ["reduction"]}
        ins(%xs : memref<40xf32, strided<[1]>, #xpu.space<local>>)
        outs(%sum : !scalar) {
    ^bb0(%in: f32, %old: f32):
      %0 = arith.mulf %old, %in : f32
      linalg.yield %0 : f32
    }
  }
  return
}
