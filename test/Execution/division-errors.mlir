// Every target fails a call that divides an integer by 0, and none traps.

// DEFINE: %{how} =
// DEFINE: %{run} = scull-run %s %{how}
// DEFINE: %{cases} = %fails "floor_divide: integer division by 0" %{run} --input=3xi32=1 --input=3xi32=1,0,2 \
// DEFINE:   && %{run} --input=2xi32=-2147483648,-7 --input=2xi32=-1,2 | grep -xF "[-2147483648, -4]" \
// DEFINE:   && %{run} --input=0xi32=1 --input=1xi32=0 | grep -xF "[]" \
// DEFINE:   && %fails "fmod: integer division by 0" %{run} --entry=bytes --input=2xui8=255,3

// RUN: %{cases}
// REDEFINE: %{how} = --size-generic
// RUN: %{cases}
// REDEFINE: %{how} = --target=reference
// RUN: %{cases}
// REDEFINE: %{how} = --target=xpu-sim
// RUN: %{cases}
// REDEFINE: %{how} = --target=opencl
// RUN: %if opencl %{ %{cases} %}

func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %0 = scull.floor_divide %x, %y : tensor<?xi32>
  return %0 : tensor<?xi32>
}

func.func @bytes(%x: tensor<2xui8>) -> tensor<2xui8> {
  %zero = scull.constant dense<0> : tensor<ui8>
  %0 = scull.fmod %x, %zero : (tensor<2xui8>, tensor<ui8>) -> tensor<2xui8>
  return %0 : tensor<2xui8>
}

// A divisor that is known costs no check.
// RUN: scull-run %s --entry=known --compile-to=linalg | FileCheck %s
// CHECK-NOT: rt.check
// CHECK: arith.divsi
// CHECK-NOT: rt.check
func.func @known(%x: tensor<8xi32>) -> tensor<8xi32> {
  %three = scull.constant dense<3> : tensor<i32>
  %0 = scull.remainder %x, %three : (tensor<8xi32>, tensor<i32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}
