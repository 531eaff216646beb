// The programs of flow.py, flow-derivatives.py and flow-tools.test.

!v = tensor<?xf64>
!m = tensor<?x?xf64>
!s = tensor<f64>
!count = tensor<i64>
!mask = tensor<i1>

// Two carried values change places, one is passed on, and one value is stacked twice.
func.func @scan(%rows: !m, %a: !v, %b: !v) -> (!v, !v, !m, !m, !m, !count) {
  %n = scull.dim %rows axis = 0 : !m
  %zero = scull.constant dense<0> : !count
  %r:6 = scull.loop %n reverse carry(%a, %b, %zero : !v, !v, !count) over(%rows : !m)
      -> !v, !v, !count, !m, !m, !m {
  ^bb0(%x: !v, %y: !v, %i: !count, %row: !v):
    %product = scull.mul %x, %row : !v
    %sum = scull.add %product, %b : !v
    %new = scull.tanh %sum : !v
    %width = scull.dim %row axis = 0 : !v
    %more = scull.from_index %width : !count
    %j = scull.add %i, %more : !count
    scull.next %y, %new, %j, %new, %new, %row : !v, !v, !count, !v, !v, !v
  }
  return %r#0, %r#1, %r#3, %r#4, %r#5, %r#2 : !v, !v, !m, !m, !m, !count
}

// A branch in a loop in a loop, which captures values from each level.
func.func @nested(%rows: !m, %w: !v, %unused: !v) -> (!s, !m) {
  %n = scull.dim %rows axis = 0 : !m
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = scull.scalar 0 : !s
  %r:3 = scull.loop %n carry(%w, %unused : !v, !v) over(%rows : !m) -> !v, !v, !m {
  ^bb0(%h: !v, %other: !v, %row: !v):
    %total = scull.reduce_sum %row axes = [0] : (!v) -> !s
    %positive = scull.compare gt %total, %zero : (!s, !s) -> !mask
    %c = tensor.extract %positive[] : !mask
    %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %h) -> !v {
      %y = scf.if %c -> !v {
        %p = scull.mul %x, %row : !v
        %q = scull.sin %p : !v
        scf.yield %q : !v
      } else {
        %k = scull.from_index %i : !s
        %p = scull.mul %w, %k : (!v, !s) -> !v
        %q = scull.add %p, %x : !v
        scf.yield %q : !v
      }
      scf.yield %y : !v
    }
    // Its slope is infinite at 0, but it reaches no result.
    %root = scull.sqrt %other : !v
    scull.next %last, %root, %last : !v, !v, !v
  }
  %squares = scull.mul %r#2, %r#2 : !m
  %first = scull.reduce_sum %squares axes = [0, 1] : (!m) -> !s
  %second = scull.reduce_sum %r#0 axes = [0] : (!v) -> !s
  %loss = scull.add %first, %second : !s
  return %loss, %r#2 : !s, !m
}

func.func private @nested_slopes(%rows: !m, %w: !v, %unused: !v) -> (!m, !v) {
  %d:2 = scull.grad @nested(%rows, %w, %unused) wrt = [0, 1] : (!m, !v, !v) -> (!m, !v)
  return %d#0, %d#1 : !m, !v
}

func.func @nested_curvature(%rows: !m, %w: !v, %unused: !v, %along: !v) -> (!m, !v) {
  %d:2 = scull.jvp @nested_slopes(%rows, %w, %unused) wrt = [1] tangents(%along : !v)
      : (!m, !v, !v) -> (!m, !v)
  return %d#0, %d#1 : !m, !v
}

// The test has work of its own, and passes on other values than it takes.
func.func @doubling(%x: !v, %limit: !s) -> (!v, !count) {
  %zero = scull.constant dense<0> : !count
  %one = scull.constant dense<1> : !count
  %r:3 = scf.while (%y = %x, %i = %zero) : (!v, !count) -> (!count, !v, !v) {
    %twice = scull.add %y, %y : !v
    %total = scull.reduce_sum %twice axes = [0] : (!v) -> !s
    %small = scull.compare lt %total, %limit : (!s, !s) -> !mask
    %c = tensor.extract %small[] : !mask
    scf.condition(%c) %i, %y, %twice : !count, !v, !v
  } do {
  ^bb0(%i: !count, %y: !v, %twice: !v):
    %j = scull.add %i, %one : !count
    scf.yield %twice, %j : !v, !count
  }
  return %r#1, %r#0 : !v, !count
}

// The counter chooses rows and a branch, and the scatter must not overwrite what it captures.
func.func @counted(%rows: tensor<?x2xf64>) -> (!s, tensor<?x2xf64>) {
  %n = scull.dim %rows axis = 0 : tensor<?x2xf64>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %waves = scull.cos %rows : tensor<?x2xf64>
  %r = scf.for %i = %c1 to %n step %c2 iter_args(%all = %rows) -> tensor<?x2xf64> {
    %before = arith.subi %i, %c1 : index
    %row = scull.window %all at(%before, %c0) steps = [1, 1] : tensor<?x2xf64> to tensor<1x2xf64>
    %third = arith.cmpi eq, %i, %c3 : index
    %new = scf.if %third -> tensor<1x2xf64> {
      %square = scull.mul %row, %row : tensor<1x2xf64>
      scf.yield %square : tensor<1x2xf64>
    } else {
      scf.yield %row : tensor<1x2xf64>
    }
    %placed = scull.place %new in %waves at(%i, %c0) steps = [1, 1]
        : (tensor<1x2xf64>, tensor<?x2xf64>) -> tensor<?x2xf64>
    %sum = scull.add %all, %placed : tensor<?x2xf64>
    scf.yield %sum : tensor<?x2xf64>
  }
  %loss = scull.reduce_sum %r axes = [0, 1] : (tensor<?x2xf64>) -> !s
  return %loss, %r : !s, tensor<?x2xf64>
}

// Each branch has a rule that the other has not.
func.func @guarded(%adds: !mask, %x: !v, %y: !v, %index: tensor<?xi64>) -> !v {
  %c = tensor.extract %adds[] : !mask
  %r = scf.if %c -> !v {
    %same = scull.same_shape %x, %y : !v
    %sum = scull.add %same, %y : !v
    scf.yield %sum : !v
  } else {
    %taken = scull.gather %y, %index : (!v, tensor<?xi64>) -> !v
    scf.yield %taken : !v
  }
  return %r : !v
}

func.func @growing(%goes: !mask, %x: !v) -> !v {
  %r:2 = scf.while (%m = %goes, %y = %x) : (!mask, !v) -> (!mask, !v) {
    %c = tensor.extract %m[] : !mask
    scf.condition(%c) %m, %y : !mask, !v
  } do {
  ^bb0(%m: !mask, %y: !v):
    %longer = scull.concat %y, %y axis = 0 : (!v, !v) -> !v
    scf.yield %m, %longer : !mask, !v
  }
  return %r#1 : !v
}

// Rounding to f16 after each step would lose every term.
func.func @narrow(%start: tensor<f16>, %terms: tensor<?xf16>, %bytes: tensor<?xui8>)
    -> (tensor<f16>, tensor<ui8>) {
  %n = scull.dim %terms axis = 0 : tensor<?xf16>
  %zero = scull.constant dense<0> : tensor<ui8>
  %r:2 = scull.loop %n carry(%start, %zero : tensor<f16>, tensor<ui8>)
      over(%terms, %bytes : tensor<?xf16>, tensor<?xui8>) -> tensor<f16>, tensor<ui8> {
  ^bb0(%sum: tensor<f16>, %most: tensor<ui8>, %term: tensor<f16>, %byte: tensor<ui8>):
    %more = scull.add %sum, %term : tensor<f16>
    %larger = scull.maximum %most, %byte : tensor<ui8>
    scull.next %more, %larger : tensor<f16>, tensor<ui8>
  }
  return %r#0, %r#1 : tensor<f16>, tensor<ui8>
}
