// RUN: scull-opt %s --scull-inline --split-input-file --verify-diagnostics

// expected-error @below {{argument 1 of @scalar must be a ranked tensor with no encoding, but is 'f32'}}
func.func @scalar(%x: tensor<f32>, %y: f32) {
  return
}

// -----

// expected-error @below {{result 0 of @bytes has element type 'si8', not f16, bf16, f32, f64, i1, i8, i16, i32, i64, ui8, ui16, ui32 or ui64}}
func.func @bytes() -> tensor<4xsi8> {
  %0 = tensor.empty() : tensor<4xsi8>
  return %0 : tensor<4xsi8>
}

// -----

// expected-error @below {{@missing has no body}}
func.func private @missing()

func.func @main() {
  call @missing() : () -> ()
  return
}

// -----

// expected-error @below {{@jumps branches, which Scull cannot compile}}
func.func @jumps() {
  cf.br ^next
^next:
  return
}

// -----

func.func private @nothing() {
  return
}

func.func @main() {
  scf.execute_region {
    // expected-error @below {{Scull cannot compile a call inside 'scf.execute_region'}}
    func.call @nothing() : () -> ()
    scf.yield
  }
  return
}

// -----

func.func private @back() {
  // expected-error @below {{recursion is not supported: @main is called while it is running}}
  call @main() : () -> ()
  return
}

func.func @main() {
  call @back() : () -> ()
  return
}
