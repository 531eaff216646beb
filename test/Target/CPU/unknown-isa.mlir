// RUN: scull-opt %s --scull-cpu-tile=isa=mmx --verify-diagnostics
// RUN: scull-opt %s --scull-cpu-block-sums=isa=mmx --verify-diagnostics
// RUN: scull-opt %s --scull-cpu-vectorize=isa=mmx --verify-diagnostics

// expected-error @below {{unknown isa 'mmx': expected host, sse, avx2, avx512 or neon}}
func.func @main() {
  return
}
