//===- OutputFile.h - A file that appears whole or not at all ---*- C++ -*-===//

#ifndef SCULL_SUPPORT_OUTPUTFILE_H
#define SCULL_SUPPORT_OUTPUTFILE_H

#include "scull/Support/SourceFile.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::scull {

/// Writes beside its path, and replaces the file there only on `commit`. A link
/// is followed, and an existing file keeps its permissions. Where the file
/// system allows it, what is written has no name until then, so a process that
/// is killed leaves nothing behind.
class OutputFile {
public:
  /// Fails at once, touching nothing, if `path` cannot be written.
  static llvm::Expected<OutputFile> create(llvm::StringRef path);

  OutputFile(OutputFile &&other) noexcept
      : path(std::move(other.path)), target(std::move(other.target)),
        temporary(std::exchange(other.temporary, {})),
        unnamed(std::exchange(other.unnamed, -1)) {}
  ~OutputFile();

  /// The file that is replaced, with links resolved.
  const std::string &getTarget() const { return target; }

  llvm::Error write(llvm::ArrayRef<llvm::StringRef> parts);
  llvm::Error commit();

private:
  explicit OutputFile(llvm::StringRef path) : path(path) {}
  llvm::Error fail(std::error_code code) const;
  llvm::Error nameTemporary();

  std::string path, target, temporary;
  /// The descriptor of a temporary file that has no name yet.
  int unnamed = -1;
};

/// Makes `folder` if it is missing. No file is replaced until all are written.
llvm::Error writeFiles(llvm::StringRef folder,
                       llvm::ArrayRef<SourceFile> files);

/// The same for files whose names are paths, or - for standard output.
llvm::Error deliverFiles(llvm::ArrayRef<SourceFile> files);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_OUTPUTFILE_H
