// The rules of loops.
// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @wrong_end(%n: index) {
  // expected-error @below {{body must end with scull.next}}
  scull.loop %n {
    llvm.unreachable
  }
  return
}

// -----

func.func @missing_row(%n: index, %x: tensor<4xf32>) {
  // expected-error @below {{a row of each input: 1 argument, not 0}}
  scull.loop %n over(%x : tensor<4xf32>) {
    scull.next
  }
  return
}

// -----

func.func @missing_next(%n: index, %x: tensor<4xf32>) {
  // expected-error @below {{carries 1 value and has 1 result, but its body gives 0}}
  %0 = scull.loop %n carry(%x : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%y: tensor<4xf32>):
    scull.next
  }
  return
}

// -----

func.func @negative_steps() {
  %n = arith.constant -1 : index
  // expected-error @below {{steps must not be negative, but is -1}}
  scull.loop %n {
    scull.next
  }
  return
}

// -----

func.func @scalar_row(%n: index, %x: tensor<4xf32>) {
  // expected-error @below {{each value that the body takes or gives must be a ranked tensor}}
  scull.loop %n over(%x : tensor<4xf32>) {
  ^bb0(%row: f32):
    scull.next
  }
  return
}

// -----

func.func @growing(%n: index, %x: tensor<4xf32>, %z: tensor<5xf32>) {
  // expected-error @below {{carried value 0 starts as 'tensor<4xf32>', and must not become 'tensor<5xf32>'}}
  %0 = scull.loop %n carry(%x : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%y: tensor<4xf32>):
    scull.next %z : tensor<5xf32>
  }
  return
}

// -----

func.func @few_rows(%x: tensor<4x2xf32>) {
  %n = arith.constant 5 : index
  // expected-error @below {{input 0 is 'tensor<4x2xf32>', but a row for each step makes 'tensor<5x2xf32>'}}
  scull.loop %n over(%x : tensor<4x2xf32>) {
  ^bb0(%row: tensor<2xf32>):
    scull.next
  }
  return
}

// -----

func.func @not_stacked(%n: index, %x: tensor<2xf32>) {
  // expected-error @below {{result 0 is 'tensor<2xf32>', but a row for each step makes 'tensor<?x2xf32>'}}
  %0 = scull.loop %n -> tensor<2xf32> {
    scull.next %x : tensor<2xf32>
  }
  return
}
