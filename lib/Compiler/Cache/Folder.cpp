//===- Folder.cpp - The files of the cache --------------------------------===//
//
// An entry is the file KEY.scull: the code, and then a seal. It is renamed into
// place, so there are no locks. LLVM's own cache checks neither owners nor
// contents, and its pruning either reads the whole folder on each write or
// bounds nothing between two.
//
//===----------------------------------------------------------------------===//

#include "scull/Compiler/Cache.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::scull;
namespace fs = llvm::sys::fs;

constexpr uint64_t kMaxBytes = 64 << 20;
/// What a scan keeps, which leaves room until the next.
constexpr uint64_t kKeptBytes = kMaxBytes / 8 * 7;
/// A folder of up to so many files is scanned after each write.
constexpr int kFewFiles = 128;
/// A larger one is scanned this often, on average, while the limit's worth is
/// written. So a write costs the same however many entries there are.
constexpr uint64_t kScansPerTurnover = 64;

constexpr size_t kKeyDigits = 64, kSealDigits = 16;
constexpr StringLiteral kEntrySuffix = ".scull", kPartSuffix = ".part";

/// Whoever can write an entry can run code in this process.
static bool isPrivate(const fs::file_status &status) {
  return status.getUser() == geteuid() &&
         !(status.permissions() & (fs::group_write | fs::others_write));
}

/// Gives nothing if the cache is turned off or cannot be trusted.
static std::optional<std::string> openFolder() {
  llvm::SmallString<128> folder;
  if (const char *named = std::getenv("SCULL_CACHE_DIR"))
    folder = named;
  else if (StringRef base = std::getenv("XDG_CACHE_HOME"); !base.empty())
    llvm::sys::path::append(folder, base, "scull");
  else if (llvm::sys::path::home_directory(folder) && !folder.empty())
    llvm::sys::path::append(folder, ".cache", "scull");
  fs::file_status status;
  if (folder.empty() ||
      fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::status(folder, status) || !isPrivate(status))
    return std::nullopt;
  return (folder + "/").str();
}

/// Shows damage, and an entry that has been given another's name.
static std::string getSeal(StringRef key, StringRef code) {
  return key.str() + llvm::utohexstr(llvm::xxh3_64bits(code),
                                     /*LowerCase=*/true, kSealDigits);
}

std::unique_ptr<llvm::MemoryBuffer> cache::find(StringRef key) {
  std::optional<std::string> folder = openFolder();
  if (!folder)
    return nullptr;
  // Opening a pipe of that name must not wait for a writer.
  int file = open((*folder + key + kEntrySuffix).str().c_str(),
                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0)
    return nullptr;
  llvm::scope_exit closing([&] { close(file); });
  std::string seal(kKeyDigits + kSealDigits, ' ');
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status) ||
      !isPrivate(status) || status.getSize() <= seal.size() ||
      status.getSize() > kMaxBytes)
    return nullptr;
  uint64_t size = status.getSize() - seal.size();
  // Not mapped, since the file could change after it has been checked.
  auto code = llvm::MemoryBuffer::getOpenFileSlice(
      file, key, size, /*Offset=*/0, /*IsVolatile=*/true);
  if (!code ||
      llvm::errorToBool(
          fs::readNativeFileSlice(file, {seal.data(), seal.size()}, size)
              .takeError()) ||
      seal != getSeal(key, (*code)->getBuffer()))
    return nullptr;
  // The time of the last change stands for that of the last use.
  futimens(file, nullptr);
  return std::move(*code);
}

/// Only these are ever removed: entries, and what a process that was killed
/// left of one.
static bool isOwnName(StringRef name) {
  StringRef rest = name.ltrim("0123456789abcdef");
  return name.size() - rest.size() == kKeyDigits &&
         (rest == kEntrySuffix ||
          (rest.starts_with(".") && rest.ends_with(kPartSuffix)));
}

/// Removes the entries that were used longest ago.
static void evict(StringRef folder) {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> files;
  std::error_code error;
  for (fs::directory_iterator file(folder, error, /*follow_symlinks=*/false),
       end;
       !error && file != end; file.increment(error)) {
    if (!isOwnName(llvm::sys::path::filename(file->path())))
      continue;
    if (auto status = file->status())
      files.emplace_back(status->getLastModificationTime(), status->getSize(),
                         file->path());
  }
  llvm::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto &[used, bytes, path] : files) {
    total += bytes;
    if (total > kKeptBytes)
      unlink(path.c_str());
  }
}

static bool hasFewFiles(StringRef folder) {
  std::error_code error;
  fs::directory_iterator file(folder, error, /*follow_symlinks=*/false), end;
  for (int count = 0; count < kFewFiles && !error && file != end; ++count)
    file.increment(error);
  return file == end;
}

/// The key is as good as random, so processes need share no count of what they
/// have written.
static bool isScanDue(StringRef folder, StringRef key, uint64_t bytes) {
  return llvm::xxh3_64bits(key) % kMaxBytes < kScansPerTurnover * bytes ||
         hasFewFiles(folder);
}

void cache::store(StringRef key, StringRef code) {
  std::string seal = getSeal(key, code);
  uint64_t bytes = code.size() + seal.size();
  std::optional<std::string> folder = openFolder();
  if (!folder || bytes > kKeptBytes)
    return;
  // LLVM's temporary files would take each % of the folder for a placeholder.
  std::string part = (*folder + key + ".XXXXXX" + kPartSuffix).str();
  int file = mkostemps(part.data(), kPartSuffix.size(), O_CLOEXEC);
  if (file < 0)
    return;
  llvm::raw_fd_ostream out(file, /*shouldClose=*/true);
  out << code << seal;
  out.close();
  if (out.has_error() || fs::rename(part, *folder + key + kEntrySuffix))
    unlink(part.c_str());
  out.clear_error();
  if (isScanDue(*folder, key, bytes))
    evict(*folder);
}
