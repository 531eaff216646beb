// RUN: scull-opt %s --split-input-file --verify-diagnostics

func.func @missing_size() {
  // expected-error @below {{must give a dense buffer, with one size for each ?}}
  %0 = rt.result 0 : memref<?xf32>
  return
}

// -----

func.func @strided_result() {
  // expected-error @below {{must give a dense buffer, with one size for each ?}}
  %0 = rt.result 0 : memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @missing_kernel(%n: index) {
  // expected-error @below {{@nowhere is not a kernel}}
  rt.launch @nowhere tasks %n scratch %n ()
  return
}

// -----

func.func private @plain(index, memref<?xi8>)
func.func @unmarked_kernel(%n: index) {
  // expected-error @below {{@plain is not a kernel}}
  rt.launch @plain tasks %n scratch %n ()
  return
}

// -----

func.func private @kernel(index, memref<?xi8>) attributes {rt.kernel}
func.func @extra_argument(%n: index) {
  // expected-error @below {{needs a kernel of type '(index, memref<?xi8>, index) -> ()'}}
  rt.launch @kernel tasks %n scratch %n (%n) : index
  return
}

// -----

func.func @missing_value(%holds: i1, %n: index) {
  // expected-error @below {{needs one value for each {} of its message}}
  rt.require %holds, "{} and {}" (%n)
  return
}

// -----

func.func @missing_size_place(%word: memref<i64>, %n: index) {
  // expected-error @below {{needs a {} in its message for the value and each size}}
  rt.check %word, %word, "{}" (%n) : memref<i64>
  return
}

// -----

func.func @word_at_an_offset(%word: memref<i64, strided<[], offset: 1>>) {
  // expected-error @below {{needs buffers that have no offset}}
  rt.check %word, %word, "{}" : memref<i64, strided<[], offset: 1>>
  return
}

// -----

func.func @two_task_numbers(%n: index) {
  // expected-error @below {{body must take one index}}
  rt.tasks %n {
  ^bb0(%i: index, %j: index):
  }
  return
}

// -----

func.func @task_number_type(%n: index) {
  // expected-error @below {{body must take one index}}
  rt.tasks %n {
  ^bb0(%task: i64):
  }
  return
}

// -----

// expected-error @+1 {{must be for cuda or opencl}}
rt.device_code "abacus", ""

// -----

// expected-error @+1 {{must be the only one of its module}}
rt.device_code "cuda", ""
rt.device_code "cuda", ""

// -----

func.func @strided_keep() {
  // expected-error @below {{must give a dense buffer}}
  %0 = rt.keep : memref<4xf32, strided<[2]>>
  return
}
