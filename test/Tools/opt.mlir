// What scull-opt prints, after its own passes or upstream's, scull-run runs.

// DEFINE: %{runs} = scull-run - --input=2xf32=3,-4 | FileCheck %s
// CHECK: {{^}}7{{$}}
// RUN: scull-opt %s --scull-cpu-pipeline | %{runs}
// RUN: scull-opt %s --scull-cpu-pipeline='isa=sse' | %{runs}
// RUN: scull-opt %s --mlir-print-op-generic | %{runs}
// RUN: scull-opt %s --scull-cpu-pipeline='compile-to=linalg' \
// RUN:   | scull-opt --linalg-fuse-elementwise-ops --canonicalize | %{runs}

// RUN: cp %s %t.mlir && scull-opt %t.mlir --scull-decompose -o %t.mlir
// RUN: grep scull.abs %t.mlir && cat %t.mlir | %{runs}

// RUN: scull-opt --show-dialects | grep 'plan,.*rt,.*scull,.*transform'
// RUN: %fails "unknown stage 'done'" scull-opt %s --scull-cpu-pipeline='compile-to=done'
// RUN: %fails "no such option speed" scull-opt %s --scull-cpu-pipeline='speed=11'
// RUN: %fails "abacus" scull-opt %s --scull-cpu-pipeline='isa=abacus'

func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
  %0 = scull.l1_norm %x : (tensor<2xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
