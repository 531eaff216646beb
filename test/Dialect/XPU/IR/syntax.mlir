// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xi32, #xpu.space<shared>>
!tag = memref<1xindex, #xpu.space<local>>

// CHECK-LABEL: xpu.kernel @empty() {
xpu.kernel @empty() {
}

// CHECK-LABEL: xpu.kernel @memory(
// CHECK-SAME: %[[X:.+]]: memref<?xf32, #xpu.space<global>>, %[[SIZE:.+]]: index, %[[INSIDE:.+]]: i1) {
xpu.kernel @memory(%x: !global, %size: index, %inside: i1) {
  // CHECK: %[[CORE:.+]] = xpu.core_id
  // CHECK: %[[CLUSTER:.+]] = xpu.cluster_id
  %core = xpu.core_id
  %cluster = xpu.cluster_id
  // CHECK: %[[EVEN:.+]] = xpu.array "even" : memref<32xf32, #xpu.space<local>>
  // CHECK: %[[ODD:.+]] = xpu.array "odd" streamed : memref<32xf32, #xpu.space<local>>
  // CHECK: %[[TAG:.+]] = xpu.array "tag" : memref<1xindex, #xpu.space<local>>
  %even = xpu.array "even" : !local
  %odd = xpu.array "odd" streamed : !local
  %tag = xpu.array "tag" : !tag
  // CHECK: %[[NOW:.+]], %[[NEXT:.+]] = xpu.alternate %[[CORE]], %[[EVEN]], %[[ODD]] : memref<32xf32,
  %now, %next = xpu.alternate %core, %even, %odd : !local
  // CHECK: xpu.dma %[[SIZE]] from %[[X]][%[[CLUSTER]]] to %[[NEXT]][%[[CORE]]] : memref<?xf32, {{.*}}, memref<32xf32,
  // CHECK: xpu.dma %[[SIZE]] from %[[NOW]][%[[CORE]]] to %[[X]][%[[CLUSTER]]] : memref<32xf32, {{.*}}, memref<?xf32,
  xpu.dma %size from %x[%cluster] to %next[%core] : !global, !local
  xpu.dma %size from %now[%core] to %x[%cluster] : !local, !global
  // CHECK: xpu.read %[[X]][%[[CORE]]] of %[[SIZE]] if %[[INSIDE]] through %[[EVEN]], %[[TAG]] :
  %element = xpu.read %x[%core] of %size if %inside through %even, %tag : !global, !local, !tag
  // CHECK: xpu.fence all
  // CHECK: xpu.fence shared
  // CHECK: xpu.fence local
  // CHECK: xpu.barrier
  xpu.fence all
  xpu.fence shared
  xpu.fence local
  xpu.barrier
}

// CHECK-LABEL: @launches(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[SIZE:.+]]: index, %[[FITS:.+]]: i1)
func.func @launches(%x: !global, %size: index, %fits: i1) {
  %least = arith.constant 1 : index
  %most = arith.constant 255 : index
  // CHECK: xpu.grid %c1 {
  xpu.grid %least {
  }
  // CHECK: xpu.grid %[[SIZE]] when %[[FITS]] {
  // CHECK-NEXT: xpu.barrier
  xpu.grid %size when %fits {
    xpu.barrier
  }
  // CHECK: xpu.launch @empty clusters %c255 (){{$}}
  xpu.launch @empty clusters %most ()
  // CHECK: xpu.launch @memory clusters %c1 when %[[FITS]] (%[[X]], %[[SIZE]], %[[FITS]]) : memref<{{.*}}>, index, i1
  xpu.launch @memory clusters %least when %fits (%x, %size, %fits) : !global, index, i1
  return
}

// CHECK-LABEL: xpu.kernel @exchanges(
// CHECK-SAME: %[[X:.+]]: memref<{{.*}}>, %[[WRITES:.+]]: i1)
xpu.kernel @exchanges(%x: !global, %writes: i1) {
  %peer = arith.constant 1 : index
  %peers = arith.constant 16 : index
  %team = arith.constant 2 : index
  %teams = arith.constant 4 : index
  %row = arith.constant 3 : index
  %rows = arith.constant 8 : index
  %at = arith.constant 32 : index
  // CHECK: %[[PART:.+]] = xpu.array
  %part = xpu.array "part" : !local
  // CHECK: xpu.all_reduce maximumf %[[PART]] peer %c1 of %c16 team %c2 of %c4 : memref<32xf32,
  xpu.all_reduce maximumf %part peer %peer of %peers team %team of %teams : !local
  // CHECK: xpu.broadcast %[[PART]] from %[[X]][%c32] peer %c1 of %c16 team %c2 of %c4 :
  // CHECK: xpu.broadcast in_place %[[PART]] from %[[X]][%c32] peer %c1 of %c16 team %c2 of %c4 :
  xpu.broadcast %part from %x[%at] peer %peer of %peers team %team of %teams : !local, !global
  xpu.broadcast in_place %part from %x[%at] peer %peer of %peers team %team of %teams
      : !local, !global
  // CHECK: xpu.reduce addf %[[PART]] into %[[X]][%c32] peer %c1 of %c16 team %c2 of %c4
  // CHECK-SAME: row %c3 of %c8 if %[[WRITES]] :
  xpu.reduce addf %part into %x[%at] peer %peer of %peers team %team of %teams
      row %row of %rows if %writes : !local, !global
}

// CHECK-LABEL: xpu.kernel @vectors(
// CHECK-SAME: %[[AT:.+]]: index, %[[N:.+]]: i32)
xpu.kernel @vectors(%at: index, %n: i32) {
  // CHECK: %[[HALF:.+]] = arith.constant
  // CHECK: %[[FLOATS:.+]] = xpu.array
  // CHECK: %[[INTS:.+]] = xpu.array "integers" : memref<32xi32, #xpu.space<shared>>
  %half = arith.constant 0.5 : f32
  %floats = xpu.array "floats" : !local
  %integers = xpu.array "integers" : !shared
  // CHECK: %[[X:.+]] = xpu.vload %[[FLOATS]][%[[AT]]] if %[[N]] : memref<32xf32,
  // CHECK: %[[I:.+]] = xpu.vload %[[INTS]][%[[AT]]] : memref<32xi32,
  // CHECK: %[[Y:.+]] = xpu.vsplat %[[HALF]] : f32
  %x = xpu.vload %floats[%at] if %n : !local
  %i = xpu.vload %integers[%at] : !shared
  %y = xpu.vsplat %half : f32
  // CHECK: %[[Z:.+]] = xpu.vbinary mul %[[HALF]], %[[X]] : f32, vector<16xf32>
  // CHECK: xpu.vbinary sub %[[X]], %[[Y]] : vector<16xf32>, vector<16xf32>
  // CHECK: %[[J:.+]] = xpu.vbinary srl %[[N]], %[[I]] : i32, vector<16xi32>
  %z = xpu.vbinary mul %half, %x : f32, vector<16xf32>
  %difference = xpu.vbinary sub %x, %y : vector<16xf32>, vector<16xf32>
  %j = xpu.vbinary srl %n, %i : i32, vector<16xi32>
  // CHECK: %[[SUM:.+]] = xpu.vmac %[[X]], %[[Y]], %[[Z]]
  // CHECK: %[[MASK:.+]] = xpu.vcompare le %[[X]], %[[Y]]
  // CHECK: %[[K:.+]] = xpu.vselect %[[MASK]], %[[I]], %[[J]] : vector<16xi32>
  %sum = xpu.vmac %x, %y, %z
  %mask = xpu.vcompare le %x, %y
  %k = xpu.vselect %mask, %i, %j : vector<16xi32>
  // CHECK: xpu.vstore %[[SUM]], %[[FLOATS]][%[[AT]]] if %[[MASK]] : memref<32xf32,
  // CHECK: xpu.vstore %[[K]], %[[INTS]][%[[AT]]] : memref<32xi32,
  xpu.vstore %sum, %floats[%at] if %mask : !local
  xpu.vstore %k, %integers[%at] : !shared
}
