// Derivatives where a function is not smooth, or where a careless rule gives 0 * inf.

!s = tensor<f32>
!t = tensor<4xf32>
!rows = tensor<3x3xf64>

func.func private @magnitude(%x: !t) -> !t {
  %0 = scull.abs %x : !t
  return %0 : !t
}

// RUN: %check-entry abs 4xf32=-2,0,-0,2 4xf32=3
// ABS: [-3, 0, 0, 3]
func.func @abs(%x: !t, %d: !t) -> !t {
  %0 = scull.vjp @magnitude(%x) wrt = [0] cotangents(%d : !t) : (!t) -> !t
  return %0 : !t
}

func.func private @larger(%x: !t, %y: !t) -> !t {
  %0 = scull.maximum %x, %y : !t
  return %0 : !t
}

func.func private @smaller(%x: !t, %y: !t) -> !t {
  %0 = scull.minimum %x, %y : !t
  return %0 : !t
}

// RUN: %check-entry ties 4xf32=1,2,3,inf 4xf32=2,2,2,inf 4xf32=6
// TIES:      [0, 3, 6, 3]
// TIES-NEXT: [6, 3, 0, 3]
// TIES-NEXT: [6, 3, 0, 3]
// TIES-NEXT: [0, 3, 6, 3]
func.func @ties(%x: !t, %y: !t, %d: !t) -> (!t, !t, !t, !t) {
  %0:2 = scull.vjp @larger(%x, %y) wrt = [0, 1] cotangents(%d : !t) : (!t, !t) -> (!t, !t)
  %1:2 = scull.vjp @smaller(%x, %y) wrt = [0, 1] cotangents(%d : !t) : (!t, !t) -> (!t, !t)
  return %0#0, %0#1, %1#0, %1#1 : !t, !t, !t, !t
}

func.func private @extremes(%x: !t) -> (!s, !s) {
  %0 = scull.reduce_max %x axes = [0] : (!t) -> !s
  %1 = scull.reduce_min %x axes = [0] : (!t) -> !s
  return %0, %1 : !s, !s
}

// RUN: %check-entry shared 4xf32=5,1,5,5 f32=6 f32=7
// SHARED: [2, 7, 2, 2]
func.func @shared(%x: !t, %high: !s, %low: !s) -> !t {
  %0 = scull.vjp @extremes(%x) wrt = [0] cotangents(%high, %low : !s, !s) : (!t) -> !t
  return %0 : !t
}

func.func private @choose(%x: !t, %y: !t) -> !t {
  %mask = scull.compare gt %x, %y : (!t, !t) -> tensor<4xi1>
  %0 = scull.select %mask, %x, %y : (tensor<4xi1>, !t, !t) -> !t
  return %0 : !t
}

// RUN: %check-entry select 4xf32=1,1,-1,0 4xf32=0 4xf32=inf,nan,-inf,2
// SELECT:      [inf, nan, 0, 0]
// SELECT-NEXT: [0, 0, -inf, 2]
func.func @select(%x: !t, %y: !t, %d: !t) -> (!t, !t) {
  %0:2 = scull.vjp @choose(%x, %y) wrt = [0, 1] cotangents(%d : !t) : (!t, !t) -> (!t, !t)
  return %0#0, %0#1 : !t, !t
}

func.func private @huber_total(%x: !t, %y: !t) -> !s {
  %losses, %residual = scull.huber_loss %x, %y delta = 2 : !t
  %0 = scull.reduce_sum %losses axes = [0] : (!t) -> !s
  return %0 : !s
}

func.func private @huber_slope(%x: !t, %y: !t) -> !t {
  %0 = scull.grad @huber_total(%x, %y) wrt = [1] : (!t, !t) -> !t
  return %0 : !t
}

// RUN: %check-entry huber 4xf32=0 4xf32=-2,0,2,3 4xf32=1
// HUBER:      [-2, 0, 2, 2]
// HUBER-NEXT: [0, -1, 0, 0]
// HUBER-NEXT: [0, 1, 0, 0]
func.func @huber(%x: !t, %y: !t, %d: !t) -> (!t, !t, !t) {
  %0 = func.call @huber_slope(%x, %y) : (!t, !t) -> !t
  %1:2 = scull.vjp @huber_slope(%x, %y) wrt = [0, 1] cotangents(%d : !t) : (!t, !t) -> (!t, !t)
  return %0, %1#0, %1#1 : !t, !t, !t
}

func.func private @renorm_slope(%x: !rows, %d: !rows) -> !rows {
  %0 = scull.renorm_grad %x, %d p = 2, axis = 0, max_norm = 1 : !rows
  return %0 : !rows
}

// The derivatives of each row's dx0. The rows are scaled, all zero and left alone, and the
// last two have the identity's. The casts round the error of f64 away.
// RUN: %check-entry renorm 3x3xf64=0,3,4,0,0,0,0,0.5,0 3x3xf64=1,2,3,1,2,3,1,2,3 3x3xf64=1,0,0,1,0,0,1,0,0
// RENORM:      {{\[\[}}-0.144, -0.024, -0.032],
// RENORM-NEXT: [0, 0, 0],
// RENORM-NEXT: [0, 0, 0]]
// RENORM-NEXT: {{\[\[}}0.2, 0, 0],
// RENORM-NEXT: [1, 0, 0],
// RENORM-NEXT: [1, 0, 0]]
func.func @renorm(%x: !rows, %d: !rows, %first: !rows) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %0:2 = scull.vjp @renorm_slope(%x, %d) wrt = [0, 1] cotangents(%first : !rows)
      : (!rows, !rows) -> (!rows, !rows)
  %1 = scull.cast %0#0 : (!rows) -> tensor<3x3xf32>
  %2 = scull.cast %0#1 : (!rows) -> tensor<3x3xf32>
  return %1, %2 : tensor<3x3xf32>, tensor<3x3xf32>
}
