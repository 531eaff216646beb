// The primitives and the simplest ops run on the simulator.

// DEFINE: %{check} = scull-run %s --target=xpu-sim --random --check
// RUN: %{check} --entry=framework | FileCheck %s
// RUN: %{check} --entry=elementwise | FileCheck %s
// RUN: %{check} --entry=shapes | FileCheck %s
// RUN: %{check} --entry=norms | FileCheck %s
// RUN: %{check} --entry=checked | FileCheck %s
// RUN: %{check} --entry=derivatives --arch=xpu3 | FileCheck %s
// CHECK: check: passed

!s = tensor<f32>
!row = tensor<131xf32>
!column = tensor<37xf32>
!m = tensor<37x131xf32>
!mask = tensor<37x131xi1>

func.func @framework(%x: !m, %y: !m, %b: !row, %one: !s)
    -> (!m, !row, !m, !s, !m, !m, !m, !m, !m, !m, !row, !column, !column) {
  %sum = scull.add %x, %b : (!m, !row) -> !m
  %dx, %db = scull.add_grad %x, %b, %y : (!m, !row, !m) -> (!m, !row)
  %ddout = scull.add_double_grad %y ddx(%dx : !m) ddy(%b : !row) : !m -> !m
  %norm = scull.l1_norm %x : (!m) -> !s
  %dnorm = scull.l1_norm_grad %x, %one : (!m, !s) -> !m
  %loss, %residual = scull.huber_loss %x, %y delta = 0.5 : !m
  %dloss:2 = scull.huber_loss_grad %residual, %y delta = 0.5 : !m
  %limited = scull.renorm %x p = 3, axis = 0, max_norm = 1 : !m
  %dlimited = scull.renorm_grad %x, %y p = 2, axis = 1, max_norm = 1 : !m
  %filled = scull.fill %x with(2.5 : f32) : !m
  %columns = scull.colwise_sum %x : (!m) -> !row
  %rows = scull.rowwise_sum %x : (!m) -> !column
  %means = scull.rowwise_mean %y : (!m) -> !column
  return %sum, %db, %ddout, %norm, %dnorm, %loss, %dloss#0, %limited, %dlimited, %filled,
      %columns, %rows, %means : !m, !row, !m, !s, !m, !m, !m, !m, !m, !m, !row, !column, !column
}

!labels = tensor<37xi32>
func.func @checked(%x: !labels) -> !labels {
  %holds = scull.compare eq %x, %x : (!labels, !labels) -> tensor<37xi1>
  %0 = scull.check %x, %holds, "label {}" : (!labels, tensor<37xi1>) -> !labels
  return %0 : !labels
}

!kept = tensor<37x1xf32>
func.func @norms(%x: !m, %y: !m) -> (!column, !row, !column, !m, !kept, !m, !m, !m) {
  %norm = scull.vector_norm %x axes = [1], p = 2 : (!m) -> !column
  %variance = scull.variance %x axes = [0], correction = 1 : (!m) -> !row
  %std = scull.std %y axes = [1], correction = 0 : (!m) -> !column
  %epsilon = scull.scalar 1e-5 : !s
  %out:4 = scull.standardize %x, %epsilon axes = [1] : (!m, !s) -> (!m, !kept, !kept, !kept)
  %dx:3 = scull.standardize_grad %x, %x, %out#1, %out#3, %y axes = [1]
      : (!m, !m, !kept, !kept, !m) -> (!m, !m, !m)
  %binade = scull.binade %y : !m
  %through = scull.straight_through %binade, %x : !m
  return %norm, %variance, %std, %out#0, %out#2, %dx#0, %dx#1, %through
      : !column, !row, !column, !m, !kept, !m, !m, !m
}

func.func @elementwise(%x: !m, %y: !m, %p: !mask)
    -> (!m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m,
        tensor<37x131xf16>) {
  %size = scull.abs %x : !m
  %negated = scull.neg %y : !m
  %held = scull.stop_gradient %negated : !m
  %0 = scull.sub %x, %held : !m
  %1 = scull.mul %x, %y : !m
  %2 = scull.div %x, %y : !m
  %3 = scull.pow %size, %y : !m
  %4 = scull.maximum %x, %y : !m
  %5 = scull.minimum %x, %y : !m
  %6 = scull.sign %x : !m
  %7 = scull.floor %x : !m
  %8 = scull.sqrt %size : !m
  %9 = scull.rsqrt %size : !m
  %10 = scull.exp %x : !m
  %11 = scull.expm1 %x : !m
  %12 = scull.log %size : !m
  %13 = scull.log1p %size : !m
  %14 = scull.tanh %x : !m
  %15 = scull.sigmoid %x : !m
  %16 = scull.erf %x : !m
  %17 = scull.sin %x : !m
  %18 = scull.cos %x : !m
  %above = scull.compare gt %x, %y : (!m, !m) -> !mask
  %below = scull.compare lt %size, %y : (!m, !m) -> !mask
  %q = scull.not %p : !mask
  %both = scull.and %above, %q : !mask
  %either = scull.or %both, %below : !mask
  %chosen = scull.select %either, %x, %y : (!mask, !m, !m) -> !m
  %wide = scull.retype %chosen : (!m) -> tensor<37x131xbf16>
  %half = scull.cast %wide : (tensor<37x131xbf16>) -> tensor<37x131xf16>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %half
      : !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m, !m,
        tensor<37x131xf16>
}

!turned = tensor<131x37xf32>
!three = tensor<3xf32>
func.func @shapes(%x: !m, %y: !m, %b: !row)
    -> (!s, !row, !column, !column, !column, !turned, tensor<20x70xf32>, tensor<134xf32>, !row) {
  %count = scull.dim %x axis = 0 : !m
  %rows = scull.from_index %count : !s
  %rate = scull.scalar 0.001 : !s
  %step = scull.mul %rate, %rows : !s
  %scaled = scull.mul %x, %step : (!m, !s) -> !m
  %total = scull.reduce_sum %scaled axes = [0, 1] : (!m) -> !s
  %mean = scull.reduce_mean %x axes = [0] : (!m) -> !row
  %most = scull.reduce_max %x axes = [1] : (!m) -> !column
  %index = scull.iota axis = 1 : !m
  %stretched = scull.broadcast_to %b : !row to !m
  %weights = scull.mul %index, %stretched : !m
  %same = scull.same_shape %y, %x : !m
  %weighted = scull.mul %same, %weights : !m
  %least = scull.reduce_min %weighted axes = [1] : (!m) -> !column
  %sums = scull.sum_to %weighted axis = 0 : !m to !column
  %turned = scull.transpose %x perm = [1, 0] : (!m) -> !turned
  %folded = scull.reshape %y : !m to !turned
  %upright = scull.expand_dims %b axes = [-1] : (!row) -> tensor<131x1xf32>
  %mixed = scull.add %turned, %folded : !turned
  %shifted = scull.add %mixed, %upright : (!turned, tensor<131x1xf32>) -> !turned
  %part = scull.slice %x[1::2, ::-2] : (!m) -> tensor<18x66xf32>
  %framed = scull.pad %part low = [2, 1], high = [0, 3] with(-1.0 : f32)
      : (tensor<18x66xf32>) -> tensor<20x70xf32>
  %table = scull.constant dense<[0.25, -0.5, 3.0]> : !three
  %joined = scull.concat %table, %b axis = 0 : (!three, !row) -> tensor<134xf32>
  %five = arith.constant 5 : index
  %picked = scull.window %b at(%count) steps = [2] : !row to !three
  %placed = scull.place %picked in %b at(%five) steps = [7] : (!three, !row) -> !row
  return %total, %mean, %most, %least, %sums, %shifted, %framed, %joined, %placed
      : !s, !row, !column, !column, !column, !turned, tensor<20x70xf32>, tensor<134xf32>, !row
}

func.func private @layer(%x: !m) -> !m {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 1 : !m
  return %0 : !m
}

func.func private @loss(%x: !m) -> !s {
  %0 = scull.sigmoid %x : !m
  %1 = scull.l1_norm %0 : (!m) -> !s
  return %1 : !s
}

func.func @derivatives(%x: !m, %v: !m) -> (!m, !m, !m) {
  %0 = scull.grad @loss(%x) wrt = [0] : (!m) -> !m
  %1 = scull.vjp @layer(%x) wrt = [0] cotangents(%v : !m) : (!m) -> !m
  %2 = scull.jvp @layer(%x) wrt = [0] tangents(%v : !m) : (!m) -> !m
  return %0, %1, %2 : !m, !m, !m
}
