// The floor: how long it takes only to read and write some arrays of floats.
//
//   floor ELEMENTS READS WRITES
//
// Prints the best median, in seconds, over one or all threads and over ordinary
// or non-temporal stores.

#define _GNU_SOURCE // NOLINT(*-reserved-identifier): glibc reads it.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MaxArrays = 4, MaxThreads = 256, Runs = 9, Lanes = 16, Unroll = 4 };
typedef float Line __attribute__((vector_size(Lanes * sizeof(float))));

static Line *inputs[MaxArrays], *outputs[MaxArrays];
static long lines, reads, writes, threads, streams;
static atomic_long started, finished;
static volatile float sink;

// Inlined with constants, so that each combination is a loop of its own.
static inline __attribute__((always_inline)) void
move(long begin, long end, long numReads, long numWrites, long isStreaming) {
  Line *in[MaxArrays], *out[MaxArrays], sums[Unroll] = {{0}};
  memcpy((void *)in, (void *)inputs, sizeof(in));
  memcpy((void *)out, (void *)outputs, sizeof(out));
  for (long at = begin; at < end; at += Unroll) {
    for (long part = 0; part < Unroll; ++part) {
      Line value = in[0][at + part];
      for (long array = 1; array < numReads; ++array)
        value += in[array][at + part];
      if (numWrites == 0)
        sums[part] += value;
      for (long array = 0; array < numWrites; ++array) {
        if (isStreaming)
          __builtin_nontemporal_store(value + 1, &out[array][at + part]);
        else
          out[array][at + part] = value + 1;
      }
    }
  }
  Line total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (long lane = 0; lane < Lanes; ++lane)
    sink += total[lane];
}

static void work(long thread) {
  long begin = lines / Unroll * thread / threads * Unroll;
  long end = lines / Unroll * (thread + 1) / threads * Unroll;
#define CASE(R, W)                                                             \
  if (reads == (R) && writes == (W))                                           \
  streams ? move(begin, end, R, W, 1) : move(begin, end, R, W, 0)
#define CASES(R)                                                               \
  CASE(R, 0);                                                                  \
  CASE(R, 1);                                                                  \
  CASE(R, 2)
  CASES(1);
  CASES(2);
  CASES(3);
  CASES(4);
#undef CASES
#undef CASE
  ++finished;
}

static void *serve(void *thread) {
  for (long run = 1; run <= Runs; ++run) {
    while (started < run)
      sched_yield();
    work(*(long *)thread);
  }
  return NULL;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double measure(void) {
  pthread_t workers[MaxThreads];
  long numbers[MaxThreads];
  double times[Runs];
  started = finished = 0;
  for (long thread = 1; thread < threads; ++thread) {
    numbers[thread] = thread;
    pthread_create(&workers[thread], NULL, serve, &numbers[thread]);
  }
  for (long run = 0; run < Runs; ++run) {
    double start = now();
    ++started;
    work(0);
    while (finished < started * threads)
      sched_yield();
    times[run] = now() - start;
  }
  for (long thread = 1; thread < threads; ++thread)
    pthread_join(workers[thread], NULL);
  qsort(times, Runs, sizeof(double), compare);
  return times[Runs / 2];
}

// On huge pages, and each at its own offset within a page.
static Line *allocate(long number) {
  const size_t hugePage = 2 << 20;
  size_t bytes = (lines * sizeof(Line) / hugePage + 2) * hugePage;
  char *block = aligned_alloc(hugePage, bytes);
  if (!block)
    exit(1);
  madvise(block, bytes, MADV_HUGEPAGE);
  memset(block, 0, bytes);
  return (Line *)(block + number * 1024);
}

int main(int argc, char **argv) {
  if (argc == 4) {
    lines = (strtol(argv[1], NULL, 10) + Lanes - 1) / Lanes;
    reads = strtol(argv[2], NULL, 10);
    writes = strtol(argv[3], NULL, 10);
  }
  if (lines < 1 || reads < 1 || reads > MaxArrays || writes < 0 || writes > 2) {
    fputs("usage: floor ELEMENTS READS WRITES, with READS <= 4, WRITES <= 2\n",
          stderr);
    return 1;
  }
  for (long array = 0; array < reads; ++array)
    inputs[array] = allocate(array);
  for (long array = 0; array < writes; ++array)
    outputs[array] = allocate(reads + array);

  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  long all = CPU_COUNT(&cpus) < MaxThreads ? CPU_COUNT(&cpus) : MaxThreads;
  double best = 1e9;
  for (long useAll = 0; useAll <= 1; ++useAll) {
    for (streams = 0; streams <= (writes > 0); ++streams) {
      threads = useAll ? all : 1;
      double time = measure();
      best = time < best ? time : best;
    }
  }
  printf("%.9f\n", best);
  return 0;
}
