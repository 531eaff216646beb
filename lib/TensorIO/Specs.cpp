//===- Specs.cpp - Tensors as a command line names them -------------------===//

#include "scull/TensorIO/Specs.h"

#include "scull/Support/FileKind.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Formats.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <numbers>
#include <random>

using namespace llvm;
using namespace mlir;
using namespace mlir::scull;

constexpr StringLiteral kSafetensors = ".safetensors";

/// Splits "file.safetensors:name", where either part may hold colons.
static std::pair<StringRef, std::optional<StringRef>>
splitName(StringRef spec) {
  size_t at = spec.rfind_insensitive((kSafetensors + ":").str());
  if (at == StringRef::npos || sys::fs::exists(spec))
    return {spec, std::nullopt};
  at += kSafetensors.size();
  return {spec.take_front(at), spec.drop_front(at + 1)};
}

/// The same for a file that exists, whatever its name ends in.
static std::pair<StringRef, std::optional<StringRef>>
splitNameToRead(StringRef spec) {
  auto parts = splitName(spec);
  if (parts.second || sys::fs::exists(spec))
    return parts;
  for (size_t at = spec.size(); (at = spec.rfind(':', at)) != StringRef::npos;)
    if (sys::fs::exists(spec.take_front(at)))
      return {spec.take_front(at), spec.drop_front(at + 1)};
  return parts;
}

Expected<Tensor> scull::makeRandomTensor(const TensorSpec &spec,
                                         uint64_t seed) {
  Expected<Tensor> tensor = Tensor::allocate(spec);
  if (!tensor)
    return tensor;
  // The standard fixes this engine's output, but not its distributions'.
  std::mt19937_64 engine(seed);
  auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-53; };
  double radius = 0, angle = 0;
  for (int64_t index : seq(spec.getNumElements())) {
    if (!isFloat(spec.element)) {
      auto value = static_cast<int64_t>(engine() % 200) -
                   (isUnsigned(spec.element) ? 0 : 100);
      tensor->setInteger(index,
                         spec.element == ElementType::I1 ? value & 1 : value);
    } else if (index % 2 == 0) {
      radius = std::sqrt(-2 * std::log(1 - uniform()));
      angle = 2 * std::numbers::pi * uniform();
      tensor->setReal(index, radius * std::cos(angle));
    } else {
      tensor->setReal(index, radius * std::sin(angle));
    }
  }
  return tensor;
}

static std::optional<TensorSpec> parseSpec(StringRef text) {
  SmallVector<StringRef> parts;
  text.split(parts, 'x');
  auto element = findElementType(&ElementInfo::name, parts.pop_back_val());
  if (!element)
    return std::nullopt;
  TensorSpec spec = {*element};
  for (StringRef part : parts)
    if (part.getAsInteger(10, spec.shape.emplace_back()) ||
        spec.shape.back() < 0)
      return std::nullopt;
  return spec;
}

static bool setElement(Tensor &tensor, int64_t index, StringRef text) {
  if (double real = 0; isFloat(tensor.getElementType())) {
    if (text.empty() || !to_float(text, real))
      return false;
    tensor.setReal(index, real);
    return std::isfinite(tensor.getReal(index)) || !isDigit(text.back());
  }
  int64_t integer = text == "true";
  if (uint64_t natural = 0; text != "true" && text != "false") {
    if (isUnsigned(tensor.getElementType()) ? text.getAsInteger(10, natural)
                                            : text.getAsInteger(10, integer))
      return false;
    integer |= static_cast<int64_t>(natural);
  }
  tensor.setInteger(index, integer);
  return tensor.getInteger(index) == integer;
}

static Expected<Tensor> parseValues(const TensorSpec &spec, StringRef text) {
  if (Error error = spec.verify())
    return error;
  SmallVector<StringRef> values;
  if (!text.empty())
    text.split(values, ',');
  int64_t count = spec.getNumElements();
  if (std::ssize(values) != count && values.size() != 1)
    return makeError("{0} needs {1}, or one for all, but has {2}", spec.str(),
                     countOf(count, "value"), values.size());
  Expected<Tensor> tensor = Tensor::allocate(spec);
  if (!tensor)
    return tensor;
  for (int64_t index : seq(count)) {
    if (index >= std::ssize(values) && isFloat(spec.element))
      tensor->setReal(index, tensor->getReal(0));
    else if (index >= std::ssize(values))
      tensor->setInteger(index, tensor->getInteger(0));
    else if (!setElement(*tensor, index, values[index].trim()))
      return makeError("'{0}' is not a value of type {1}", values[index],
                       getInfo(spec.element).name);
  }
  return tensor;
}

static Expected<Tensor> readFile(StringRef spec) {
  auto [path, name] = splitNameToRead(spec);
  auto opened = MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                             /*RequiresNullTerminator=*/false);
  if (!opened) {
    bool looksInline = spec.contains('=') && !spec.contains('/');
    return makeError("{0}{1}", opened.getError().message(),
                     looksInline ? "; values are written as 2x2xf32=1,2,3,4"
                                 : "");
  }
  std::shared_ptr<MemoryBuffer> buffer = std::move(*opened);
  StringRef file = buffer->getBuffer();
  bool isNpy = file.starts_with(kNpyMagic);
  if (!isNpy && !startsAsSafetensors(file)) {
    FileKind kind = identifyFile(path, file)
                        .value_or(FileKind{file.empty() ? "empty" : "text"});
    return makeError("{0}", kind.explain("a .npy or safetensors file"));
  }
  if (isNpy && name)
    return makeError("it is a .npy file, whose tensor has no name");
  Expected<StoredTensor> stored =
      isNpy ? parseNpy(file) : parseSafetensors(file, name);
  if (!stored)
    return stored.takeError();
  return stored->load(buffer);
}

std::optional<TensorSpec> scull::getInlineSpec(StringRef spec) {
  if (!spec.contains('=') || sys::fs::exists(spec))
    return std::nullopt;
  return parseSpec(spec.split('=').first);
}

Expected<Tensor> scull::readTensor(StringRef spec, uint64_t seed) {
  StringRef values = spec.split('=').second;
  std::optional<TensorSpec> inlineSpec = getInlineSpec(spec);
  Expected<Tensor> tensor = !inlineSpec ? readFile(spec)
                            : values == "random"
                                ? makeRandomTensor(*inlineSpec, seed)
                                : parseValues(*inlineSpec, values);
  if (!tensor)
    return makeError("cannot read '{0}': {1}", spec,
                     toString(tensor.takeError()));
  return tensor;
}

/// A name suggests that one tensor is updated, but the whole file is replaced.
static bool holdsOtherTensors(StringRef path) {
  if (!sys::fs::is_regular_file(path))
    return false;
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  return file && countSafetensors((*file)->getBuffer()) > 1;
}

Expected<TensorOutput> TensorOutput::create(StringRef spec,
                                            ElementType element) {
  auto [path, name] = splitName(spec);
  if (name && holdsOtherTensors(path))
    return makeError(
        "cannot write '{0}': the file's other tensors would be lost", spec);
  if (path.ends_with_insensitive(kSafetensors))
    name = name.value_or("result");
  else if (!path.ends_with_insensitive(".npy"))
    return makeError("cannot write '{0}': its name must end in .npy or "
                     ".safetensors",
                     spec);
  else if (getInfo(element).npyName.empty())
    return makeError("cannot write '{0}': .npy has no {1}, so use .safetensors",
                     spec, getInfo(element).name);
  if (name && (!json::isUTF8(*name) || name == "__metadata__"))
    return makeError("cannot write '{0}': no tensor can have that name", spec);
  Expected<OutputFile> file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  return TensorOutput{std::move(*file), std::optional<std::string>(name)};
}

Error TensorOutput::write(const Tensor &tensor) {
  std::string header = name ? getSafetensorsHeader(tensor.getSpec(), *name)
                            : getNpyHeader(tensor.getSpec());
  return file.write({header, tensor.getBytes()});
}
