//===- Nesting.h - Refuse text that would overflow a parser -----*- C++ -*-===//

#ifndef SCULL_SUPPORT_NESTING_H
#define SCULL_SUPPORT_NESTING_H

#include "scull/Support/Limits.h"
#include "llvm/ADT/SmallString.h"

#include <optional>

namespace mlir::scull {

/// Where brackets first nest past the limit in `text`, which is MLIR or JSON.
inline std::optional<size_t> findExcessNesting(llvm::StringRef text) {
  llvm::SmallString<kMaxNestingDepth> open;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    } else if (text.substr(at).starts_with("//")) {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (text.substr(at).starts_with("->")) {
      ++at;
    } else if (llvm::StringRef("([{<").contains(c)) {
      if (std::ssize(open) == kMaxNestingDepth)
        return at;
      open.push_back(c);
    } else if (c == '>' && open.ends_with("<")) {
      open.pop_back();
    } else if (llvm::StringRef(")]}").contains(c)) {
      // A < that is still open here was a comparison.
      open.resize(open.str().rtrim('<').size());
      open.resize(open.size() - !open.empty());
    }
  }
  return std::nullopt;
}

} // namespace mlir::scull

#endif // SCULL_SUPPORT_NESTING_H
