// The source is C99 that needs nothing of Scull's. A path in a message stays text.
// RUN: rm -rf %t && mkdir -p %t/'a "b$(c)' && cd %t && cp %s 'odd "%%n??-\.mlir'
// RUN: scull-compile %plugins odd*.mlir --target=c -o add.c
// RUN: cc -std=c99 -pedantic-errors add.c %S/Inputs/main.c -o main -lm
// RUN: ./main | FileCheck %s
// CHECK: {{^}}6
// CHECK: odd "%n??-\.mlir:{{.*}} 'scull.add' op sizes {{[23]}} and {{[23]}} meet

// DEFINE: %{run} = scull-run %plugins %s --target=c --input=2xf32=1 --input=2xf32=2
// RUN: env TMPDIR='a "b$(c)' %{run} | grep -F '[3, 3]' && rmdir a\ *
// RUN: not env TMPDIR=absent %{run} 2>&1 | grep 'cannot make a temporary folder'
// RUN: not env CC='cc -O2' %{run} 2>&1 | grep "cannot find the C compiler 'cc -O2'"
// RUN: not env CC=false %{run} 2>&1 | grep "the C compiler 'false' failed"
// RUN: not env CC=true %{run} 2>&1 | grep 'cannot open the compiled code'

// A program resumes from each stage.
// RUN: %{run} --compile-to=slices > slices.mlir
// RUN: scull-run %plugins slices.mlir --target=c --compile-to=loops > loops.mlir
// RUN: scull-run %plugins loops.mlir --target=c --input=2xf32=1 --input=2xf32=2 | grep -F '[3, 3]'

func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %sum = scull.add %x, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}
