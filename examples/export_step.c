// Calls the library that export_step.py writes, at three batch sizes.
//
//   python export_step.py
//   gcc export_step.c -I. -L. -lstep -lm -Wl,-rpath,. && ./a.out

#include "libstep.h"

#include <math.h>
#include <stdio.h>

enum { kWidth = 3, kMostRows = 300 };

static DLTensor describe(float *data, int rank, int64_t *shape) {
  return (DLTensor){.data = data,
                    .device = {kDLCPU, 0},
                    .ndim = rank,
                    .dtype = {kDLFloat, 32, 1},
                    .shape = shape};
}

int main(void) {
  static float x[kMostRows * kWidth];
  for (int i = 0; i < kMostRows * kWidth; ++i)
    x[i] = sinf((float)i);
  float w[kWidth] = {0.5F, -1, 2}, loss = 0, dw[kWidth];

  const int batches[] = {1, 5, kMostRows};
  for (int i = 0; i < 3; ++i) {
    int64_t shape[] = {batches[i], kWidth};
    DLTensor arguments[2], results[2];
    arguments[scull_step_argument_w] = describe(w, 1, shape + 1);
    arguments[scull_step_argument_x] = describe(x, 2, shape);
    results[scull_step_result_loss] = describe(&loss, 0, NULL);
    results[scull_step_result_dw] = describe(dw, 1, shape + 1);
    if (scull_step_run(arguments, 2, results, 2) != SCULL_OK) {
      fprintf(stderr, "%s\n", scull_step_error());
      return 1;
    }
    printf("batch %d loss %g dw0 %g dw1 %g dw2 %g\n", batches[i], loss, dw[0],
           dw[1], dw[2]);
  }
  return 0;
}
