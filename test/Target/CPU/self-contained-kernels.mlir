// Scratch and temporaries come from the runtime, and math is inline, so a kernel
// neither allocates nor calls.
// RUN: scull-opt %s --scull-cpu-pipeline="isa=avx2 compile-to=vectors" \
// RUN:   | FileCheck %s --check-prefix=VECTORS --implicit-check-not=memref.alloc
// RUN: scull-opt %s --scull-cpu-pipeline=isa=avx2 | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline=isa=avx512 | FileCheck %s
// RUN: scull-opt %s --scull-cpu-pipeline=isa=neon | FileCheck %s

// VECTORS: rt.arena
// VECTORS: func.func private @{{[a-z0-9_]+}}(%{{[a-z0-9_]+}}: index, %[[SCRATCH:[a-z0-9_]+]]: memref<?xi8>
// VECTORS: memref.view %[[SCRATCH]]

// CHECK-NOT: @malloc
// CHECK: llvm.func internal @kernel_0(
// CHECK-NOT: {{llvm.call @|llvm.alloca|llvm.intr.exp}}

!matrix = tensor<1024x?xbf16>

func.func @softmax_and_sums(%x: !matrix) -> (!matrix, tensor<?xbf16>) {
  %exp = scull.exp %x : !matrix
  %sum = scull.rowwise_sum %exp : (!matrix) -> tensor<1024xbf16>
  %0 = scull.div %exp, %sum axis = 0 : (!matrix, tensor<1024xbf16>) -> !matrix
  %1 = scull.colwise_sum %0 : (!matrix) -> tensor<?xbf16>
  return %0, %1 : !matrix, tensor<?xbf16>
}
