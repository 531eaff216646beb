// The ops survive printing, in the custom and in the generic form.
// RUN: scull-opt %s | scull-opt | FileCheck %s
// RUN: scull-opt %s --mlir-print-op-generic | scull-opt | FileCheck %s

func.func private @bare(index, memref<?xi8>) attributes {rt.kernel}
func.func private @kernel(index, memref<?xi8>, memref<4xf32>, index) attributes {rt.kernel}

// CHECK-LABEL: @requests(
// CHECK-SAME: %[[A:[a-z0-9_]+]]: index, %[[B:[a-z0-9_]+]]: index, %[[HOLDS:[a-z0-9_]+]]: i1
func.func @requests(%a: index, %b: index, %holds: i1) {
  // CHECK-NEXT: %[[OUT:.+]] = rt.result 0 : memref<4xf32>
  %out = rt.result 0 : memref<4xf32>
  // CHECK-NEXT: rt.result 1 (%[[A]], %[[B]]) : memref<?x?xf32>
  %other = rt.result 1 (%a, %b) : memref<?x?xf32>
  // CHECK-NEXT: rt.arena %[[A]] : memref<?xi8>
  %arena = rt.arena %a : memref<?xi8>
  // CHECK-NEXT: rt.launch @bare tasks %[[A]] scratch %[[B]] (){{$}}
  rt.launch @bare tasks %a scratch %b ()
  // CHECK-NEXT: rt.launch @kernel tasks %[[A]] scratch %[[B]] (%[[OUT]], %[[A]]) : memref<4xf32>, index
  rt.launch @kernel tasks %a scratch %b (%out, %a) : memref<4xf32>, index
  // CHECK-NEXT: rt.launch @bare tasks %[[A]] cycles %[[A]] scratch %[[B]] ()
  rt.launch @bare tasks %a cycles %a scratch %b ()
  // CHECK-NEXT: rt.streamed %[[OUT]] if %[[HOLDS]] : memref<4xf32>
  %streamed = rt.streamed %out if %holds : memref<4xf32>
  // CHECK-NEXT: rt.require %[[HOLDS]], "plain"{{$}}
  rt.require %holds, "plain"
  // CHECK-NEXT: rt.require %[[HOLDS]], "{} and {}" (%[[A]], %[[B]])
  rt.require %holds, "{} and {}" (%a, %b)
  return
}

// CHECK-LABEL: @tasks(
// CHECK-SAME: %[[N:[a-z0-9_]+]]: index
// CHECK-NEXT: rt.tasks %[[N]] {
// CHECK-NEXT: ^bb0(%[[TASK:[a-z0-9_]+]]: index):
// CHECK-NEXT: memref.store %[[N]], %{{.+}}[%[[TASK]]]
// CHECK-NEXT: }
func.func @tasks(%n: index, %out: memref<?xindex>) {
  rt.tasks %n {
  ^bb0(%task: index):
    memref.store %n, %out[%task] : memref<?xindex>
  }
  return
}

// CHECK-LABEL: @checks(
func.func @checks(%tensor: tensor<i64>, %buffer: memref<i64>, %n: index) {
  // CHECK-NEXT: rt.check %{{.+}}, %{{.+}}, "{}" : tensor<i64>
  rt.check %tensor, %tensor, "{}" : tensor<i64>
  // CHECK-NEXT: rt.check %{{.+}}, %{{.+}}, "{} of {}" (%{{.+}}) : memref<i64>
  rt.check %buffer, %buffer, "{} of {}" (%n) : memref<i64>
  return
}
