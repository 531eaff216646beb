// RUN: scull-opt %s --scull-differentiate --split-input-file --verify-diagnostics

func.func private @f(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{cannot differentiate 'math.atan': it has no derivative rule and no decomposition}}
  %0 = math.atan %x : tensor<f32>
  return %0 : tensor<f32>
}

func.func @no_rule(%x: tensor<f32>) -> tensor<f32> {
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @own_gradient(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{recursion is not supported: @own_gradient is called while it is running}}
  %0 = scull.grad @own_gradient(%x) wrt = [0] : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func private @f(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{recursion is not supported: @through_a_call is called while it is running}}
  %0 = func.call @through_a_call(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

func.func @through_a_call(%x: tensor<f32>) -> tensor<f32> {
  %0 = scull.jvp @f(%x) wrt = [0] tangents(%x : tensor<f32>) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// expected-error @below {{@f has no body}}
func.func private @f(tensor<f32>) -> tensor<f32>

func.func @no_body(%x: tensor<f32>) -> tensor<f32> {
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
