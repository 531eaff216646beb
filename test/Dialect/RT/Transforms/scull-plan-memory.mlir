// RUN: scull-opt %s --scull-plan-memory --cse | FileCheck %s --implicit-check-not=memref.alloc

!buffer = memref<256xf32>
func.func private @step(index, memref<?xi8>, !buffer, !buffer) attributes {rt.kernel}
func.func private @use(index, memref<?xi8>, memref<?xf32>) attributes {rt.kernel}

// Three temporaries, of which two are needed at a time.
// CHECK-LABEL: @chain(
// CHECK-DAG: %[[BYTES:.+]] = arith.constant 2048 : index
// CHECK-DAG: %[[LOW:.+]] = arith.constant 0 : index
// CHECK-DAG: %[[HIGH:.+]] = arith.constant 1024 : index
// CHECK-DAG: %[[ARENA:.+]] = rt.arena %[[BYTES]]
// CHECK-DAG: %[[A:.+]] = memref.view %[[ARENA]][%[[LOW]]]
// CHECK-DAG: %[[B:.+]] = memref.view %[[ARENA]][%[[HIGH]]]
// CHECK: rt.launch {{.*}} (%[[A]], %[[B]])
// CHECK: rt.launch {{.*}} (%[[B]], %[[A]])
func.func @chain(%x: !buffer) attributes {rt.signature = (tensor<256xf32>) -> ()} {
  %one = arith.constant 1 : index
  %a = memref.alloc() : !buffer
  rt.launch @step tasks %one scratch %one (%x, %a) : !buffer, !buffer
  %b = memref.alloc() : !buffer
  rt.launch @step tasks %one scratch %one (%a, %b) : !buffer, !buffer
  %c = memref.alloc() : !buffer
  rt.launch @step tasks %one scratch %one (%b, %c) : !buffer, !buffer
  return
}

// CHECK-LABEL: @alive_through_a_view(
// CHECK: %[[BYTES:.+]] = arith.constant 2048 : index
// CHECK: rt.arena %[[BYTES]]
func.func @alive_through_a_view(%x: !buffer) attributes {rt.signature = (tensor<256xf32>) -> ()} {
  %one = arith.constant 1 : index
  %a = memref.alloc() : !buffer
  %view = memref.cast %a : !buffer to memref<?xf32>
  %b = memref.alloc() : !buffer
  rt.launch @step tasks %one scratch %one (%x, %b) : !buffer, !buffer
  rt.launch @use tasks %one scratch %one (%view) : memref<?xf32>
  return
}

// CHECK-LABEL: @rules_come_first(
// CHECK-NOT: rt.launch
// CHECK: rt.require
// CHECK-NOT: rt.launch
// CHECK: %[[ARENA:.+]] = rt.arena
// CHECK: rt.launch
// CHECK: memref.view %[[ARENA]]
func.func @rules_come_first(%x: memref<?xf32>) attributes {rt.signature = (tensor<?xf32>) -> ()} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  rt.launch @use tasks %one scratch %zero (%x) : memref<?xf32>
  %size = memref.dim %x, %zero : memref<?xf32>
  %holds = arith.cmpi sgt, %size, %zero : index
  rt.require %holds, "is empty"
  %a = memref.alloc(%size) : memref<?xf32>
  rt.launch @use tasks %one scratch %zero (%a) : memref<?xf32>
  return
}

// CHECK-LABEL: @no_temporaries(
// CHECK-NEXT: return
func.func @no_temporaries() attributes {rt.signature = () -> ()} {
  return
}
