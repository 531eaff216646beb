/* Threads share a model, and a steady call allocates nothing. */

#include "libminilm.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LENGTH = 40, WIDTH = 64, THREADS = 4, CALLS = 50 };

/* A worker gets its scratch when it first joins in, which may be in any call.
 */
static _Thread_local long allocations;

/* NOLINTBEGIN: these stand in for the C library's. */
void *__libc_malloc(size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void *malloc(size_t bytes) {
  ++allocations;
  return __libc_malloc(bytes);
}
void *aligned_alloc(size_t alignment, size_t bytes) {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}
int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  return !(*memory = aligned_alloc(alignment, bytes));
}
void *mmap(void *at, size_t bytes, int access, int flags, int file, long from) {
  ++allocations;
  return (void *)syscall(SYS_mmap, at, bytes, access, flags, file, from);
}
/* NOLINTEND */

static float answers[THREADS][2][LENGTH * WIDTH];

static void encode(int64_t length, float *hidden) {
  int64_t ids[LENGTH], shape[] = {1, length, WIDTH};
  for (int token = 0; token < LENGTH; ++token)
    ids[token] = token % 9;
  DLTensor row = {ids, {kDLCPU, 0}, 2, {kDLInt, 64, 1}, shape, NULL, 0};
  DLTensor result = {hidden, {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, shape, NULL, 0};
  ScullStatus status =
      scull_minilm_run((DLTensor[]){row, row, row}, 3, &result, 1);
  assert(status == SCULL_OK);
}

static void *repeat(void *argument) {
  int64_t thread = *(int64_t *)argument, length = LENGTH - 7 * thread;
  encode(length, answers[thread][0]);
  for (int call = 0; call < CALLS; ++call) {
    encode(length, answers[thread][1]);
    for (int at = 0; at < length * WIDTH; ++at)
      assert(answers[thread][0][at] == answers[thread][1][at]);
  }
  return NULL;
}

int main(void) {
  assert(scull_minilm_open_weights("absent") == SCULL_NO_WEIGHTS);
  assert(strstr(scull_minilm_error(), "absent"));

  /* They race to map and prepare the weights. */
  pthread_t threads[THREADS];
  int64_t numbers[THREADS] = {0, 1, 2, 3};
  for (int thread = 0; thread < THREADS; ++thread)
    pthread_create(&threads[thread], NULL, repeat, &numbers[thread]);
  for (int thread = 0; thread < THREADS; ++thread)
    pthread_join(threads[thread], NULL);

  encode(LENGTH, answers[0][1]);
  long before = allocations;
  assert(before > 0);
  repeat(&numbers[0]);
  repeat(&numbers[2]);
  assert(allocations == before);
  return 0;
}
