//===- Npy.cpp - NumPy's .npy format --------------------------------------===//

#include "scull/TensorIO/Formats.h"

#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace mlir;
using namespace mlir::scull;

namespace {
/// Reads the Python dictionary that describes the array.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : text(text) {}
  Expected<StoredTensor> parse();

private:
  bool consume(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }
  std::optional<StringRef> parseString();
  bool parseShape();
  Error parseElementType();

  StringRef text;
  StoredTensor tensor = {};
};
} // namespace

static Error malformed() { return makeError("its .npy header is malformed"); }

std::optional<StringRef> HeaderParser::parseString() {
  for (StringRef quote : {"'", "\""}) {
    if (!consume(quote) || !text.contains(quote))
      continue;
    StringRef string;
    std::tie(string, text) = text.split(quote);
    return string;
  }
  return std::nullopt;
}

bool HeaderParser::parseShape() {
  tensor.spec.shape.clear();
  if (!consume("("))
    return false;
  while (!consume(")")) {
    int64_t &size = tensor.spec.shape.emplace_back();
    if (text.consumeInteger(10, size) || size < 0)
      return false;
    // Python 2 wrote long integers with a suffix.
    consume("L");
    if (!consume(",") && !text.starts_with(")"))
      return false;
  }
  return true;
}

Error HeaderParser::parseElementType() {
  std::optional<StringRef> description = parseString();
  if (!description)
    return text.starts_with("[")
               ? makeError("it holds records, which Scull does not support")
               : malformed();
  tensor.isBigEndian = description->starts_with(">");
  std::optional<ElementType> element =
      findElementType(&ElementInfo::npyName, description->ltrim("<>|="));
  if (!element) {
    std::string escaped;
    raw_string_ostream(escaped).write_escaped(description->take_front(32));
    return makeError("it holds NumPy type '{0}', and Scull reads float16, "
                     "float32, float64, integers and bool",
                     escaped);
  }
  tensor.spec.element = *element;
  return Error::success();
}

Expected<StoredTensor> HeaderParser::parse() {
  bool hasType = false, hasOrder = false, hasShape = false;
  if (!consume("{"))
    return malformed();
  while (!consume("}")) {
    std::optional<StringRef> key = parseString();
    bool isValid = consume(":");
    if (isValid && key == "descr") {
      if (Error error = parseElementType())
        return error;
      hasType = true;
    } else if (key == "fortran_order") {
      tensor.isFortranOrder = consume("True");
      isValid &= hasOrder = tensor.isFortranOrder || consume("False");
    } else {
      isValid &= hasShape = key == "shape" && parseShape();
    }
    if (!isValid || (!consume(",") && !text.starts_with("}")))
      return malformed();
  }
  if (!hasType || !hasOrder || !hasShape || !text.trim().empty())
    return malformed();
  if (Error error = tensor.spec.verify())
    return error;
  return tensor;
}

Expected<StoredTensor> scull::parseNpy(StringRef file) {
  if (!file.consume_front(kNpyMagic))
    return makeError("it is not a .npy file");
  auto truncated = [] { return makeError("it is truncated in its header"); };
  if (file.size() < 6)
    return truncated();
  unsigned version = file.bytes_begin()[0];
  if (version < 1 || version > 3)
    return makeError("it has .npy version {0}, and Scull reads 1 to 3",
                     version);
  size_t length = version == 1 ? support::endian::read16le(file.data() + 2)
                               : support::endian::read32le(file.data() + 2);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (length > file.size())
    return truncated();
  Expected<StoredTensor> tensor = HeaderParser(file.take_front(length)).parse();
  if (!tensor)
    return tensor;
  // Like NumPy, ignore what follows: it may be another array.
  tensor->bytes = file.substr(length, tensor->spec.getBytes());
  if (std::ssize(tensor->bytes) < tensor->spec.getBytes())
    return makeError("it is truncated: {0} needs {1} bytes, and it has {2}",
                     tensor->spec.str(), tensor->spec.getBytes(),
                     tensor->bytes.size());
  return tensor;
}

std::string scull::getNpyHeader(const TensorSpec &spec) {
  std::string shape;
  for (int64_t size : spec.shape)
    shape += std::to_string(size) + ", ";
  std::string text =
      formatv("{{'descr': '{0}{1}', 'fortran_order': False, 'shape': ({2}), }",
              getInfo(spec.element).getBytes() == 1 ? '|' : '<',
              getInfo(spec.element).npyName, StringRef(shape).rtrim());
  std::string start = kNpyMagic.str() + std::string{1, 0, 0, 0};
  text.resize(alignTo(start.size() + text.size() + 1, 64) - start.size(), ' ');
  text.back() = '\n';
  support::endian::write16le(&start[start.size() - 2], text.size());
  return start + text;
}
