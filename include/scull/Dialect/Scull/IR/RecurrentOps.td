// Recurrent layers.

#ifndef SCULL_RECURRENT_OPS_TD
#define SCULL_RECURRENT_OPS_TD

include "scull/Dialect/Scull/IR/ScullBase.td"

def Scull_Reals : DefaultValuedAttr<DenseF64ArrayAttr, "{}">;

def Scull_RnnOp : Scull_FormulaOp<"rnn",
    (ins Scull_FloatTensor:$x, Scull_FloatTensor:$weight_ih,
         Scull_FloatTensor:$weight_hh, Optional<Scull_FloatTensor>:$bias_ih,
         Optional<Scull_FloatTensor>:$bias_hh,
         Optional<Scull_FloatTensor>:$initial_h,
         Optional<Scull_FloatTensor>:$initial_c,
         Optional<Scull_IntegerTensor>:$lengths,
         Optional<Scull_FloatTensor>:$peephole,
         Optional<Scull_FloatTensor>:$projection),
    (ins Scull_Word<"LSTM">:$mode, Scull_Flag<>:$reverse,
         Scull_Word<"">:$activations, Scull_Reals:$alphas, Scull_Reals:$betas,
         Scull_Real<"0">:$clip, Scull_Flag<>:$reset_first,
         Scull_Flag<>:$couple_gates),
    (outs Scull_FloatTensor:$out, Scull_FloatTensor:$last_h,
          Scull_FloatTensor:$last_c),
    [AttrSizedOperandSegments]> {
  let group = "Recurrent layers";
  let isAdvanced = 1;
  let summary = "One direction of one recurrent layer";
  let description = [{
    x is `[steps, batch, inputs]`, and out has the state h after each step. The
    weights and biases have the rows of each gate in turn, in Paddle's order.
    With a for the sum of `x * weight_ih^T`, `h * weight_hh^T` and both biases:

    | `mode` | gates | a step | activations f, g, k |
    |---|---|---|---|
    | `"RNN"` | one | `h = f(a)` | tanh |
    | `"GRU"` | r, z, n | `h = (1 - f(z)) * g(n) + f(z) * h`, where `f(r)` multiplies the part of n that comes from h and bias_hh | sigmoid, tanh |
    | `"LSTM"` | i, f, c, o | `c = f(a_f) * c + f(a_i) * g(a_c)`, `h = f(a_o) * k(c)` | sigmoid, tanh, tanh |

    - The states start as initial_h and initial_c, or as zeros. Only an LSTM has
      a c: for the others last_c is last_h.
    - A sequence has only its first `lengths` steps. In the others its states
      stay, and out is 0. A length that is negative or too large is an error.
    - `activations` replaces all of them, as in `"hardsigmoid,tanh,tanh"`. The
      names are sigmoid, tanh, relu, softsign, softplus, hardsigmoid,
      leaky_relu, thresholded_relu, elu, affine and scaled_tanh. `alphas` and
      `betas` then have an entry for each. A positive `clip` bounds the gates
      before f and g.
    - For a GRU, `reset_first` multiplies h by `f(r)` before its product.
    - For an LSTM, peephole has three rows, which are multiplied by c and added
      to i, f and o. The last sees the new c. `couple_gates` puts `1 - f(a_i)`
      for `f(a_f)`. h is multiplied by projection, which is `[hidden, outputs]`.

    ```mlir
    %out, %h, %c = scull.rnn %x, %w_ih, %w_hh mode = "LSTM"
        : (tensor<5x2x3xf32>, tensor<16x3xf32>, tensor<16x4xf32>)
        -> (tensor<5x2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
    ```
  }];
}

#endif // SCULL_RECURRENT_OPS_TD
