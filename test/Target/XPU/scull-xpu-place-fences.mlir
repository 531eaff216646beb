// Every fence that the pass may build has a line here.
// RUN: scull-opt %s --scull-xpu-place-fences | FileCheck %s --implicit-check-not=xpu.fence

!global = memref<?xf32, #xpu.space<global>>
!local = memref<64xf32, #xpu.space<local>>
!shared = memref<64xf32, #xpu.space<shared>>

// The fence comes as late as it can, and one serves both copies. It must cover global memory.
// CHECK-LABEL: @read_after_dma(
// CHECK: %[[A:.+]] = xpu.array "a"
// CHECK-COUNT-2: xpu.dma
// CHECK-NEXT: xpu.vload
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.vload %[[A]]
// CHECK-NEXT: memref.load
xpu.kernel @read_after_dma(%x: !global, %i: index, %n: index) {
  %a = xpu.array "a" : !local
  %b = xpu.array "b" : !local
  %other = xpu.array "other" : !local
  xpu.dma %n from %x[%i] to %a[%i] : !global, !local
  xpu.dma %n from %x[%i] to %b[%i] : !global, !local
  %0 = xpu.vload %other[%i] : !local
  %1 = xpu.vload %a[%i] : !local
  %2 = memref.load %b[%i] : !local
}

// CHECK-LABEL: @two_units(
// CHECK: memref.store
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: xpu.vload
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: memref.store
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: xpu.vstore
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: memref.load
xpu.kernel @two_units(%i: index) {
  %zero = arith.constant 0.0 : f32
  %a = xpu.array "a" : !local
  memref.store %zero, %a[%i] : !local
  %0 = xpu.vload %a[%i] : !local
  memref.store %zero, %a[%i] : !local
  xpu.vstore %0, %a[%i] : !local
  %1 = memref.load %a[%i] : !local
}

// A unit keeps its own order, and a scalar read ends at once.
// CHECK-LABEL: @no_race(
// CHECK: xpu.vstore
xpu.kernel @no_race(%i: index) {
  %a = xpu.array "a" : !local
  %b = xpu.array "b" : !local
  %0 = memref.load %a[%i] : !local
  memref.store %0, %a[%i] : !local
  %1 = memref.load %a[%i] : !local
  %2 = xpu.vload %b[%i] : !local
  %3 = memref.load %b[%i] : !local
  xpu.vstore %2, %b[%i] : !local
  %4 = xpu.vload %b[%i] : !local
}

// CHECK-LABEL: @result(
// CHECK: xpu.vstore
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: }
xpu.kernel @result(%out: !global, %i: index, %n: index) {
  %a = xpu.array "a" : !local
  %0 = xpu.vload %a[%i] : !local
  xpu.vstore %0, %a[%i] : !local
  xpu.dma %n from %a[%i] to %out[%i] : !local, !global
}

// CHECK-LABEL: @barriers(
// CHECK: memref.store
// CHECK-NEXT: xpu.barrier
// CHECK-NEXT: memref.store
// CHECK-NEXT: xpu.fence shared
// CHECK-NEXT: xpu.barrier
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.barrier
xpu.kernel @barriers(%x: !global, %i: index, %n: index) {
  %own = xpu.array "own" : !local
  %common = xpu.array "common" : !shared
  %0 = memref.load %common[%i] : !shared
  memref.store %0, %own[%i] : !local
  xpu.barrier
  memref.store %0, %common[%i] : !shared
  xpu.barrier
  xpu.dma %n from %x[%i] to %common[%i] : !global, !shared
  xpu.barrier
}

// CHECK-LABEL: @already_fenced(
// CHECK: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.vload
xpu.kernel @already_fenced(%x: !global, %i: index, %n: index) {
  %a = xpu.array "a" : !local
  xpu.dma %n from %x[%i] to %a[%i] : !global, !local
  xpu.fence all
  %0 = xpu.vload %a[%i] : !local
}

// The pieces of one copy do not wait for each other, and the reader waits once.
// CHECK-LABEL: @outside_loops(
// CHECK: scf.for
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: }
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: scf.for
// CHECK-NEXT: xpu.vload
// CHECK-NEXT: }
xpu.kernel @outside_loops(%x: !global, %n: index) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %a = xpu.array "a" : !local
  scf.for %i = %c0 to %n step %c16 {
    xpu.dma %c16 from %x[%i] to %a[%i] : !global, !local
  }
  scf.for %i = %c0 to %n step %c16 {
    %0 = xpu.vload %a[%i] : !local
  }
}

// With one array, the copy also waits for the reads of the step before.
// CHECK-LABEL: @single_buffered(
// CHECK: scf.for
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.vload
xpu.kernel @single_buffered(%x: !global, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = xpu.array "a" : !local
  scf.for %step = %c0 to %n step %c1 {
    xpu.dma %n from %x[%step] to %a[%c0] : !global, !local
    %0 = xpu.vload %a[%c0] : !local
  }
}

// One fence a step, and none between the next tile's copy and this tile's work.
// CHECK-LABEL: @double_buffered(
// CHECK: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: scf.for
// CHECK: xpu.vload
// CHECK: xpu.vstore
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: }
// CHECK-NEXT: xpu.fence all
xpu.kernel @double_buffered(%x: !global, %out: !global, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x0 = xpu.array "x" : !local
  %x1 = xpu.array "x" : !local
  %y0 = xpu.array "y" : !local
  %y1 = xpu.array "y" : !local
  xpu.dma %n from %x[%c0] to %x0[%c0] : !global, !local
  scf.for %step = %c0 to %n step %c1 {
    %x_now, %x_next = xpu.alternate %step, %x0, %x1 : !local
    %y_now, %y_next = xpu.alternate %step, %y0, %y1 : !local
    xpu.dma %n from %x[%step] to %x_next[%c0] : !global, !local
    %0 = xpu.vload %x_now[%c0] : !local
    xpu.vstore %0, %y_now[%c0] : !local
    xpu.dma %n from %y_now[%c0] to %out[%step] : !local, !global
  }
}

// A fence in a branch that may not run ends nothing.
// CHECK-LABEL: @branch(
// CHECK: scf.if
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: }
// CHECK-NEXT: xpu.fence local
// CHECK-NEXT: xpu.vload
xpu.kernel @branch(%i: index, %taken: i1) {
  %zero = arith.constant 0.0 : f32
  %a = xpu.array "a" : !local
  memref.store %zero, %a[%i] : !local
  scf.if %taken {
    xpu.fence local
  }
  %0 = xpu.vload %a[%i] : !local
}

// CHECK-LABEL: @array_behind_a_turn(
// CHECK: xpu.dma
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.vload
xpu.kernel @array_behind_a_turn(%x: !global, %i: index) {
  %a = xpu.array "a" : !local
  %b = xpu.array "b" : !local
  %now, %next = xpu.alternate %i, %a, %b : !local
  xpu.dma %i from %x[%i] to %now[%i] : !global, !local
  %0 = xpu.vload %a[%i] : !local
}

// A fence after the copy of the next tile would wait for that one too.
// CHECK-LABEL: @wait_before_prefetch(
// CHECK: scf.for
// CHECK-NEXT: xpu.fence all
// CHECK-NEXT: xpu.alternate
// CHECK-NEXT: xpu.dma
// CHECK-NEXT: memref.load
// CHECK: xpu.fence all
xpu.kernel @wait_before_prefetch(%x: !global, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = xpu.array "a" : !local
  %b = xpu.array "b" : !local
  scf.for %step = %c0 to %i step %c1 {
    %now, %next = xpu.alternate %step, %a, %b : !local
    xpu.dma %i from %x[%i] to %next[%i] : !global, !local
    %0 = memref.load %now[%i] : !local
  }
}
