// Slices become views, and insertions become masked reads.
// RUN: scull-opt %s --scull-normalize-linalg \
// RUN:   | FileCheck %s --implicit-check-not='= tensor.{{extract_slice|insert_slice}}'

!long = tensor<16xf32>
!short = tensor<4xf32>

// Only the four elements that are wanted are computed.
// CHECK-LABEL: @slice_of_a_map(
// CHECK-SAME: %[[X:[a-z0-9_]+]]:
// CHECK: %[[VIEW:.+]] = plan.view %[[X]] offset [2] sizes [4] strides [3]
// CHECK: linalg.generic {{.*}} ins(%[[VIEW]] : tensor<4xf32>)
// CHECK: math.exp
func.func @slice_of_a_map(%x: !long) -> !short {
  %0 = linalg.exp ins(%x : !long) outs(%x : !long) -> !long
  %1 = tensor.extract_slice %0[2] [4] [3] : !long to !short
  return %1 : !short
}

// CHECK-LABEL: @slice_of_a_reduction(
// CHECK: %[[ROWS:.+]] = plan.view %{{.+}} offset [16] sizes [4, 8] strides [24, 1]
// CHECK: "reduction"{{.*}} ins(%[[ROWS]] :
func.func @slice_of_a_reduction(%x: tensor<16x8xf32>) -> !short {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !long
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !long) -> !long
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<16x8xf32>) outs(%zeros : !long) dimensions = [1]
  %1 = tensor.extract_slice %0[2] [4] [3] : !long to !short
  return %1 : !short
}

// All of %x is read anyway, and the sums can share that pass.
// CHECK-LABEL: @slice_of_a_shared_reduction(
// CHECK: %[[SUMS:.+]] = linalg.generic {{.*}}"reduction"
// CHECK: plan.view %[[SUMS]] offset [2] sizes [4] strides [3]
func.func @slice_of_a_shared_reduction(%x: tensor<16x8xf32>) -> (!short, tensor<16x8xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !long
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !long) -> !long
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<16x8xf32>) outs(%zeros : !long) dimensions = [1]
  %1 = tensor.extract_slice %0[2] [4] [3] : !long to !short
  %2 = linalg.exp ins(%x : tensor<16x8xf32>) outs(%x : tensor<16x8xf32>) -> tensor<16x8xf32>
  return %1, %2 : !short, tensor<16x8xf32>
}

// The reshape moves to the argument, so that the window can follow it.
// CHECK-LABEL: @slice_of_a_reshape(
// CHECK: %[[VIEW:.+]] = plan.view %{{.+}} offset [2] sizes [4] strides [3] : tensor<4x4xf32>
// CHECK: ins(%[[VIEW]] : tensor<4xf32>)
// CHECK: math.exp
func.func @slice_of_a_reshape(%x: tensor<4x4xf32>) -> !short {
  %0 = linalg.exp ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<4x4xf32> into !long
  %2 = tensor.extract_slice %1[2] [4] [3] : !long to !short
  return %2 : !short
}

// The part is computed where it lands.
// CHECK-LABEL: @insertion(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: tensor<4xf32>, %[[BASE:[a-z0-9_]+]]:
// CHECK: linalg.generic {{.*}} ins(%[[BASE]] : tensor<16xf32>)
// CHECK-NEXT: ^bb0(%[[OLD:[a-z0-9_]+]]: f32,
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult, %[[POSITION:[a-z0-9_]+]],
// CHECK: %[[READ:.+]] = plan.read %[[X]][%[[POSITION]]] if %[[INSIDE]]
// CHECK: %[[NEW:.+]] = math.exp %[[READ]]
// CHECK: arith.select %[[INSIDE]], %[[NEW]], %[[OLD]]
func.func @insertion(%x: !short, %base: !long) -> !long {
  %0 = linalg.exp ins(%x : !short) outs(%x : !short) -> !short
  %1 = tensor.insert_slice %0 into %base[2] [4] [1] : !short into !long
  return %1 : !long
}

// CHECK-LABEL: @strided_insertion(
// CHECK: %[[REST:.+]] = arith.remsi
// CHECK: %[[ON_STEP:.+]] = arith.cmpi eq, %[[REST]],
// CHECK: %[[POSITION:.+]] = arith.divsi
// CHECK: %[[IN_RANGE:.+]] = arith.cmpi ult, %[[POSITION]],
// CHECK: %[[INSIDE:.+]] = arith.andi %[[IN_RANGE]], %[[ON_STEP]]
// CHECK: plan.read %{{.+}}[%[[POSITION]]] if %[[INSIDE]]
func.func @strided_insertion(%x: !short, %base: !long) -> !long {
  %0 = tensor.insert_slice %x into %base[2] [4] [3] : !short into !long
  return %0 : !long
}

// CHECK-LABEL: @rules_on_an_insertion(
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}indices start at {}, not {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}needs {} elements along a dimension that has {}"
// CHECK-DAG: rt.require %{{.+}}, "{{.*}}sizes {} and {} must be equal"
func.func @rules_on_an_insertion(%x: tensor<?xf32>, %base: !long, %at: index, %n: index) -> !long {
  %0 = tensor.insert_slice %x into %base[%at] [%n] [1] : tensor<?xf32> into !long
  return %0 : !long
}
