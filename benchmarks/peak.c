// The peak: how many f32 operations all cores do in a second, when they do
// nothing but multiply and add in registers.
//
// Compile it with -march=native -ffp-contract=fast. It prints the rate of each
// of several runs.

#define _GNU_SOURCE // NOLINT(*-reserved-identifier): glibc reads it.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

// The chains are enough to hide the latency of each unit, and fit in registers.
#if defined(__AVX512F__)
enum { Lanes = 16, Chains = 24 };
#elif defined(__AVX__)
enum { Lanes = 8, Chains = 12 };
#elif defined(__aarch64__)
enum { Lanes = 4, Chains = 24 };
#else
enum { Lanes = 4, Chains = 12 };
#endif
enum { MaxThreads = 256, Runs = 9, Steps = 1 << 21 };
typedef float Vector __attribute__((vector_size(Lanes * sizeof(float))));

// Volatile, so that the compiler can neither fold nor merge the chains.
static volatile Vector factor, starts[Chains];

__attribute__((min_vector_width(8 * sizeof(Vector)))) static void *
work(void *unused) {
  Vector x = factor, y = factor, sums[Chains];
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain)
    sums[chain] = starts[chain];
  for (long step = 0; step < Steps; ++step) {
#pragma unroll
    for (int chain = 0; chain < Chains; ++chain)
      sums[chain] = sums[chain] * x + y;
  }
#pragma unroll
  for (int chain = 0; chain < Chains; ++chain) {
    volatile Vector sink = sums[chain];
    (void)sink;
  }
  return unused;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(void) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  int threads = CPU_COUNT(&cpus) < MaxThreads ? CPU_COUNT(&cpus) : MaxThreads;
  for (int run = 0; run < Runs; ++run) {
    pthread_t workers[MaxThreads];
    double start = now();
    for (int thread = 1; thread < threads; ++thread)
      if (pthread_create(&workers[thread], NULL, work, NULL))
        return 1;
    work(NULL);
    for (int thread = 1; thread < threads; ++thread)
      pthread_join(workers[thread], NULL);
    printf("%.0f\n", 2.0 * Lanes * Chains * Steps * threads / (now() - start));
  }
  return 0;
}
