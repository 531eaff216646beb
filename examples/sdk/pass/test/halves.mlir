// RUN: scull-opt %plugins %s --lower-sigmoid | FileCheck %s

// CHECK-NOT: linalg
// CHECK: scull.sigmoid
func.func @main(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = scull.sigmoid %x : tensor<8xf16>
  return %y : tensor<8xf16>
}
