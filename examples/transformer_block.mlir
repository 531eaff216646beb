// One encoder layer of the size of MiniLM's, under a squared loss: attention
// with 12 heads, and a feed-forward block. This trains all of its weights:
//
//   scripts/run examples/transformer_block.mlir --random --grad=0,2,3,4,5,6,7,8,9 --check --bench
//
// --random gives standard normal weights, so each product is scaled by the root
// of its summed size, as trained weights would be.

!tokens = tensor<2x128x384xf32>
!hidden = tensor<2x128x1536xf32>
!split = tensor<2x128x12x32xf32>
!heads = tensor<2x12x128x32xf32>
!scores = tensor<2x12x128x128xf32>
!square = tensor<384x384xf32>
!up = tensor<384x1536xf32>
!down = tensor<1536x384xf32>
!number = tensor<f32>

func.func private @project(%x: !tokens, %weight: !square) -> !tokens {
  %product = scull.matmul %x, %weight : (!tokens, !square) -> !tokens
  %scale = scull.scalar 0.051 : !number
  %scaled = scull.mul %product, %scale : (!tokens, !number) -> !tokens
  return %scaled : !tokens
}

func.func private @project_heads(%x: !tokens, %weight: !square) -> !heads {
  %all = call @project(%x, %weight) : (!tokens, !square) -> !tokens
  %split = scull.reshape %all : !tokens to !split
  %heads = scull.transpose %split perm = [0, 2, 1, 3] : (!split) -> !heads
  return %heads : !heads
}

func.func private @attend(%x: !tokens, %wq: !square, %wk: !square, %wv: !square) -> !tokens {
  %q = call @project_heads(%x, %wq) : (!tokens, !square) -> !heads
  %k = call @project_heads(%x, %wk) : (!tokens, !square) -> !heads
  %v = call @project_heads(%x, %wv) : (!tokens, !square) -> !heads
  %product = scull.matmul %q, %k transpose_y = true : (!heads, !heads) -> !scores
  %scale = scull.scalar 0.177 : !number
  %scores = scull.mul %product, %scale : (!scores, !number) -> !scores
  %shares = scull.softmax %scores : !scores
  %heads = scull.matmul %shares, %v : (!scores, !heads) -> !heads
  %split = scull.transpose %heads perm = [0, 2, 1, 3] : (!heads) -> !split
  %joined = scull.reshape %split : !split to !tokens
  return %joined : !tokens
}

func.func private @feed_forward(%x: !tokens, %up: !up, %bias: tensor<1536xf32>, %down: !down)
    -> !tokens {
  %wide = scull.matmul %x, %up : (!tokens, !up) -> !hidden
  %up_scale = scull.scalar 0.051 : !number
  %scaled = scull.mul %wide, %up_scale : (!hidden, !number) -> !hidden
  %shifted = scull.add %scaled, %bias : (!hidden, tensor<1536xf32>) -> !hidden
  %active = scull.gelu %shifted : !hidden
  %narrow = scull.matmul %active, %down : (!hidden, !down) -> !tokens
  %down_scale = scull.scalar 0.0255 : !number
  %out = scull.mul %narrow, %down_scale : (!tokens, !number) -> !tokens
  return %out : !tokens
}

func.func @main(%x: !tokens, %target: !tokens,
                %wq: !square, %wk: !square, %wv: !square, %wo: !square,
                %gain: tensor<384xf32>, %up: !up, %bias: tensor<1536xf32>, %down: !down) -> !number {
  %attended = call @attend(%x, %wq, %wk, %wv) : (!tokens, !square, !square, !square) -> !tokens
  %mixed = call @project(%attended, %wo) : (!tokens, !square) -> !tokens
  %residual = scull.add %x, %mixed : !tokens
  %normal:3 = scull.layer_norm %residual scale(%gain : tensor<384xf32>) begin_norm_axis = -1
      : (!tokens) -> (!tokens, tensor<2x128xf32>, tensor<2x128xf32>)
  %fed = call @feed_forward(%normal#0, %up, %bias, %down)
      : (!tokens, !up, tensor<1536xf32>, !down) -> !tokens
  %out = scull.add %normal#0, %fed : !tokens
  %loss = scull.mse_loss %out, %target : (!tokens, !tokens) -> !number
  return %loss : !number
}
