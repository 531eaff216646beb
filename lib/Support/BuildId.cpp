//===- BuildId.cpp - Tell one build of Scull from another -----------------===//

#include "scull/Support/BuildId.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"

#include <link.h>

std::string mlir::scull::getBuildId() {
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
