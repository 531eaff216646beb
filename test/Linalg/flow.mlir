// Loops and branches beside linalg.
// RUN: %each %checked
// RUN: %if opencl %{ %each --target=opencl %checked %}
// RUN: %each --target=xpu-sim %checked

!v = tensor<7xf32>
!m = tensor<7x5xf32>

func.func @carried_scalars(%x: !v) -> (!v, tensor<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %zero = arith.constant 0.0 : f32
  %out:2 = scf.for %i = %c0 to %c7 step %c1 iter_args(%sums = %x, %total = %zero) -> (!v, f32) {
    %term = tensor.extract %x[%i] : !v
    %next = arith.addf %total, %term : f32
    %stored = tensor.insert %next into %sums[%i] : !v
    scf.yield %stored, %next : !v, f32
  }
  %empty = tensor.empty() : tensor<f32>
  %last = linalg.fill ins(%out#1 : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  return %out#0, %last : !v, tensor<f32>
}

func.func @while(%x: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %out:2 = scf.while (%y = %x, %i = %c0) : (!v, index) -> (!v, index) {
    %goes_on = arith.cmpi slt, %i, %c4 : index
    scf.condition(%goes_on) %y, %i : !v, index
  } do {
  ^bb0(%y: !v, %i: index):
    %next = math.tanh %y : !v
    %j = arith.addi %i, %c1 : index
    scf.yield %next, %j : !v, index
  }
  return %out#0 : !v
}

func.func @if(%x: !v) -> !v {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %element = tensor.extract %x[%c2] : !v
  %positive = arith.cmpf ogt, %element, %zero : f32
  %out:2 = scf.if %positive -> (!v, f32) {
    %y = arith.negf %x : !v
    scf.yield %y, %zero : !v, f32
  } else {
    %y = math.exp %x : !v
    scf.yield %y, %element : !v, f32
  }
  %shift = tensor.splat %out#1 : !v
  %sum = arith.addf %out#0, %shift : !v
  return %sum : !v
}

func.func @tiled(%x: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %empty = tensor.empty() : !m
  %y = scf.for %i = %c0 to %c7 step %c3 iter_args(%all = %empty) -> !m {
    %rows = affine.min affine_map<(i) -> (3, 7 - i)>(%i)
    %in = tensor.extract_slice %x[%i, 0] [%rows, 5] [1, 1] : !m to tensor<?x5xf32>
    %out = tensor.extract_slice %all[%i, 0] [%rows, 5] [1, 1] : !m to tensor<?x5xf32>
    %exp = linalg.exp ins(%in : tensor<?x5xf32>) outs(%out : tensor<?x5xf32>) -> tensor<?x5xf32>
    %next = tensor.insert_slice %exp into %all[%i, 0] [%rows, 5] [1, 1] : tensor<?x5xf32> into !m
    scf.yield %next : !m
  }
  return %y : !m
}

func.func @forall(%x: !m) -> !m {
  %y = scf.forall (%i, %j) in (3, 2) shared_outs(%all = %x) -> !m {
    %row = affine.apply affine_map<(i) -> (3 * i)>(%i)
    %rows = affine.min affine_map<(i) -> (3, 7 - 3 * i)>(%i)
    %in = tensor.extract_slice %x[%row, %j] [%rows, 2] [1, 2] : !m to tensor<?x2xf32>
    %negated = arith.negf %in : tensor<?x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %negated into %all[%row, %j] [%rows, 2] [1, 2]
          : tensor<?x2xf32> into !m
    }
  }
  return %y : !m
}
