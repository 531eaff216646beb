//===- Host.cpp - The process that Scull is loaded into -------------------===//

#include "Host.h"

#include "Arrays.h"
#include "Tools.h"
#include "llvm/ADT/StringSwitch.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <atomic>

#include <pthread.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

/// `entry` is the address of an OpenMP runtime's `GOMP_parallel`.
static void lendOpenMP(uintptr_t entry) {
  struct Team {
    void (*work)(void *);
    void *context;
    /// The caller always works, since it alone can be interrupted.
    pthread_t caller;
    std::atomic<int32_t> seats;
  };
  auto parallelFor = [](void *host, int32_t threads, void (*work)(void *),
                        void *context) {
    using Parallel = void (*)(void (*)(void *), void *, unsigned, unsigned);
    Team team = {work, context, pthread_self(), threads - 1};
    // A team of another size than the host's would make its threads restart.
    reinterpret_cast<Parallel>(host)(
        [](void *shared) {
          if (auto &own = *static_cast<Team *>(shared);
              pthread_equal(own.caller, pthread_self()) || own.seats-- > 0)
            own.work(own.context);
        },
        &team, /*threads=*/0, /*flags=*/0);
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  scullLendThreads(parallelFor, reinterpret_cast<void *>(entry));
}

static int runPackagedTool(const std::string &name, const nb::list &words) {
  auto *main = llvm::StringSwitch<int (*)(int, char **)>(name)
                   .Case("compile", compileMain)
                   .Case("lsp-server", lspServerMain)
                   .Case("opt", optMain)
                   .Case("run", runMain)
                   .Case("translate", translateMain)
                   .Default(nullptr);
  if (!main)
    throw nb::value_error("no such tool");
  std::vector<char *> argv;
  for (nb::handle word : words)
    argv.push_back(const_cast<char *>(nb::cast<nb::bytes>(word).c_str()));
  argv.push_back(nullptr);
  return main(static_cast<int>(words.size()), argv.data());
}

void python::bindHost(nb::module_ &module) {
  module.def("run_tool", &runPackagedTool);
  module.def("lend_openmp", &lendOpenMP);
  module.def("trim_memory", &scullTrimMemory);
  module.def("set_num_threads",
             [](int32_t count) { check(scullSetNumThreads(count)); });
  module.def("get_num_threads", [] {
    int32_t count = 0;
    check(scullGetNumThreads(&count));
    return count;
  });
}
