// RUN: scull-opt %s --scull-xpu-allocate | FileCheck %s --implicit-check-not=xpu.array

!local = memref<1024xf32, #xpu.space<local>>
!small = memref<16xf32, #xpu.space<local>>
!shared = memref<16xf32, #xpu.space<shared>>

// The two would not fit side by side.
// CHECK-LABEL: @one_after_the_other(
// CHECK: %[[BOTH:.+]] = xpu.array "reused"
// CHECK-COUNT-2: memref.load %[[BOTH]][
xpu.kernel @one_after_the_other(%i: index) {
  %a = xpu.array "a" : !local
  %0 = memref.load %a[%i] : !local
  %b = xpu.array "b" : !local
  %1 = memref.load %b[%i] : !local
}

// The first lives until the loop ends.
// CHECK-LABEL: @used_in_a_loop(
// CHECK-NEXT: xpu.array "a"
// CHECK-NEXT: xpu.array "b"
// CHECK-NEXT: scf.for
xpu.kernel @used_in_a_loop(%i: index) {
  %a = xpu.array "a" : !small
  scf.for %step = %i to %i step %i {
    %0 = memref.load %a[%i] : !small
    %b = xpu.array "b" : !small
    memref.store %0, %b[%i] : !small
  }
}

// CHECK-LABEL: @used_through_an_alias(
// CHECK-NEXT: xpu.array "even"
// CHECK-NEXT: xpu.array "odd"
// CHECK-NEXT: xpu.array "later"
xpu.kernel @used_through_an_alias(%i: index) {
  %even = xpu.array "even" : !small
  %odd = xpu.array "odd" : !small
  %now, %next = xpu.alternate %i, %even, %odd : !small
  %later = xpu.array "later" : !small
  %0 = memref.load %now[%i] : !small
}

// Another core may still be reading the first.
// CHECK-LABEL: @shared_memory(
// CHECK-NEXT: xpu.array "a"
// CHECK-NEXT: xpu.array "b"
xpu.kernel @shared_memory(%i: index) {
  %a = xpu.array "a" : !shared
  %0 = memref.load %a[%i] : !shared
  %b = xpu.array "b" : !shared
  %1 = memref.load %b[%i] : !shared
}

// Types that differ stay apart, and the aligned arrays come first.
// CHECK-LABEL: @order(
// CHECK-NEXT: xpu.array "floats"
// CHECK-NEXT: xpu.array "integers"
// CHECK-NEXT: xpu.array "odd"
xpu.kernel @order() {
  %odd = xpu.array "odd" : memref<3xf32, #xpu.space<local>>
  %floats = xpu.array "floats" : !small
  %integers = xpu.array "integers" : memref<16xi32, #xpu.space<local>>
}

// An index has 4 bytes.
// CHECK-LABEL: @exactly_full(
// CHECK-NEXT: xpu.array "shared"
// CHECK-NEXT: xpu.array "local"
xpu.kernel @exactly_full() {
  %shared = xpu.array "shared" : memref<65536xf32, #xpu.space<shared>>
  %local = xpu.array "local" : memref<1792xindex, #xpu.space<local>>
}
