//===- Headroom.cpp - How much more memory there is -----------------------===//

#include "scull/Support/Headroom.h"

#include "scull/Runtime/Runtime.h"
#include "scull/Support/Text.h"

#include <sys/mman.h>

using namespace mlir;

/// This meets the limits on the address space and on overcommitment, and
/// touches no page.
static bool canMap(int64_t bytes) {
  void *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return block != MAP_FAILED && munmap(block, bytes) == 0;
}

llvm::Error scull::checkHeadroom(int64_t bytes) {
  auto fits = [&] { return canMap(bytes) && !scullCheckMemory(bytes); };
  if (fits())
    return llvm::Error::success();
  scullTrimMemory();
  if (fits())
    return llvm::Error::success();
  return makeOutOfMemoryError("the compiler may need " + formatBytes(bytes) +
                              " more, and less is left");
}

bool scull::isMemoryExhausted() {
  // What malloc asks of the system at a time.
  constexpr int64_t kLeastBytes = 1 << 20;
  return errno == ENOMEM || !canMap(kLeastBytes);
}

llvm::Error scull::makeOutOfMemoryError(const llvm::Twine &detail) {
  return llvm::createStringError(
      std::make_error_code(std::errc::not_enough_memory),
      "out of memory: " + detail);
}

bool scull::isOutOfMemory(llvm::Error &error) {
  bool found = false;
  llvm::visitErrors(error, [&](const llvm::ErrorInfoBase &each) {
    found |= each.convertToErrorCode() == std::errc::not_enough_memory;
  });
  return found;
}
