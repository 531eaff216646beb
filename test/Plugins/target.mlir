// A plugin's target is one like Scull's own.

// RUN: rm -rf %t && mkdir %t && cd %t && export TMPDIR=%t
// DEFINE: %{inputs} = --input=2xf32=2,3 --input=2xf32=5,7
// DEFINE: %{run} = scull-run %plugin-target %s %{inputs}
// DEFINE: %{compile} = scull-compile %plugin-target %s

// RUN: %{run} --target=tiny --check | grep -F '[10, 21]'
// RUN: %{run} --target=tiny --bench=json | grep median_seconds
// RUN: %fails "the targets are cpu, cuda, opencl, xpu-sim, tiny, idle" %{run} --target=huge
// RUN: %fails "unknown target 'tiny'" scull-run %s %{inputs} --target=tiny
// RUN: %fails "this is too much for tiny" scull-run %plugin-target %s --target=tiny --entry=centre --random

// RUN: %{compile} --target=tiny -o out.txt && grep -x 'main on small: mulf' out.txt
// RUN: %{compile} --target=tiny --arch=large --emit=listing -o - | grep -x 'main on large: mulf'
// RUN: %{run} --target=tiny --print-asm | grep -x 'main on small: mulf'
// RUN: %fails "its forms are listing" %{compile} --target=tiny --emit=shared -o out.so
// RUN: %fails "the target tiny has small, large" %{compile} --target=tiny --arch=vast -o out.txt

// The planner keeps to its budget.
// DEFINE: %{explain} = scull-run %plugin-target %s --target=tiny --entry=centre --explain
// RUN: %{explain} --arch=large | grep -c ^kernel | grep -x 1
// RUN: %{explain} --arch=small | grep -c ^kernel | grep -x 2

// Its stages have a pipeline, resume, and take more passes.
// RUN: scull-opt %plugin-target %s --scull-tiny-pipeline=arch=large > tidy.mlir
// RUN: FileCheck %s --check-prefix=MARK < tidy.mlir
// MARK: module attributes {scull.stage = "tidy", scull.target = "tiny"}
// RUN: %{run} --target=tiny --compile-to=tidy > tidy.mlir
// RUN: scull-run %plugin-target tidy.mlir %{inputs} --target=tiny | grep -F '[10, 21]'
// RUN: %fails "already at the tidy stage" scull-run %plugin-target tidy.mlir --target=tiny --compile-to=plan
// RUN: %fails "lowered for the target tiny, whose plugin is not loaded" scull-run tidy.mlir %{inputs}
// RUN: %fails "always fails" env FAULTY_TARGET=tiny FAULTY_STAGE=tidy %{run} %faulty --target=tiny
// RUN: %fails "no target 'tiny' has a stage 'llvm'" scull-opt %plugin-target %s --scull-mark-stage='target=tiny stage=llvm'

// RUN: scull-run %plugin-target --help | FileCheck %s --check-prefix=HELP
// HELP: tiny small, large
// HELP: Then for tiny:
// HELP-NEXT: tidy no value twice

// A target need neither run nor emit.
// RUN: %{run} --target=idle --explain | grep '^kernel 0'
// RUN: %fails "the target idle has no way to run its code" %{run} --target=idle
// RUN: %fails "the target idle emits nothing" %{compile} --target=idle -o out

// RUN: %fails "the target 'cpu' needs a name of its own" env TINY_FAULT=name %{run}
// RUN: %fails "has two stages named 'plan'" env TINY_FAULT=stage %{run}
// RUN: %fails "has a stage without addPasses" env TINY_FAULT=passes %{run}
// RUN: %fails "needs a stage and a way to write the form 'listing'" env TINY_FAULT=emitter %{run}
// RUN: %fails "has no choices for its option 'arch'" env TINY_FAULT=option %{run}
// RUN: %fails "the target gave 0 results, but the program has 1" env TINY_FAULT=count %{run} --target=tiny
// RUN: %fails "the target gave 2xf64 for result 0, which is 2xf32" env TINY_FAULT=type %{run} --target=tiny

func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %0 = scull.mul %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func @centre(%x: tensor<8x100xf32>) -> tensor<8x100xf32> {
  %top = scull.reduce_max %x axes = [1], keepdims = true : (tensor<8x100xf32>) -> tensor<8x1xf32>
  %0 = scull.sub %x, %top : (tensor<8x100xf32>, tensor<8x1xf32>) -> tensor<8x100xf32>
  return %0 : tensor<8x100xf32>
}
