//===- WeightsFile.cpp - The weights beside a compiled library ------------===//

#include "WeightsFile.h"

#include "Pools.h"
#include "Status.h"

#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace scull::runtime;

/// A copy of the function, followed by its weights. Of several threads that
/// open them at once the first wins, so there is no lock for `fork` to leave.
static std::atomic<const ScullFunction *> bound = nullptr;

using Path = std::array<char, PATH_MAX + NAME_MAX>;

/// The system knows the whole path, whichever one the loader was given and
/// whichever folder is current by now.
static bool findBesideThisCode(const char *name, Path &path) {
  FILE *maps = std::fopen("/proc/self/maps", "re");
  auto here = reinterpret_cast<uintptr_t>(&scullProgram);
  bool isFound = false;
  for (Path line;
       maps && !isFound && std::fgets(line.data(), PATH_MAX, maps);) {
    char *rest = nullptr;
    uintptr_t begin = std::strtoumax(line.data(), &rest, 16);
    const char *root = std::strchr(rest, '/');
    isFound =
        root && begin <= here && here < std::strtoumax(rest + 1, nullptr, 16);
    if (isFound)
      std::snprintf(path.data(), path.size(), "%.*s/%s",
                    static_cast<int>(std::strrchr(root, '/') - root), root,
                    name);
  }
  if (maps)
    std::fclose(maps);
  return isFound;
}

static ScullStatus mapFile(int file, const char *path, void *&start) {
  const WeightsHeader &wanted = scullProgram.weightsHeader;
  WeightsHeader found;
  if (read(file, &found, sizeof(found)) != sizeof(found) ||
      found.magic != wanted.magic)
    return fail(SCULL_NO_WEIGHTS,
                "'%s' is not a file of weights that scull-compile wrote", path);
  if (found != wanted)
    return fail(SCULL_NO_WEIGHTS,
                "'%s' holds the weights of another library: compile again, and "
                "keep both files",
                path);
  if (int64_t bytes = lseek(file, 0, SEEK_END); bytes < wanted.bytes)
    return fail(SCULL_NO_WEIGHTS, "'%s' is cut short: it has %ld bytes of %ld",
                path, bytes, wanted.bytes);
  start = mmap(nullptr, wanted.bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED)
    return fail(SCULL_OUT_OF_MEMORY, "out of memory: cannot map '%s'", path);
  return SCULL_OK;
}

static ScullStatus bindTo(void *start) {
  const ScullFunction &unbound = scullProgram.function;
  auto *function = static_cast<ScullFunction *>(allocateBytes(
      sizeof(ScullFunction) + unbound.numWeights * sizeof(DLTensor)));
  if (function) {
    auto *weights = reinterpret_cast<DLTensor *>(function + 1);
    for (int index = 0; index < unbound.numWeights; ++index)
      (weights[index] = unbound.weights[index]).data = start;
    (*function = unbound).weights = weights;
    if (const ScullFunction *none = nullptr;
        bound.compare_exchange_strong(none, function))
      return SCULL_OK;
  }
  munmap(start, scullProgram.weightsHeader.bytes);
  std::free(function);
  return bound ? SCULL_OK : fail(SCULL_OUT_OF_MEMORY, "out of memory");
}

ScullStatus scull::runtime::openWeights(const char *path) {
  const char *name = scullProgram.weightsFile;
  if (!name)
    return fail(SCULL_INVALID_ARGUMENT, "this library has no weights");
  Path beside;
  if (!path && !findBesideThisCode(name, beside))
    return fail(SCULL_NO_WEIGHTS,
                "cannot look for '%s' without /proc: give its path to "
                "open_weights",
                name);
  path = path ? path : beside.data();
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return fail(SCULL_NO_WEIGHTS, "cannot read the weights in '%s': %s", path,
                std::strerror(errno));
  void *start = nullptr;
  ScullStatus status = mapFile(file, path, start);
  close(file);
  return status ? status : bindTo(start);
}

ScullStatus scull::runtime::getBoundFunction(const ScullFunction *&function) {
  if (!scullProgram.weightsFile) {
    function = &scullProgram.function;
    return SCULL_OK;
  }
  ScullStatus status = bound ? SCULL_OK : openWeights(nullptr);
  function = bound;
  return status;
}
