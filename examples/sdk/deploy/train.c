// Trains the model of step.mlir at several sizes:
//
//   scull-compile step.mlir --grad=0 -o step.o
//   gcc train.c step.o -lm -o train

#include "step.h"

#include <stdio.h>
#include <stdlib.h>

static DLTensor floats(float *data, int rank, int64_t *shape) {
  return (DLTensor){data, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, shape, NULL, 0};
}

/// Gives the last loss, or -1 on failure.
static float train(int64_t samples, int64_t features) {
  float *w = calloc((samples + 2) * features + samples, sizeof(float));
  if (!w)
    return -1;
  float *dw = w + features, *y = dw + features, *x = y + samples, loss = -1;
  for (int64_t i = 0; i < samples * features; ++i) {
    x[i] = (float)rand() / (float)RAND_MAX * 2 - 1;
    y[i / features] += x[i] * (float)(i % features % 3 - 1);
  }

  int64_t shape[] = {samples, features};
  DLTensor arguments[] = {floats(w, 1, &features), floats(x, 2, shape),
                          floats(y, 1, &samples)};
  DLTensor results[] = {floats(&loss, 0, NULL), floats(dw, 1, &features)};
  for (int step = 0; step < 200; ++step) {
    if (scull_step_run(arguments, 3, results, 2) != SCULL_OK) {
      fprintf(stderr, "%s\n", scull_step_error());
      break;
    }
    for (int64_t i = 0; i < features; ++i)
      w[i] -= dw[i];
  }
  free(w);
  return loss;
}

int main(void) {
  for (int samples = 100; samples <= 10000; samples *= 10) {
    float loss = train(samples, 3 + samples / 100);
    printf("%d samples: loss %g\n", samples, loss);
    if (!(loss >= 0 && loss < 1e-6))
      return 1;
  }
  return 0;
}
