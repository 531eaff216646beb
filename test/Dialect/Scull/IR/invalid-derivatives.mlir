// The rules of grad, vjp and jvp.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @no_function(%x: tensor<8xf32>) {
  // expected-error @below {{@f is not a function}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<4xf32>) -> tensor<f32>
func.func @argument_types(%x: tensor<8xf32>) {
  // expected-error @below {{arguments must have types ('tensor<4xf32>'), but have ('tensor<8xf32>')}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @past_the_arguments(%x: tensor<8xf32>) {
  // expected-error @below {{names argument 1, but @f has 1 argument}}
  %0 = scull.grad @f(%x) wrt = [1] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @negative_argument(%x: tensor<8xf32>) {
  // expected-error @below {{names argument -1, but @f has 1 argument}}
  %0 = scull.grad @f(%x) wrt = [-1] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @argument_twice(%x: tensor<8xf32>) {
  // expected-error @below {{names argument 0 twice}}
  %0:2 = scull.grad @f(%x) wrt = [0, 0] : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  return
}

// -----

func.func private @f(tensor<8xi32>) -> tensor<f32>
func.func @integer_argument(%x: tensor<8xi32>) {
  // expected-error @below {{names argument 0, which is 'tensor<8xi32>', but only floats have derivatives}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xi32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<8xf32>
func.func @many_elements(%x: tensor<8xf32>) {
  // expected-error @below {{needs the first result of @f to be one float, but it gives ('tensor<8xf32>')}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<i32>
func.func @integer_result(%x: tensor<8xf32>) {
  // expected-error @below {{needs the first result of @f to be one float, but it gives ('tensor<i32>')}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>)
func.func @no_result(%x: tensor<8xf32>) {
  // expected-error @below {{needs the first result of @f to be one float, but it gives ()}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @grad_results(%x: tensor<8xf32>) {
  // expected-error @below {{results must have types ('tensor<8xf32>'), but have ('tensor<f32>')}}
  %0 = scull.grad @f(%x) wrt = [0] : (tensor<8xf32>) -> tensor<f32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @cotangents(%x: tensor<8xf32>) {
  // expected-error @below {{cotangents must have types ('tensor<f32>'), but have ('tensor<8xf32>')}}
  %0 = scull.vjp @f(%x) wrt = [0] cotangents(%x : tensor<8xf32>) : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @vjp_results(%x: tensor<8xf32>, %d: tensor<f32>) {
  // expected-error @below {{results must have types ('tensor<8xf32>'), but have ('tensor<f32>')}}
  %0 = scull.vjp @f(%x) wrt = [0] cotangents(%d : tensor<f32>) : (tensor<8xf32>) -> tensor<f32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @tangents(%x: tensor<8xf32>, %d: tensor<f32>) {
  // expected-error @below {{tangents must have types ('tensor<8xf32>'), but have ('tensor<f32>')}}
  %0 = scull.jvp @f(%x) wrt = [0] tangents(%d : tensor<f32>) : (tensor<8xf32>) -> tensor<f32>
  return
}

// -----

func.func private @f(tensor<8xf32>) -> tensor<f32>
func.func @jvp_results(%x: tensor<8xf32>) {
  // expected-error @below {{results must have types ('tensor<f32>'), but have ('tensor<8xf32>')}}
  %0 = scull.jvp @f(%x) wrt = [0] tangents(%x : tensor<8xf32>) : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @custom_seed(%x: tensor<4xf32>) {
  // expected-error @below {{its region must take them}}
  %y = scull.custom_gradient %x of(%x : tensor<4xf32>) : tensor<4xf32> -> tensor<4xf32> {
  ^bb0(%dy: tensor<3xf32>):
    scull.next %x : tensor<4xf32>
  }
  return
}

// -----

func.func @custom_cotangent(%x: tensor<4xf32>) {
  // expected-error @below {{region must give the types of the inputs}}
  %y = scull.custom_gradient %x of(%x : tensor<4xf32>) : tensor<4xf32> -> tensor<4xf32> {
  ^bb0(%dy: tensor<4xf32>):
    scull.next
  }
  return
}

// -----

func.func @custom_end(%x: tensor<4xf32>) {
  // expected-error @below {{region must end with scull.next}}
  %y = scull.custom_gradient %x of(%x : tensor<4xf32>) : tensor<4xf32> -> tensor<4xf32> {
  ^bb0(%dy: tensor<4xf32>):
    llvm.unreachable
  }
  return
}
