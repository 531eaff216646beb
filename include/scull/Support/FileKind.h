//===- FileKind.h - Name the files that Scull cannot read -------*- C++ -*-===//

#ifndef SCULL_SUPPORT_FILEKIND_H
#define SCULL_SUPPORT_FILEKIND_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir::scull {

struct FileKind {
  /// "it is a zip archive, not `wanted`", and then the advice.
  std::string explain(llvm::StringRef wanted) const;

  /// With its article.
  llvm::StringRef name;
  /// What to do with such a file, or nothing.
  llvm::StringRef advice;
  /// Whether a C++ compiler might take it, included in another file.
  bool mayBeSource = false;
};

/// What the file is, by its contents or else by its name. Gives nothing for one
/// that is empty, and for text that may be MLIR.
std::optional<FileKind> identifyFile(llvm::StringRef path,
                                     llvm::StringRef contents);

} // namespace mlir::scull

#endif // SCULL_SUPPORT_FILEKIND_H
