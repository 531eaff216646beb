// The oldest x86-64 calls the system's libraries for f16 and FMA.
// REQUIRES: x86_64
// RUN: scull-compile %s --cpu=x86-64 -o %t.so
// RUN: scull-run %t.so --input=2xf16=0,2 --input=2xf64=0,1e15 | FileCheck %s
// CHECK: [1, 7.39]
// CHECK: [0, 0.85827279317

// RUN: llvm-readelf --needed-libs %t.so | grep libgcc_s
func.func @main(%x: tensor<?xf16>, %y: tensor<?xf64>) -> (tensor<?xf16>, tensor<?xf64>) {
  %0 = scull.exp %x : tensor<?xf16>
  %1 = scull.sin %y : tensor<?xf64>
  return %0, %1 : tensor<?xf16>, tensor<?xf64>
}
