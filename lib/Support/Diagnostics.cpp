//===- Diagnostics.cpp - Keep messages short ------------------------------===//

#include "scull/Support/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace mlir;

constexpr size_t kLongestMessage = 800;
constexpr size_t kLongestQuote = 240;

/// Moves `at` back to the start of a character of UTF-8.
static size_t alignToCharacter(StringRef text, size_t at) {
  for (int back = 0;
       back < 3 && at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80;
       ++back)
    --at;
  return at;
}

std::string scull::abridge(StringRef text) {
  constexpr size_t kKept = kLongestMessage / 3;
  std::string result;
  ListSeparator newline("\n");
  for (StringRef line : split(text, '\n')) {
    result += StringRef(newline);
    if (line.size() > kLongestMessage) {
      result += line.take_front(alignToCharacter(line, kKept));
      result += " ... ";
      line = line.drop_front(alignToCharacter(line, line.size() - kKept));
    }
    result += line;
  }
  return result;
}

bool scull::hasLongLine(StringRef source) {
  return any_of(split(source, '\n'),
                [](StringRef line) { return line.size() > kLongestQuote; });
}

static void print(const SMDiagnostic &whole, void *stream) {
  auto &out = *static_cast<raw_ostream *>(stream);
  StringRef line = whole.getLineContents();
  bool isLong = line.size() > kLongestQuote && whole.getColumnNo() >= 0;
  std::string message = scull::abridge(whole.getMessage());
  if (!isLong && message.size() == whole.getMessage().size())
    return whole.print(nullptr, out);

  // Without a column, LLVM quotes nothing.
  std::string place = whole.getFilename().str();
  if (whole.getColumnNo() < 0)
    return SMDiagnostic(place, whole.getKind(), message).print(nullptr, out);
  size_t column = whole.getColumnNo();
  place += ":" + itostr(whole.getLineNo()) + ":" + utostr(column + 1);
  SMDiagnostic(place, whole.getKind(), message).print(nullptr, out);
  constexpr size_t kBefore = 40, kAfter = 40;
  size_t begin = alignToCharacter(line, column - std::min(column, kBefore));
  size_t end = alignToCharacter(line, column + kAfter);
  StringRef lead = begin > 0 ? "... " : "";
  out << lead << line.slice(begin, end)
      << (end < line.size() ? " ...\n" : "\n");
  out.indent(lead.size() + column - begin) << "^\n";
}

void scull::printAbridged(SourceMgr &sources, raw_ostream &out) {
  sources.setDiagHandler(print, &out);
}
