//===- Document.cpp - Parse the JSON of a saved program -------------------===//

#include "Program.h"

#include "scull/Support/Nesting.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;
namespace json = llvm::json;
using namespace std::string_view_literals;

constexpr int64_t kNewestVersion = 4;

template <typename Unit>
static std::vector<Unit> getUnits(StringRef bytes, bool isBigEndian) {
  std::vector<Unit> units;
  for (; bytes.size() >= sizeof(Unit); bytes = bytes.drop_front(sizeof(Unit)))
    units.push_back(llvm::support::endian::read<Unit>(
        bytes.data(),
        isBigEndian ? llvm::endianness::big : llvm::endianness::little));
  return units;
}

/// An editor may have saved it in any of Unicode's encodings. Without a
/// byte-order mark, the zeros of the first character tell which.
static std::optional<std::string> toUTF8(StringRef bytes) {
  std::string text;
  bool isValid = true,
       isBigEndian = bytes.starts_with("\0"sv) || bytes.starts_with("\xFE\xFF");
  if (bytes.starts_with("\0\0"sv) || bytes.substr(2).starts_with("\0\0"sv))
    isValid = llvm::convertUTF32ToUTF8String(
        getUnits<llvm::UTF32>(bytes, isBigEndian), text);
  else if (isBigEndian || bytes.starts_with("\xFF\xFE") ||
           bytes.substr(1).starts_with("\0"sv))
    isValid = llvm::convertUTF16ToUTF8String(
        getUnits<llvm::UTF16>(bytes, isBigEndian), text);
  else
    text = bytes;
  if (!isValid || !json::isUTF8(text))
    return std::nullopt;
  return text;
}

/// Whether `text` opens more objects than it closes.
static bool isCutShort(StringRef text) {
  return text.ltrim().starts_with("{") && text.count('{') > text.count('}');
}

json::Object pir::parseDocument(StringRef path) {
  FileBytes file = FileBytes::open(path, "the model");
  file.refuseForeign(
      "a program from paddle.jit.save",
      {"JSON", "a Paddle program", "UTF-16 text", "UTF-32 text"});
  std::string name = toPrintable(path);
  std::optional<std::string> decoded = toUTF8(file.bytes);
  if (!decoded)
    refuse("'{0}' is not JSON: it is not text", name);
  StringRef text = *decoded;
  text.consume_front("\xEF\xBB\xBF");
  if (findExcessNesting(text))
    refuse("'{0}' is not a program from paddle.jit.save: it nests deeper than "
           "{1}",
           name, kMaxNestingDepth);
  llvm::Expected<json::Value> parsed = json::parse(text);
  if (!parsed)
    refuse("'{0}' is {1}: {2}", name,
           isCutShort(text) ? "cut short" : "not JSON",
           llvm::toString(parsed.takeError()));

  json::Object *document = parsed->getAsObject();
  json::Object *header = document ? document->getObject("base_code") : nullptr;
  if (!header || header->getString("magic") != "pir")
    refuse("'{0}' is JSON, but not a program from paddle.jit.save: "
           "base_code.magic is not 'pir'",
           name);
  const json::Value &version = (*header)["version"];
  if (double number = version.getAsNumber().value_or(0);
      number < 1 || number > kNewestVersion || !version.getAsInteger())
    lack("'{0}' has version {1} of Paddle's format, and Scull reads versions 1 "
         "to {2}. Save it with Paddle 3.0 to 3.3",
         name, toPrintable(llvm::formatv("{0}", version).str()),
         kNewestVersion);
  return std::move(*document);
}
