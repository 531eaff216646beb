//===- OutputFile.cpp - A file that appears whole or not at all -----------===//

#include "scull/Support/OutputFile.h"

#include "scull/Support/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <filesystem>

#include <fcntl.h>
#include <unistd.h>

using namespace mlir::scull;
namespace fs = std::filesystem;

llvm::Error OutputFile::fail(std::error_code code) const {
  return makeError("cannot write '{0}': {1}", path, code.message());
}

llvm::Expected<OutputFile> OutputFile::create(llvm::StringRef path) {
  OutputFile file(path);
  std::error_code code;
  fs::path target = fs::absolute(file.path, code);
  // Pipes and terminals behind /dev/stdout have no name to resolve to.
  if (fs::is_other(target, code)) {
    file.target = target;
    return std::move(file);
  }
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(target, code);
       ++links)
    target = target.parent_path() / fs::read_symlink(target, code);
  target = fs::weakly_canonical(target, code);
  if (code)
    return file.fail(code);
  if (fs::is_directory(target, code))
    return file.fail(std::make_error_code(std::errc::is_a_directory));
  if (access((target.parent_path() / ".").c_str(), W_OK) != 0 ||
      (access(target.c_str(), W_OK) != 0 && errno != ENOENT))
    return file.fail(llvm::errnoAsErrorCode());
  file.target = target;
  return std::move(file);
}

OutputFile::~OutputFile() {
  if (unnamed >= 0)
    close(unnamed);
  if (temporary.empty())
    return;
  unlink(temporary.c_str());
  llvm::sys::DontRemoveFileOnSignal(temporary);
}

static std::string chooseHiddenName(const std::string &target) {
  return fs::path(target).replace_filename(
      llvm::formatv(".scull-{0}-{1:x-}", getpid(),
                    llvm::sys::Process::GetRandomNumber())
          .str());
}

/// Only through this path can a file without a name be given one.
static std::string getPathOf(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// Gives -1 where the file system, such as NFS, has no such files.
static int openUnnamed(const std::string &target) {
  // Each stays open until it is committed, and there may be thousands.
  constexpr int kMostDescriptors = 128;
  int file = open(fs::path(target).parent_path().c_str(),
                  O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0 ||
      (file < kMostDescriptors && access(getPathOf(file).c_str(), F_OK) == 0))
    return file;
  close(file);
  return -1;
}

llvm::Error OutputFile::write(llvm::ArrayRef<llvm::StringRef> parts) {
  std::error_code code;
  fs::file_status existing = fs::status(target, code);
  bool isDevice = fs::is_other(existing);
  int file = unnamed = isDevice ? -1 : openUnnamed(target);
  if (file < 0) {
    std::string name = isDevice ? target : chooseHiddenName(target);
    code = llvm::sys::fs::openFileForWrite(name, file,
                                           isDevice
                                               ? llvm::sys::fs::CD_OpenExisting
                                               : llvm::sys::fs::CD_CreateNew);
    if (code)
      return fail(code);
    if (!isDevice)
      llvm::sys::RemoveFileOnSignal(temporary = name);
  }
  if (fs::is_regular_file(existing))
    std::ignore = llvm::sys::fs::setPermissions(
        file, static_cast<llvm::sys::fs::perms>(existing.permissions()));
  llvm::raw_fd_ostream out(file, /*shouldClose=*/unnamed < 0);
  for (llvm::StringRef part : parts)
    out << part;
  out.flush();
  if (unnamed < 0 && file > STDERR_FILENO)
    out.close();
  code = out.error();
  out.clear_error();
  return code ? fail(code) : llvm::Error::success();
}

/// A link cannot replace a file, as a rename can.
llvm::Error OutputFile::nameTemporary() {
  std::string name = chooseHiddenName(target);
  if (linkat(AT_FDCWD, getPathOf(unnamed).c_str(), AT_FDCWD, name.c_str(),
             AT_SYMLINK_FOLLOW) != 0)
    return fail(llvm::errnoAsErrorCode());
  llvm::sys::RemoveFileOnSignal(temporary = name);
  if (close(std::exchange(unnamed, -1)) != 0)
    return fail(llvm::errnoAsErrorCode());
  return llvm::Error::success();
}

llvm::Error OutputFile::commit() {
  if (unnamed >= 0)
    if (llvm::Error error = nameTemporary())
      return error;
  if (temporary.empty())
    return llvm::Error::success();
  if (std::error_code code = llvm::sys::fs::rename(temporary, target))
    return fail(code);
  llvm::sys::DontRemoveFileOnSignal(std::exchange(temporary, {}));
  return llvm::Error::success();
}

llvm::Error mlir::scull::writeFiles(llvm::StringRef folder,
                                    llvm::ArrayRef<SourceFile> files) {
  if (std::error_code code = llvm::sys::fs::create_directories(folder))
    return makeError("cannot write '{0}': {1}", folder, code.message());
  std::vector<OutputFile> outputs;
  for (const SourceFile &file : files) {
    auto output = OutputFile::create((folder + "/" + file.name).str());
    if (!output)
      return output.takeError();
    if (llvm::Error error =
            outputs.emplace_back(std::move(*output)).write({file.text}))
      return error;
  }
  for (OutputFile &output : outputs)
    if (llvm::Error error = output.commit())
      return error;
  return llvm::Error::success();
}

llvm::Error mlir::scull::deliverFiles(llvm::ArrayRef<SourceFile> files) {
  std::vector<OutputFile> outputs;
  for (const SourceFile &file : files) {
    if (file.name == "-") {
      llvm::outs() << file.text;
      continue;
    }
    llvm::Expected<OutputFile> output = OutputFile::create(file.name);
    if (!output)
      return output.takeError();
    if (!outputs.empty() && outputs.back().getTarget() == output->getTarget())
      return makeError("two files would both be '{0}'", file.name);
    if (llvm::Error error =
            outputs.emplace_back(std::move(*output)).write({file.text}))
      return error;
  }
  for (OutputFile &output : outputs)
    if (llvm::Error error = output.commit())
      return error;
  return llvm::Error::success();
}
