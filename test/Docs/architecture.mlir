// The example of docs/architecture.md, whose listings are the CHECK lines.
// RUN: %python %S/Inputs/check_stages.py %s %root/docs/architecture.md

// A listing that differs from the IR fails the test.
// RUN: sed 's/scull.sub %%x, %%max/scull.sub %%max, %%x/' %root/docs/architecture.md > %t.md
// RUN: not %python %S/Inputs/check_stages.py %s %t.md 2>&1 | FileCheck %s
// CHECK: the listing of the primitives stage is stale

func.func @main(%x: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
  %y = scull.softmax %x : tensor<4096x1024xf32>
  return %y : tensor<4096x1024xf32>
}
