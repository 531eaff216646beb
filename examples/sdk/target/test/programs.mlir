// Each program gives what the reference interpreter gives.
// DEFINE: %{check} = scull-run %plugins %s --target=c --check

// RUN: %{check} --entry=softmax --input=2x2xf32=0,0,1,-inf | FileCheck %s
// CHECK: [0.5, 0.5]
// CHECK: [1, 0]
// CHECK: check: passed

// The last slice is short, there is none, and a row is too long for one.
// RUN: %{check} --entry=softmax --input=37x100xf32=random
// RUN: %{check} --entry=softmax --size-generic --input=37x100xf32=random
// RUN: %{check} --entry=softmax --size-generic --input=0x5xf32=0
// RUN: %{check} --entry=softmax --size-generic --input=2x50000xf32=random
func.func @softmax(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = scull.softmax %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// The gradients of the weight and the bias are sums over all slices.
// RUN: %{check} --entry=norm --random --grad=0,1,2
!rows = tensor<301x96xf32>
func.func @norm(%x: !rows, %w: tensor<96xf32>, %b: tensor<96xf32>) -> tensor<f32> {
  %y, %mean, %variance = scull.layer_norm %x scale(%w : tensor<96xf32>) bias(%b : tensor<96xf32>)
      : (!rows) -> (!rows, tensor<301xf32>, tensor<301xf32>)
  %z = scull.tanh %y : !rows
  %loss = scull.reduce_sum %z axes = [0, 1] : (!rows) -> tensor<f32>
  return %loss : tensor<f32>
}

// RUN: %{check} --entry=product --size-generic --input=33x70xf16=random --input=70x20xf16=random
func.func @product(%x: tensor<?x?xf16>, %w: tensor<?x20xf16>) -> tensor<?x20xf16> {
  %y = scull.matmul %x, %w : (tensor<?x?xf16>, tensor<?x20xf16>) -> tensor<?x20xf16>
  return %y : tensor<?x20xf16>
}

// RUN: %{check} --entry=padding --random
!image = tensor<2x3x20x30xf32>
func.func @padding(%x: !image, %w: tensor<3x3x3x3xf32>) -> tensor<2x3x23x31xf32> {
  %y = scull.conv %x, %w paddings = [1, 1] : (!image, tensor<3x3x3x3xf32>) -> !image
  %z = scull.pad %y low = [0, 0, 2, 0], high = [0, 0, 1, 1] : (!image) -> tensor<2x3x23x31xf32>
  return %z : tensor<2x3x23x31xf32>
}

// RUN: %{check} --entry=integers --input=4xi32=-7,7,-2147483648,5 --input=4xi32=2,-2,-1,5 \
// RUN:   | FileCheck %s --check-prefix=INTEGERS
// INTEGERS: [-4, -4, -2147483648, 1]
// INTEGERS: [true, false, true, false]
// RUN: not %{check} --entry=integers --input=4xi32=1 --input=4xi32=0 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ZERO
// ZERO: floor_divide: integer division by 0
func.func @integers(%x: tensor<4xi32>, %y: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi1>) {
  %quotient = scull.floor_divide %x, %y : tensor<4xi32>
  %less = scull.compare lt %x, %y : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  return %quotient, %less : tensor<4xi32>, tensor<4xi1>
}

// RUN: not %{check} --entry=sums --random 2>&1 | FileCheck %s --check-prefix=SUMS
// SUMS: programs.mlir:[[@LINE+2]]:8: error: 'scull.cumsum' op needs 'plan.scan', which the target c
func.func @sums(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = scull.cumsum %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// RUN: not %{check} --entry=branch --random 2>&1 | FileCheck %s --check-prefix=BRANCH
// BRANCH: needs 'rt.test', which the target c does not have
func.func @branch(%x: tensor<4xf32>, %mask: tensor<i1>) -> tensor<4xf32> {
  %holds = tensor.extract %mask[] : tensor<i1>
  %y = scf.if %holds -> tensor<4xf32> {
    %negated = scull.neg %x : tensor<4xf32>
    scf.yield %negated : tensor<4xf32>
  } else {
    scf.yield %x : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}
