/* Embeds a sentence's tokens with all-MiniLM-L6-v2, and needs only glibc.

     scull-compile model.onnx -o libminilm.so
     cc examples/embed.c -I. -L. -lminilm -lm -Wl,-rpath,'$ORIGIN' -o embed
     ./embed 101 7592 2088 102 */

#include "libminilm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TOKENS = 512 };

/* The mean over the tokens, scaled to length 1. It overwrites the first row. */
static void pool(float *rows, int64_t tokens, int64_t width) {
  float squares = 0;
  for (int64_t column = 0; column < width; ++column) {
    for (int64_t token = 1; token < tokens; ++token)
      rows[column] += rows[token * width + column];
    squares += rows[column] * rows[column];
  }
  for (int64_t column = 0; column < width; ++column)
    rows[column] /= sqrtf(squares);
}

int main(int argc, char **argv) {
  static int64_t ids[MAX_TOKENS], mask[MAX_TOKENS], types[MAX_TOKENS];
  int64_t shape[] = {1, argc - 1};
  if (shape[1] < 1 || shape[1] > MAX_TOKENS) {
    fprintf(stderr, "usage: embed TOKEN... (1 to %d of them)\n", MAX_TOKENS);
    return 1;
  }
  for (int token = 0; token < shape[1]; ++token) {
    ids[token] = strtoll(argv[token + 1], NULL, 10);
    mask[token] = 1;
  }

  DLTensor row = {.device = {kDLCPU, 0},
                  .ndim = 2,
                  .dtype = {kDLInt, 64, 1},
                  .shape = shape};
  DLTensor arguments[] = {row, row, row};
  arguments[scull_minilm_argument_input_ids].data = ids;
  arguments[scull_minilm_argument_attention_mask].data = mask;
  arguments[scull_minilm_argument_token_type_ids].data = types;
  DLManagedTensor *hidden = NULL;
  if (scull_minilm_call(arguments, 3, &hidden, 1) != SCULL_OK) {
    fprintf(stderr, "embed: %s\n", scull_minilm_error());
    return 1;
  }

  float *embedding = hidden->dl_tensor.data;
  int64_t width = hidden->dl_tensor.shape[2];
  pool(embedding, shape[1], width);
  for (int64_t column = 0; column < width; ++column)
    printf("%.6f\n", embedding[column]);
  hidden->deleter(hidden);
  return 0;
}
