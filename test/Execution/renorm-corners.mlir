// The corners of renorm. Each row is a slice, and the numbers are chosen so
// that the results are exact.

!t = tensor<1x2xf32>
!h = tensor<1x2xf16>

// RUN: %check-entry powers 1x2xf32=-6,8
// POWERS:      {{\[\[}}-3, 4]]
// POWERS-NEXT: {{\[\[}}-3, 4]]
// POWERS-NEXT: {{\[\[}}-3, 4]]
// POWERS-NEXT: {{\[\[}}-3, 4]]
func.func @powers(%x: !t) -> (!t, !t, !t, !t) {
  %0 = scull.renorm %x p = 1, axis = 0, max_norm = 7 : !t
  %1 = scull.renorm %x p = 2, axis = 0, max_norm = 5 : !t
  // 8^200 overflows f32, and (6/8)^200 vanishes beside 1.
  %2 = scull.renorm %x p = 200, axis = 0, max_norm = 4 : !t
  %3 = scull.renorm %x p = inf, axis = 0, max_norm = 4 : !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}

// The norm is (1 + 3)^2.
// RUN: %check-entry root 1x2xf16=1,-9
// ROOT: {{\[\[}}0.5, -4.5]]
func.func @root(%x: !h) -> !h {
  %0 = scull.renorm %x p = 0.5, axis = 0, max_norm = 8 : !h
  return %0 : !h
}

// The squares overflow f16, but are never held in it.
// RUN: %check-entry half 1x2xf16=5120,12288
// HALF: {{\[\[}}5, 12]]
func.func @half(%x: !h) -> !h {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 13 : !h
  return %0 : !h
}

// RUN: %check-entry special 4x2xf32=7,nan,-inf,7,0,0,0,-2
// SPECIAL:      {{\[\[}}7, nan],
// SPECIAL-NEXT: [nan, 0],
// SPECIAL-NEXT: [0, 0],
// SPECIAL-NEXT: [0, -2]]
// SPECIAL-NEXT: {{\[\[}}7, nan],
// SPECIAL-NEXT: [nan, 0],
// SPECIAL-NEXT: [0, 0],
// SPECIAL-NEXT: [0, -2]]
// SPECIAL-NEXT: {{\[\[}}7, nan],
// SPECIAL-NEXT: [nan, 0],
// SPECIAL-NEXT: [0, 0],
// SPECIAL-NEXT: [0, -2]]
!rows = tensor<4x2xf32>
func.func @special(%x: !rows) -> (!rows, !rows, !rows) {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 2 : !rows
  %1 = scull.renorm %x p = 3, axis = 0, max_norm = 2 : !rows
  %2 = scull.renorm %x p = inf, axis = 0, max_norm = 2 : !rows
  return %0, %1, %2 : !rows, !rows, !rows
}

// Even a slice whose squares underflow or overflow becomes 0.
// RUN: %check-entry zero 4x2xf32=1e-30,-1e-44,3e38,3e38,0,0,nan,1
// ZERO:      {{\[\[}}0, 0],
// ZERO-NEXT: [0, 0],
// ZERO-NEXT: [0, 0],
// ZERO-NEXT: [nan, 1]]
// ZERO-NEXT: {{\[\[}}0, 0],
// ZERO-NEXT: [0, 0],
// ZERO-NEXT: [0, 0],
// ZERO-NEXT: [nan, 1]]
func.func @zero(%x: !rows) -> (!rows, !rows) {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 0 : !rows
  %1 = scull.renorm %x p = 0.5, axis = 0, max_norm = 0 : !rows
  return %0, %1 : !rows, !rows
}

// At p = 1, the norm 4 has slope 0 along the zero: (1/4) * ([2, 3] + 3 * [0, -1]).
// At p = 0.5 that slope would be infinite, and counts as 0 too.
// RUN: %check-entry grad_at_zero 1x2xf16=0,-4 1x2xf16=2,3
// GRAD_AT_ZERO-COUNT-4: {{\[\[}}0.5, 0]]
func.func @grad_at_zero(%x: !h, %d: !h) -> (!h, !h, !h, !h) {
  %0 = scull.renorm_grad %x, %d p = 0.5, axis = 0, max_norm = 1 : !h
  %1 = scull.renorm_grad %x, %d p = 1, axis = 0, max_norm = 1 : !h
  %2 = scull.renorm_grad %x, %d p = 2, axis = 0, max_norm = 1 : !h
  %3 = scull.renorm_grad %x, %d p = inf, axis = 0, max_norm = 1 : !h
  return %0, %1, %2, %3 : !h, !h, !h, !h
}

// Rows on the limit, below it, of zeros and with a NaN pass dout through.
// RUN: %check-entry grad_alone 4x2xf32=0,-2,1,0.5,0,0,nan,9 4x2xf32=1,2,3,4,5,6,7,8
// GRAD_ALONE:      {{\[\[}}1, 2],
// GRAD_ALONE-NEXT: [3, 4],
// GRAD_ALONE-NEXT: [5, 6],
// GRAD_ALONE-NEXT: [7, 8]]
// GRAD_ALONE-NEXT: {{\[\[}}1, 2],
// GRAD_ALONE-NEXT: [3, 4],
// GRAD_ALONE-NEXT: [5, 6],
// GRAD_ALONE-NEXT: [7, 8]]
// GRAD_ALONE-NEXT: {{\[\[}}0, 0],
// GRAD_ALONE-NEXT: [0, 0],
// GRAD_ALONE-NEXT: [0, 0],
// GRAD_ALONE-NEXT: [7, 8]]
func.func @grad_alone(%x: !rows, %d: !rows) -> (!rows, !rows, !rows) {
  %0 = scull.renorm_grad %x, %d p = 2, axis = 0, max_norm = 2 : !rows
  %1 = scull.renorm_grad %x, %d p = 3, axis = 0, max_norm = 2 : !rows
  // Unless the limit is 0.
  %2 = scull.renorm_grad %x, %d p = 2, axis = 0, max_norm = 0 : !rows
  return %0, %1, %2 : !rows, !rows, !rows
}

// Two entries tie: (2/4) * ([3, 1, 4] - (12/4) * [1/2, -1/2, 0]).
// RUN: %check-entry grad_ties 1x3xf32=4,-4,1 1x3xf32=3,1,4
// GRAD_TIES: {{\[\[}}0.75, 1.25, 2]]
!three = tensor<1x3xf32>
func.func @grad_ties(%x: !three, %d: !three) -> !three {
  %0 = scull.renorm_grad %x, %d p = inf, axis = 0, max_norm = 2 : !three
  return %0 : !three
}
