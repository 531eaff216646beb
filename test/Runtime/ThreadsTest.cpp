//===- ThreadsTest.cpp - How a kernel's tasks are run ---------------------===//

#include "Support.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstring>
#include <latch>
#include <set>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

using namespace scull::test;

static bool runsEachOnce(int64_t tasks) {
  std::vector<std::atomic<int>> runs(tasks);
  return runTasks(tasks, [&](int64_t task, void *) { ++runs.at(task); }) ==
             SCULL_OK &&
         std::ranges::all_of(runs, [](int count) { return count == 1; });
}

/// Runs `task` on `threads` threads at once. With fewer it never returns.
static ScullStatus runTogether(int threads, const Task &task,
                               int64_t scratchBytes = 0) {
  std::latch everyone(threads);
  scullSetNumThreads(threads);
  return runTasks(
      threads,
      [&](int64_t index, void *scratch) {
        everyone.arrive_and_wait();
        task(index, scratch);
      },
      scratchBytes);
}

namespace {
class Threads : public testing::Test {
protected:
  /// Turns a deadlock into a failure.
  static constexpr unsigned kWatchdogSeconds = 300;

  void SetUp() override { alarm(kWatchdogSeconds); }
  void TearDown() override {
    alarm(0);
    unsetenv("SCULL_NUM_THREADS");
    scullSetNumThreads(0);
    scullLendThreads(nullptr, nullptr);
  }
};
} // namespace

TEST_F(Threads, EveryTaskRunsOnce) {
  for (int threads : {1, 2, 3, 7, 16, 2}) {
    ASSERT_EQ(scullSetNumThreads(threads), SCULL_OK);
    for (int64_t tasks : {0, 1, 2, 3, 7, 31, 32, 33, 1009, 100'003})
      EXPECT_TRUE(runsEachOnce(tasks)) << tasks << " on " << threads;
  }
}

TEST_F(Threads, ALaunchSeesAllThatTheLastOneWrote) {
  constexpr int kTasks = 37, kLaunches = 500;
  scullSetNumThreads(3);
  std::vector<int> from(kTasks), to(kTasks);
  ScullStatus status = callBody([&](ScullFrame *frame) {
    for (int round = 0; round < kLaunches; ++round, from.swap(to))
      launch(frame, kTasks, [&](int64_t task, void *) {
        to[task] = from[kTasks - 1 - task] + 1;
      });
  });
  EXPECT_EQ(status, SCULL_OK);
  EXPECT_EQ(from, std::vector<int>(kTasks, kLaunches));
}

TEST_F(Threads, NoMoreThreadsWorkThanWereAskedFor) {
  ASSERT_EQ(runTogether(8, [](int64_t, void *) {}), SCULL_OK);
  for (int threads : {1, 3}) {
    scullSetNumThreads(threads);
    std::vector<std::thread::id> workers(5000);
    runTasks(std::ssize(workers), [&](int64_t task, void *) {
      workers[task] = std::this_thread::get_id();
    });
    EXPECT_LE(std::ssize(std::set(workers.begin(), workers.end())), threads);
  }
}

TEST_F(Threads, JobsThatOutlastTheirEstimateGetHelp) {
  using namespace std::chrono_literals;
  scullSetNumThreads(2);
  // Until the workers of earlier tests are asleep.
  std::this_thread::sleep_for(50ms);
  std::atomic<bool> wasHelped = false;
  Task task = [&, caller = std::this_thread::get_id()](int64_t, void *) {
    if (std::this_thread::get_id() != caller)
      wasHelped = true;
    std::this_thread::sleep_for(1ms);
  };
  callBody([&](ScullFrame *frame) {
    for (int job = 0; job < 5000 && !wasHelped; ++job)
      launch(frame, 2, task, /*scratchBytes=*/0, /*cycles=*/1);
  });
  EXPECT_TRUE(wasHelped);
}

TEST_F(Threads, EachThreadHasItsOwnAlignedScratch) {
  for (int64_t bytes : {100, 1 << 20}) {
    std::vector<intptr_t> starts(4);
    auto fill = [&](int64_t task, void *scratch) {
      std::memset(scratch, 1, bytes);
      starts[task] = reinterpret_cast<intptr_t>(scratch);
    };
    ASSERT_EQ(runTogether(4, fill, bytes), SCULL_OK);
    std::ranges::sort(starts);
    intptr_t end = 0;
    for (intptr_t start : starts) {
      EXPECT_EQ(start % 64, 0);
      EXPECT_GE(start, end);
      end = start + bytes;
    }
  }
}

TEST_F(Threads, WorkersRoundAsTheCallerDoes) {
  for (int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::vector<int> modes(3, -1);
    std::fesetround(mode);
    runTogether(3,
                [&](int64_t task, void *) { modes[task] = std::fegetround(); });
    EXPECT_EQ(modes, std::vector<int>(3, mode));
  }
}

TEST_F(Threads, ManyCallersAtOnce) {
  scullSetNumThreads(3);
  std::atomic<int> correct = 0;
  std::vector<std::jthread> callers(6);
  for (std::jthread &caller : callers)
    caller = std::jthread([&] {
      for (int tasks = 0; tasks < 200; ++tasks)
        correct += runsEachOnce(tasks);
    });
  callers.clear();
  EXPECT_EQ(correct, 6 * 200);
}

TEST_F(Threads, AChildOfForkGetsItsOwnWorkers) {
  auto nothing = [](int64_t, void *) {};
  ASSERT_EQ(runTogether(4, nothing), SCULL_OK);
  pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(kWatchdogSeconds);
    _exit(runTogether(4, nothing, 1 << 20) != SCULL_OK || !runsEachOnce(1000));
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(runTogether(4, nothing), SCULL_OK);
}

TEST_F(Threads, LentThreadsDoTheWork) {
  static thread_local bool isLent = false;
  std::vector<int32_t> requests;
  scullLendThreads(
      [](void *host, int32_t count, void (*work)(void *), void *context) {
        static_cast<std::vector<int32_t> *>(host)->push_back(count);
        std::vector<std::jthread> threads(count);
        for (std::jthread &thread : threads)
          thread = std::jthread([&] {
            isLent = true;
            work(context);
          });
      },
      &requests);
  scullSetNumThreads(5);
  std::atomic<int> onLent = 0;
  runTasks(100, [&](int64_t, void *) { onLent += isLent; });
  EXPECT_EQ(onLent, 100);
  EXPECT_TRUE(runsEachOnce(3));

  scullLendThreads(nullptr, nullptr);
  EXPECT_TRUE(runsEachOnce(100));
  EXPECT_EQ(requests, (std::vector<int32_t>{5, 3}));
}

TEST_F(Threads, AHostMayLendOnlyTheCaller) {
  scullLendThreads([](void *, int32_t, void (*work)(void *),
                      void *context) { work(context); },
                   nullptr);
  scullSetNumThreads(4);
  EXPECT_TRUE(runsEachOnce(1000));
}

TEST_F(Threads, ASettingOverridesTheEnvironment) {
  int32_t count = 0;
  setenv("SCULL_NUM_THREADS", "11", 1);
  scullSetNumThreads(5);
  EXPECT_EQ(scullGetNumThreads(&count), SCULL_OK);
  EXPECT_EQ(count, 5);
  scullSetNumThreads(0);
  EXPECT_EQ(scullGetNumThreads(&count), SCULL_OK);
  EXPECT_EQ(count, 11);
}

TEST_F(Threads, BadCountsAreRefused) {
  for (int32_t count : {-1, SCULL_MAX_THREADS + 1})
    EXPECT_TRUE(failsWith(scullSetNumThreads(count), SCULL_INVALID_ARGUMENT,
                          "from 1 to 1024, but is " + std::to_string(count)));
  scullSetNumThreads(0);
  for (const char *text : {"0", "-2", "1025", "2x", "many", "99999999999"}) {
    setenv("SCULL_NUM_THREADS", text, 1);
    EXPECT_TRUE(failsWith(runTasks(1, [](int64_t, void *) { ADD_FAILURE(); }),
                          SCULL_INVALID_ARGUMENT, text));
  }
}
