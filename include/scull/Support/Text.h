//===- Text.h - Numbers and shapes as people read them ----------*- C++ -*-===//

#ifndef SCULL_SUPPORT_TEXT_H
#define SCULL_SUPPORT_TEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <string>

namespace mlir::scull {

/// The shortest text that reads back as `value`.
std::string formatNumber(double value);
std::string formatNumber(float value);
/// "[2, 3]", with ? for a negative size.
std::string formatShape(llvm::ArrayRef<int64_t> shape);
/// "512 B", "1.5 MiB".
std::string formatBytes(int64_t bytes);
/// "1 input", "2 inputs".
std::string countOf(int64_t count, llvm::StringRef noun);

/// `text` with each byte that a C name cannot hold spelt out, as in `a_20b`.
std::string toIdentifier(llvm::StringRef text);
/// `text` as one short line of UTF-8, with each control character spelt out.
std::string toPrintable(llvm::StringRef text);

/// An error with a message in the syntax of `llvm::formatv`.
template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_TEXT_H
