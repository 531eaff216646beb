// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=plan" \
// RUN:   | scull-opt --scull-bufferize \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=memref.alloc

// The sweep writes straight into the runtime's buffer.
// CHECK-LABEL: @result(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<?xf32>)
// CHECK-SAME: rt.signature = (tensor<?xf32>) -> tensor<?xf32>
// CHECK: %[[SIZE:.+]] = memref.dim %[[X]]
// CHECK: %[[RESULT:.+]] = rt.result 0 (%[[SIZE]]) : memref<?xf32>
// CHECK: %[[OUT:.+]] = memref.reinterpret_cast %[[RESULT]]
// CHECK: outs(%{{[a-z0-9_]+}} = %[[OUT]][0]
// CHECK: return{{$}}
func.func @result(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scull.neg %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @view(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[ODD:.+]] = memref.reinterpret_cast %[[X]] to offset: [1], sizes: [32], strides: [2]
// CHECK: ins(%{{[a-z0-9_]+}} = %[[ODD]][0]
func.func @view(%x: tensor<64xf32>) -> tensor<32xf32> {
  %odd = tensor.extract_slice %x[1] [32] [2] : tensor<64xf32> to tensor<32xf32>
  %0 = scull.neg %odd : tensor<32xf32>
  return %0 : tensor<32xf32>
}

// CHECK-LABEL: @storage_types(
// CHECK-SAME: memref<64xi16>
// CHECK: rt.result 0 : memref<64xi8>
// CHECK: arith.bitcast %{{.+}} : i16 to bf16
// CHECK: arith.extui %{{.+}} : i1 to i8
func.func @storage_types(%x: tensor<64xbf16>) -> tensor<64xi1> {
  %0 = scull.cast %x : (tensor<64xbf16>) -> tensor<64xi1>
  return %0 : tensor<64xi1>
}

// The temporary between two sweeps is not rounded to 16 bits.
// CHECK-LABEL: @temporary(
// CHECK: %[[SUM:.+]] = memref.alloc() : memref<f32>
// CHECK: outs(%{{[a-z0-9_]+}} = %[[SUM]][] addf
// CHECK: ins({{.*}} = %[[SUM]][]
func.func @temporary(%x: tensor<4194304xf16>) -> tensor<4194304xf16> {
  %sum = scull.l1_norm %x : (tensor<4194304xf16>) -> tensor<f16>
  %0 = scull.sub %x, %sum : (tensor<4194304xf16>, tensor<f16>) -> tensor<4194304xf16>
  return %0 : tensor<4194304xf16>
}

// CHECK-LABEL: @table(
// CHECK: memref.get_global @[[TABLE:[a-z0-9_]+]]
// CHECK: memref.global "private" constant @[[TABLE]] : memref<3xi32> = dense<[1, 2, 3]>
func.func @table(%x: tensor<3xi32>) -> tensor<3xi32> {
  %table = scull.constant dense<[1, 2, 3]> : tensor<3xi32>
  %0 = scull.mul %x, %table : tensor<3xi32>
  return %0 : tensor<3xi32>
}
