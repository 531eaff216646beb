// RUN: cp %s '%t"&.mlir' && scull-run '%t"&.mlir' --explain=dot | FileCheck %s
// RUN: %fails "--bench takes json or nothing" scull-run %s --bench=dot

// CHECK: digraph kernels {
// CHECK: kernel0 [{{.*}}\"&amp;.mlir:{{[0-9]+}} scull.l1_norm\l"];
// CHECK: kernel1 [{{.*}}not merged with kernel 0
// CHECK: [[X:tensor[0-9]]] [label="argument 0\n4096x4096xf32"];
// CHECK-NEXT: [[X]] -> kernel0;
// CHECK-NEXT: [[X]] -> kernel1;
// CHECK-NEXT: [[NORM:tensor[0-9]]] [label="temporary\nf32", style=dashed];
// CHECK-NEXT: kernel0 -> [[NORM]];
// CHECK-NEXT: [[NORM]] -> kernel1;
// CHECK-NEXT: [[Y:tensor[0-9]]] [label="result 0\n4096x4096xf32"];
// CHECK-NEXT: kernel1 -> [[Y]];
!matrix = tensor<4096x4096xf32>
func.func @main(%x: !matrix) -> !matrix {
  %norm = scull.l1_norm %x : (!matrix) -> tensor<f32>
  %y = scull.div %x, %norm : (!matrix, tensor<f32>) -> !matrix
  return %y : !matrix
}
