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

func.func @minimum_that_is_no_tile(%x: tensor<4xi64>) -> tensor<4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %o = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %x) -> tensor<4xi64> {
    %m = affine.min affine_map<(d)->(2, (d + 2) mod 3)>(%i)
    %k = arith.index_cast %m : index to i64
    %s = tensor.splat %k : tensor<4xi64>
    %n = arith.addi %a, %s : tensor<4xi64>
    scf.yield %n : tensor<4xi64>
  }
  return %o : tensor<4xi64>
}

func.func @assert_in_branch(%x: tensor<4xf32>) -> tensor<8xf32> {
  %c4 = arith.constant 4 : index
  %z = arith.constant 0.0 : f32
  %o = tensor.generate {
  ^bb0(%i: index):
    %in = arith.cmpi ult, %i, %c4 : index
    %v = scf.if %in -> f32 {
      %e = tensor.extract %x[%i] : tensor<4xf32>
      %ok = arith.cmpf ord, %e, %e : f32
      cf.assert %ok, "nan"
      scf.yield %e : f32
    } else { scf.yield %z : f32 }
    tensor.yield %v : f32
  } : tensor<8xf32>
  return %o : tensor<8xf32>
}

func.func @two_results_in_branch(%x: tensor<4xf32>) -> tensor<8xf32> {
  %c4 = arith.constant 4 : index
  %z = arith.constant 0.0 : f32
  %o = tensor.generate {
  ^bb0(%i: index):
    %in = arith.cmpi ult, %i, %c4 : index
    %v = scf.if %in -> f32 {
      %e = tensor.extract %x[%i] : tensor<4xf32>
      %s, %c = math.sincos %e : f32
      scf.yield %s : f32
    } else { scf.yield %z : f32 }
    tensor.yield %v : f32
  } : tensor<8xf32>
  return %o : tensor<8xf32>
}

func.func @unsigned_counter(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %n = arith.constant 200 : i8
  %one = arith.constant 1.0 : f32
  %o = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%e: f32):
    %r = scf.for unsigned %i = %c0 to %n step %c1 iter_args(%a = %e) -> f32 : i8 {
      %m = arith.addf %a, %one : f32
      scf.yield %m : f32
    }
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %o : tensor<4xf32>
}

func.func @no_steps(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %o = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%e: f32):
    %r = scf.for %i = %c1 to %c0 step %c1 iter_args(%a = %e) -> f32 {
      %n = arith.addf %a, %a : f32
      scf.yield %n : f32
    }
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %o : tensor<4xf32>
}

// Each sum is used twice, so there are 2^40 paths through them.
func.func @shared_sums(%x: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %y = tensor.generate {
  ^bb0(%i: index):
    %r:2 = scf.for %step = %c0 to %c40 step %c1 iter_args(%a = %i, %b = %i) -> (index, index) {
      %sum = arith.addi %a, %b : index
      scf.yield %b, %sum : index, index
    }
    %first = arith.cmpi eq, %i, %c0 : index
    %element = scf.if %first -> f32 {
      %read = tensor.extract %x[%r#1] : !v
      scf.yield %read : f32
    } else {
      %zero = arith.constant 0.0 : f32
      scf.yield %zero : f32
    }
    tensor.yield %element : f32
  } : !v
  return %y : !v
}
