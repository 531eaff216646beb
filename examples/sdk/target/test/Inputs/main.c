// Calls the function that the C target writes for source.mlir.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-identifier-naming): the generated source's names.
typedef struct {
  void *data;
  int64_t sizes[32];
} scull_c_tensor;
int scull_main(const scull_c_tensor *in, scull_c_tensor *out,
               char message[512]);
// NOLINTEND(readability-identifier-naming)

int main(void) {
  float x[] = {1, 2, 3};
  scull_c_tensor in[] = {{x, {3}}, {x, {3}}}, out[1] = {{0}};
  char message[512];
  for (; in[1].sizes[0] > 1; --in[1].sizes[0]) {
    if (scull_main(in, out, message) == 0)
      printf("%g\n", ((float *)out[0].data)[2]);
    else
      puts(message);
    free(out[0].data);
    out[0].data = NULL;
  }
  return 0;
}
