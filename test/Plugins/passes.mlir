// RUN: rm -rf %t && mkdir %t && cd %t && export TMPDIR=%t
// DEFINE: %{run} = scull-run %faulty %s --input=2xf32=2,3 --input=2xf32=5,7

// A plugin's pass has a flag of its own, and mlir-opt's ways to load it work.
// RUN: %fails "always fails" scull-opt %faulty %s --faulty=fault=fail
// RUN: %fails "always fails" scull-opt --load-pass-plugin %faulty-file %s --faulty=fault=fail

// It can join the pipeline of one target, or of one family.
// RUN: env FAULTY_STAGE=plan %{run} | grep -F '[10, 21]'
// RUN: %fails "always fails" env FAULTY_STAGE=plan %{run} --target=xpu-sim
// RUN: %fails "always fails" env FAULTY_STAGE=fences scull-opt %faulty %s --scull-xpu-pipeline
// RUN: %fails "cannot add passes after 'llvm': the stages are input," env FAULTY_STAGE=llvm %{run}
// DEFINE: %{plan} = env FAULTY_STAGE=plan
// RUN: %{plan} FAULTY_TARGET=opencl %{run} --target=cuda --explain
// RUN: %fails "always fails" %{plan} FAULTY_TARGET=opencl %{run} --target=opencl --explain
// RUN: %fails "always fails" %{plan} FAULTY_TARGET=gpu %{run} --target=cuda --explain
// RUN: %fails "the unknown target 'abacus': the targets are cpu," %{plan} FAULTY_TARGET=abacus %{run}

// RUN: %{run} --add-passes=linalg:faulty{fault=square} | grep -F '[25, 49]'
// RUN: %{run} --add-passes=linalg:linalg-fuse-elementwise-ops,cse --check
// RUN: %fails "check failed" %{run} --add-passes=linalg:faulty{fault=square} --check
// RUN: %fails "takes STAGE:PASSES" %{run} --add-passes=cse
// RUN: %fails "cannot add the passes 'absent'" %{run} --add-passes=plan:absent
// RUN: %fails "cannot add passes after 'end'" %{run} --add-passes=end:cse

// The module may be named, as in mlir-opt.
// RUN: %{run} '--add-passes=linalg:builtin.module(faulty{fault=square})' | grep -F '[25, 49]'
// RUN: %{run} '--add-passes=linalg:cse,builtin.module(func.func(cse),faulty{fault=square})' | grep -F '[25, 49]'

// RUN: %fails "cannot load the plugin 'absent.so': No such file" %{run} --plugin=absent.so
// RUN: %fails "it is text, not a shared library" %{run} --plugin=%s
// RUN: gcc -shared -x c /dev/null -o empty.so && %fails "defines neither" %{run} --plugin=empty.so

// RUN: %{run} --bisect | FileCheck %s --check-prefix=SOUND
// SOUND:      the lowering alone: agrees with the reference
// SOUND-NEXT: scull-simplify after {{.*}}: the same bits

// RUN: not %{run} --bisect --add-passes=primitives:faulty --add-passes=tiles:faulty{fault=square} 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BISECT
// BISECT: faulty after {{.*}}: the same bits
// BISECT: error: faulty after scull-cpu-tile is the first to give wrong results: {{.*}}element [0] is 25, but the reference has 10
// RUN: %fails "breaks the program: this pass always fails" \
// RUN:   %{run} --bisect --add-passes=linalg:faulty{fault=fail}
// RUN: %fails "prints only its own report" %{run} --bisect --check

// IR of a later stage has a reference too.
// RUN: %{run} --compile-to=linalg > linalg.mlir
// RUN: %fails "element [0] is 25, but the reference has 10" scull-run \
// RUN:   %faulty linalg.mlir --input=2xf32=2,3 --input=2xf32=5,7 --bisect --add-passes=plan:faulty{fault=square}

// A failure and a crash each leave a reproducer.
// RUN: rm -f scull-reproducer-*
// RUN: not %{run} --add-passes=tiles:faulty{fault=fail} 2> log
// RUN: FileCheck %s --check-prefix=REPLAY < log
// REPLAY: note: the tiles stage failed in faulty. To replay it: scull-opt --run-reproducer {{.*}}.mlir --plugin=
// RUN: %fails "always fails" sh -c "$(sed -n 's/.*To replay it: //p' log)"
// RUN: %if !sanitizers %{ not %{run} --add-passes=tiles:faulty{fault=crash} --dump=dumps 2> log && \
// RUN:   FileCheck %s --check-prefix=REPLAY < log && ls dumps/cpu/4-buffers.mlir && \
// RUN:   %fails "Segmentation fault" scull-opt %faulty --run-reproducer dumps/reproducer.mlir %}

func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %0 = scull.mul %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}
