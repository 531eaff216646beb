//===- Text.cpp - Numbers and shapes as people read them ------------------===//

#include "scull/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <array>
#include <charconv>
#include <cmath>

using namespace mlir;

template <typename Float>
static std::string formatShortest(Float value) {
  if (std::isnan(value))
    return "nan";
  std::array<char, 32> text;
  // Whole numbers past 1e16 would otherwise be spelt out in full.
  char *end = std::abs(value) < 1e16
                  ? std::to_chars(text.begin(), text.end(), value).ptr
                  : std::to_chars(text.begin(), text.end(), value,
                                  std::chars_format::scientific)
                        .ptr;
  return {text.begin(), end};
}

std::string scull::formatNumber(double value) { return formatShortest(value); }

std::string scull::formatNumber(float value) { return formatShortest(value); }

std::string scull::formatShape(llvm::ArrayRef<int64_t> shape) {
  auto sizes = llvm::map_range(shape, [](int64_t size) {
    return size < 0 ? "?" : std::to_string(size);
  });
  return "[" + llvm::join(sizes, ", ") + "]";
}

std::string scull::formatBytes(int64_t bytes) {
  if (bytes < 1024)
    return std::to_string(bytes) + " B";
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  while (value >= 1024) {
    value /= 1024;
    ++unit;
  }
  return llvm::formatv("{0:F1} {1}", value, units[unit]);
}

std::string scull::countOf(int64_t count, llvm::StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string scull::toIdentifier(llvm::StringRef text) {
  std::string name;
  for (char c : text)
    name += llvm::isAlnum(c) || c == '_' ? std::string(1, c)
                                         : "_" + llvm::toHex({&c, 1});
  return name;
}

std::string scull::toPrintable(llvm::StringRef text) {
  constexpr size_t kLongest = 256;
  std::string line;
  for (char c : text.take_front(kLongest))
    line += llvm::isASCII(c) && !llvm::isPrint(c) ? "\\x" + llvm::toHex({&c, 1})
                                                  : std::string(1, c);
  if (text.size() > kLongest)
    line += "...";
  return llvm::json::isUTF8(line) ? line : llvm::json::fixUTF8(line);
}
