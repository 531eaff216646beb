//===- SourceFile.h - A file of generated source ----------------*- C++ -*-===//

#ifndef SCULL_SUPPORT_SOURCEFILE_H
#define SCULL_SUPPORT_SOURCEFILE_H

#include <string>

namespace mlir::scull {

struct SourceFile {
  /// Without a folder.
  std::string name;
  std::string text;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_SOURCEFILE_H
