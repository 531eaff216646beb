//===- Safetensors.cpp - The safetensors format ---------------------------===//

#include "scull/TensorIO/Formats.h"

#include "scull/Support/Nesting.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace mlir;
using namespace mlir::scull;

constexpr size_t kLengthBytes = 8;
/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr StringLiteral kMetadataKey = "__metadata__";

/// Lists a few of the names, those most like `wanted` first.
static std::string listNames(const json::Object &header, StringRef wanted) {
  constexpr size_t kShown = 5, kMaxDistance = 64;
  SmallVector<std::pair<unsigned, StringRef>> names;
  for (const auto &entry : header) {
    StringRef name = entry.first;
    names.emplace_back(name.contains(wanted)
                           ? 0
                           : name.edit_distance(wanted, true, kMaxDistance),
                       name);
  }
  sort(names);
  auto shown = ArrayRef(names).take_front(kShown);
  return join(make_second_range(shown), ", ") +
         (names.size() > kShown ? ", ..." : "");
}

static Expected<StoredTensor>
parseEntry(StringRef name, const json::Value &entry, StringRef data) {
  std::string type;
  std::vector<int64_t> shape, offsets;
  json::Path::Root root;
  json::ObjectMapper fields(entry, root);
  if (!fields || !fields.map("dtype", type) || !fields.map("shape", shape) ||
      !fields.map("data_offsets", offsets) || offsets.size() != 2 ||
      any_of(concat<int64_t>(shape, offsets), [](int64_t n) { return n < 0; }))
    return makeError("its entry for '{0}' is malformed", name);
  auto element = findElementType(&ElementInfo::safetensorsName, type);
  if (!element)
    return makeError("'{0}' has type {1}, and Scull reads F16, BF16, F32, F64, "
                     "I8 to I64, U8 to U64 and BOOL",
                     name, type);
  TensorSpec spec = {*element, to_vector(shape)};
  if (Error error = spec.verify())
    return error;
  if (offsets[1] - offsets[0] != spec.getBytes())
    return makeError(
        "'{0}' is {1}, which needs {2} bytes, but its offsets span "
        "{3}",
        name, spec.str(), spec.getBytes(), offsets[1] - offsets[0]);
  if (offsets[1] > std::ssize(data))
    return makeError("it is truncated: '{0}' ends at byte {1} of {2}", name,
                     offsets[1], data.size());
  return StoredTensor{spec, data.slice(offsets[0], offsets[1])};
}

bool scull::startsAsSafetensors(StringRef file) {
  // No text has a 0 where the length has its highest byte.
  return file.substr(kLengthBytes).ltrim().starts_with("{") &&
         file[kLengthBytes - 1] == 0;
}

/// Gives the entry of each tensor, and leaves `file` at their data.
static Expected<json::Object> parseHeader(StringRef &file) {
  if (!startsAsSafetensors(file))
    return makeError("it is not a safetensors file");
  uint64_t length = support::endian::read64le(file.data());
  file = file.drop_front(kLengthBytes);
  if (length > kMaxHeaderBytes)
    return makeError("its header of {0} bytes is above the limit of {1}",
                     length, kMaxHeaderBytes);
  if (length > file.size())
    return makeError("it is truncated in its header");
  StringRef text = file.take_front(length);
  if (findExcessNesting(text))
    return makeError("its header nests deeper than {0}", kMaxNestingDepth);
  Expected<json::Value> parsed = json::parse(text);
  if (!parsed)
    return makeError("its header is not JSON: {0}",
                     toString(parsed.takeError()));

  file = file.drop_front(length);
  parsed->getAsObject()->erase(kMetadataKey);
  return std::move(*parsed->getAsObject());
}

size_t scull::countSafetensors(StringRef file) {
  std::optional<json::Object> header = expectedToOptional(parseHeader(file));
  return header ? header->size() : 0;
}

Expected<StoredTensor> scull::parseSafetensors(StringRef file,
                                               std::optional<StringRef> name) {
  json::Object header;
  if (Error error = parseHeader(file).moveInto(header))
    return error;
  if (header.empty())
    return makeError("it holds no tensor");
  if (!name && header.size() > 1)
    return makeError("it holds {0} tensors, so name one as FILE:NAME: {1}",
                     header.size(), listNames(header, ""));
  auto entry = name ? header.find(*name) : header.begin();
  if (entry == header.end())
    return makeError("it has no tensor named '{0}', but has {1}", *name,
                     listNames(header, *name));
  return parseEntry(entry->first, entry->second, file);
}

std::string scull::getSafetensorsHeader(const TensorSpec &spec,
                                        StringRef name) {
  json::Object entry{{"dtype", getInfo(spec.element).safetensorsName},
                     {"shape", json::Array(spec.shape)},
                     {"data_offsets", json::Array{0, spec.getBytes()}}};
  std::string header(kLengthBytes, 0);
  raw_string_ostream(header)
      << json::Value(json::Object{{name, std::move(entry)}});
  header.resize(alignTo(header.size(), 64), ' ');
  support::endian::write64le(header.data(), header.size() - kLengthBytes);
  return header;
}
