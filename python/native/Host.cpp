//===- Host.cpp - The process that Scull is loaded into -------------------===//

#include "Host.h"

#include "Arrays.h"
#include "Tools.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"

#include <nanobind/stl/string.h>

#include <atomic>

#include <link.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

/// The linker's hash of the library that this code is in.
static std::string getBuildId() {
  std::string id = LLVM_VERSION_STRING " ";
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *found) {
        llvm::ArrayRef segments(library->dlpi_phdr, library->dlpi_phnum);
        auto here =
            reinterpret_cast<uintptr_t>(&getBuildId) - library->dlpi_addr;
        if (llvm::none_of(segments, [&](const auto &segment) {
              return segment.p_type == PT_LOAD &&
                     here - segment.p_vaddr < segment.p_memsz;
            }))
          return 0;
        for (const auto &segment : segments)
          if (segment.p_type == PT_NOTE)
            *static_cast<std::string *>(found) += llvm::toHex(llvm::StringRef(
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                reinterpret_cast<const char *>(library->dlpi_addr +
                                               segment.p_vaddr),
                segment.p_memsz));
        return 1;
      },
      &id);
  return id;
}

/// `entry` is the address of an OpenMP runtime's `GOMP_parallel`.
static void lendOpenMP(uintptr_t entry) {
  struct Team {
    void (*work)(void *);
    void *context;
    std::atomic<int32_t> seats;
  };
  auto parallelFor = [](void *host, int32_t threads, void (*work)(void *),
                        void *context) {
    using Parallel = void (*)(void (*)(void *), void *, unsigned, unsigned);
    Team team = {work, context, threads};
    // A team of another size than the host's would make its threads restart.
    reinterpret_cast<Parallel>(host)(
        [](void *shared) {
          if (auto &own = *static_cast<Team *>(shared); own.seats-- > 0)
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
                   .Case("opt", optMain)
                   .Case("run", runMain)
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
  module.def("get_build_id", &getBuildId);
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
