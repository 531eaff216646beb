// Twelve equal layers are tiled and compiled as often as three, on every target.

// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{target} =
// DEFINE: %{stage} =
// DEFINE: %{op} =
// DEFINE: %{count} = scull-run %s --target=%{target} --compile-to=%{stage}
// DEFINE: %{same} = %{count} --entry=three | grep -c '%{op}' > three && \
// DEFINE:   %{count} --entry=twelve | grep -c '%{op}' | cmp - three
// DEFINE: %{launches} = test $(%{count} --entry=twelve | grep -c '%{op}') -ge 24

// REDEFINE: %{target} = cpu
// REDEFINE: %{stage} = tiles
// REDEFINE: %{op} = rt.tasks
// RUN: %{same}
// REDEFINE: %{stage} = kernels
// REDEFINE: %{op} = rt.kernel
// RUN: %{same}
// REDEFINE: %{op} = rt.launch
// RUN: %{launches}

// REDEFINE: %{target} = cuda
// REDEFINE: %{stage} = threads
// REDEFINE: %{op} = gpu.launch
// RUN: %{same}
// REDEFINE: %{stage} = kernels
// REDEFINE: %{op} = gpu.func
// RUN: %{same}
// REDEFINE: %{op} = gpu.launch_func
// RUN: %{launches}

// REDEFINE: %{target} = xpu-sim
// REDEFINE: %{stage} = tiles
// REDEFINE: %{op} = xpu.grid
// RUN: %{same}
// REDEFINE: %{stage} = kernels
// REDEFINE: %{op} = xpu.kernel
// RUN: %{same}
// REDEFINE: %{op} = xpu.launch
// RUN: %{launches}

// The results are right, also where the IR resumes while the sweeps are functions.
// DEFINE: %{sizes} = --input=24x10xf32=random --size-generic
// DEFINE: %{check} = scull-run %s --target=%{target} --entry=twelve --random --check --output=a.npy && \
// DEFINE:   %{count} --entry=twelve > tiled.mlir && grep -q rt.sweep tiled.mlir && \
// DEFINE:   scull-run tiled.mlir --target=%{target} --random --output=b.npy && cmp a.npy b.npy && \
// DEFINE:   scull-run %s --target=%{target} --entry=any_size %{sizes} --check > /dev/null
// REDEFINE: %{stage} = tiles
// RUN: %{check}
// REDEFINE: %{target} = cpu
// RUN: %{check}
// REDEFINE: %{target} = opencl
// REDEFINE: %{stage} = threads
// RUN: %if opencl %{ %{check} %}

// Six layers of attention have all the kernels of twelve, though each computes its sizes anew.
// RUN: scull-run %s --entry=open_six --compile-to=kernels | grep -c rt.kernel > six
// RUN: scull-run %s --entry=open_twelve --compile-to=kernels | grep -c rt.kernel | cmp - six

!tall = tensor<8209x4xf32>
!wide = tensor<4x8209xf32>

// A sweep that spanned either reshape would have only one slice.
func.func private @layer(%x: !tall, %w: tensor<4xf32>) -> !tall {
  %mean = scull.reduce_mean %x axes = [1], keepdims = true : (!tall) -> tensor<8209x1xf32>
  %centred = scull.sub %x, %mean : (!tall, tensor<8209x1xf32>) -> !tall
  %scaled = scull.mul %centred, %w : (!tall, tensor<4xf32>) -> !tall
  %wide = scull.reshape %scaled : !tall to !wide
  %top = scull.reduce_max %wide axes = [1], keepdims = true : (!wide) -> tensor<4x1xf32>
  %table = scull.constant dense<[[0.1], [0.2], [0.3], [0.4]]> : tensor<4x1xf32>
  %shares = scull.mul %top, %table : tensor<4x1xf32>
  %shifted = scull.sub %wide, %shares : (!wide, tensor<4x1xf32>) -> !wide
  %y = scull.reshape %shifted : !wide to !tall
  return %y : !tall
}

func.func @three(%0: !tall, %w: tensor<4xf32>) -> !tall {
  %1 = call @layer(%0, %w) : (!tall, tensor<4xf32>) -> !tall
  %2 = call @layer(%1, %w) : (!tall, tensor<4xf32>) -> !tall
  %3 = call @layer(%2, %w) : (!tall, tensor<4xf32>) -> !tall
  return %3 : !tall
}

func.func @twelve(%0: !tall, %w: tensor<4xf32>) -> !tall {
  %1 = call @three(%0, %w) : (!tall, tensor<4xf32>) -> !tall
  %2 = call @three(%1, %w) : (!tall, tensor<4xf32>) -> !tall
  %3 = call @three(%2, %w) : (!tall, tensor<4xf32>) -> !tall
  %4 = call @three(%3, %w) : (!tall, tensor<4xf32>) -> !tall
  return %4 : !tall
}

!any = tensor<?x?xf32>

func.func private @rows_and_columns(%x: !any) -> !any {
  %rows = scull.reduce_mean %x axes = [1], keepdims = true : (!any) -> tensor<?x1xf32>
  %0 = scull.sub %x, %rows : (!any, tensor<?x1xf32>) -> !any
  %columns = scull.reduce_max %0 axes = [0], keepdims = true : (!any) -> tensor<1x?xf32>
  %1 = scull.add %0, %columns : (!any, tensor<1x?xf32>) -> !any
  return %1 : !any
}

func.func @any_size(%0: !any) -> tensor<f32> {
  %1 = call @rows_and_columns(%0) : (!any) -> !any
  %2 = call @rows_and_columns(%1) : (!any) -> !any
  %3 = call @rows_and_columns(%2) : (!any) -> !any
  %4 = call @rows_and_columns(%3) : (!any) -> !any
  %sum = scull.reduce_sum %4 axes = [0, 1] : (!any) -> tensor<f32>
  return %sum : tensor<f32>
}

!tokens = tensor<?x?x64xf32>
!heads = tensor<?x?x?x16xf32>
!scores = tensor<?x?x?x?xf32>
!weight = tensor<64x64xf32>

func.func private @attend(%x: !tokens, %w: !weight) -> !tokens {
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %batch = scull.dim %x axis = 0 : !tokens
  %length = scull.dim %x axis = 1 : !tokens
  %rows = arith.muli %batch, %length : index
  %all = arith.muli %rows, %c64 : index
  %others = arith.muli %rows, %c16 : index
  %divisor = arith.maxsi %others, %c1 : index
  %count = arith.divui %all, %divisor : index
  %projected = scull.matmul %x, %w : (!tokens, !weight) -> !tokens
  %split = scull.reshape %projected sizes(%batch, %length, %count) : !tokens to !heads
  %heads = scull.transpose %split perm = [0, 2, 1, 3] : (!heads) -> !heads
  %scores = scull.matmul %heads, %heads transpose_y = true : (!heads, !heads) -> !scores
  %shares = scull.softmax %scores : !scores
  %mixed = scull.matmul %shares, %heads : (!scores, !heads) -> !heads
  %back = scull.transpose %mixed perm = [0, 2, 1, 3] : (!heads) -> !heads
  %y = scull.reshape %back sizes(%batch, %length) : !heads to !tokens
  return %y : !tokens
}

func.func private @open_three(%0: !tokens, %w: !weight) -> !tokens {
  %1 = call @attend(%0, %w) : (!tokens, !weight) -> !tokens
  %2 = call @attend(%1, %w) : (!tokens, !weight) -> !tokens
  %3 = call @attend(%2, %w) : (!tokens, !weight) -> !tokens
  return %3 : !tokens
}

func.func @open_six(%0: !tokens, %w: !weight) -> !tokens {
  %1 = call @open_three(%0, %w) : (!tokens, !weight) -> !tokens
  %2 = call @open_three(%1, %w) : (!tokens, !weight) -> !tokens
  return %2 : !tokens
}

func.func @open_twelve(%0: !tokens, %w: !weight) -> !tokens {
  %1 = call @open_six(%0, %w) : (!tokens, !weight) -> !tokens
  %2 = call @open_six(%1, %w) : (!tokens, !weight) -> !tokens
  return %2 : !tokens
}
