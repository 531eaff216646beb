// A max-norm constraint on an embedding table: each row whose Euclidean length
// is above 1 is scaled back to it. The shape is that of the word embeddings of
// all-MiniLM-L6-v2, which examples/minilm_max_norm.py runs this on.
//
//   scripts/run examples/max_norm.mlir --random --check --bench

func.func @main(%table: tensor<30522x384xf32>) -> tensor<30522x384xf32> {
  %limited = scull.renorm %table p = 2, axis = 0, max_norm = 1
      : tensor<30522x384xf32>
  return %limited : tensor<30522x384xf32>
}
