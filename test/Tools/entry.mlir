// RUN: split-file %s %t

// RUN: scull-run %t/one-public.mlir | grep -x 2
// RUN: scull-run %t/one-public.mlir --entry=hidden | grep -x 1
// RUN: %fails "no function named 'other'; choose an entry from hidden, shown" \
// RUN:   scull-run %t/one-public.mlir --entry=other
//--- one-public.mlir
func.func private @hidden() -> tensor<f32> {
  %0 = scull.scalar 1 : tensor<f32>
  return %0 : tensor<f32>
}
func.func @shown() -> tensor<f32> {
  %0 = call @hidden() : () -> tensor<f32>
  %1 = scull.add %0, %0 : tensor<f32>
  return %1 : tensor<f32>
}

// RUN: %fails "no function named 'main'; choose an entry from a, b" scull-run %t/two.mlir
//--- two.mlir
func.func @a() { return }
func.func @b() { return }

// RUN: %fails "the program has no function" scull-run %t/none.mlir
//--- none.mlir
