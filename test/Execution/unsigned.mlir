// The signature keeps its signs, although linalg has none.

// DEFINE: %{inputs} = --input=2xui8=255,1 --input=2xi8=-128,1 --input=ui64=18446744073709551615
// RUN: scull-run %s %{inputs} --check | FileCheck %s
// RUN: for stage in primitives linalg plan buffers vectors llvm; do \
// RUN:   scull-run %s --compile-to=$stage > %t.mlir && \
// RUN:   scull-run %t.mlir %{inputs} | FileCheck %s || exit; done
// RUN: scull-compile %s -o %t.so && scull-run %t.so %{inputs} | FileCheck %s
// CHECK: result 0: 2xui8
// CHECK-NEXT: [255, 200]
// CHECK-NEXT: result 1: 2xi32
// CHECK-NEXT: [127, 2]
// CHECK-NEXT: result 2: ui64
// CHECK-NEXT: 18446744073709551615

// RUN: FileCheck %s --check-prefix=HEADER --match-full-lines < %t.h
// HEADER: argument 0: 2xui8
// HEADER: result 0: 2xui8{{(; may overwrite argument 0)?}}

// DEFINE: %{rest} = --input=2xi8=0 --input=ui64=0
// RUN: %fails "2xui8" scull-run %t.so --input=2xi8=1 %{rest}
// RUN: %fails "'256' is not a value of type ui8" scull-run %s --input=2xui8=256 %{rest}
// RUN: %fails "'-1' is not a value of type ui64" scull-run %s --input=2xui8=1 --input=2xi8=0 --input=ui64=-1

// RUN: scull-run %s --compile-to=linalg | FileCheck %s --check-prefix=LINALG
// LINALG: @main(%{{.+}}: tensor<2xi8> {rt.unsigned}, %{{.+}}: tensor<2xi8>, %{{.+}}: tensor<i64> {rt.unsigned})
// LINALG-SAME: -> (tensor<2xi8> {rt.unsigned}, tensor<2xi32>, tensor<i64> {rt.unsigned})
// LINALG: arith.maxui
// LINALG: arith.extui %{{.+}} : i8 to i32
// LINALG-NEXT: linalg.yield
// LINALG: arith.extsi %{{.+}} : i8 to i32
// LINALG-NEXT: linalg.yield

func.func @main(%x: tensor<2xui8>, %y: tensor<2xi8>, %z: tensor<ui64>)
    -> (tensor<2xui8>, tensor<2xi32>, tensor<ui64>) {
  %floor = scull.constant dense<[100, 200]> : tensor<2xui8>
  %most = scull.maximum %x, %floor : tensor<2xui8>
  %a = scull.cast %x : (tensor<2xui8>) -> tensor<2xi32>
  %b = scull.cast %y : (tensor<2xi8>) -> tensor<2xi32>
  %sum = scull.add %a, %b : tensor<2xi32>
  return %most, %sum, %z : tensor<2xui8>, tensor<2xi32>, tensor<ui64>
}
