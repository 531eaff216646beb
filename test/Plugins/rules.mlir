// A result that is not used has a cotangent of zeros.
// RUN: rm -rf %t && mkdir %t && export TMPDIR=%t
// DEFINE: %{run} = scull-run %faulty - --grad=0 --input=3xf32=1,-2,3
// RUN: %{run} < %s | grep -F '[1, -1, 1]'

// RUN: sed 's/"right"/"scalar"/' %s | not %{run} 2>&1 | FileCheck %s --check-prefix=SCALAR
// SCALAR: error: 'faulty.twice' op has a derivative rule that gives a 'tensor<f32>' for an operand that is a 'tensor<?xf32>'
// SCALAR: note: the input stage failed in scull-differentiate. To replay it:
// RUN: sed 's/"right"/"mask"/' %s | %fails "gives a 'tensor<?xi1>' for" %{run}
// RUN: sed 's/"right"/"invalid"/' %s | %fails "in the derivative rule of faulty.twice" %{run}

func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %0:2 = "faulty.twice"(%x) {as = "right"} : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  %1 = scull.l1_norm %0#1 : (tensor<?xf32>) -> tensor<f32>
  return %1 : tensor<f32>
}
