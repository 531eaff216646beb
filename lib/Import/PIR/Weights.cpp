//===- Weights.cpp - Map the parameters of a saved program ----------------===//
//
// A .pdiparams file has the tensors end to end, without names, in the order of
// their names. With `separate_parameters`, each has a file of its name instead.
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <protozero/pbf_reader.hpp>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::pir;
namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

/// By the numbers of VarType in Paddle's framework.proto.
static std::optional<ElementType> findElement(int32_t number) {
  using enum ElementType;
  static const std::map<int32_t, ElementType> elements = {
      {0, I1},    {1, I16},   {2, I32},  {3, I64}, {4, F16},
      {5, F32},   {6, F64},   {20, UI8}, {21, I8}, {22, BF16},
      {36, UI16}, {37, UI32}, {38, UI64}};
  auto found = elements.find(number);
  return found == elements.end() ? std::nullopt : std::optional(found->second);
}

/// In a TensorDesc, the type is field 1 and each size is a field 2.
static std::optional<TensorSpec> parseDescription(StringRef message) {
  constexpr auto kVarint = protozero::pbf_wire_type::varint;
  std::optional<ElementType> element;
  SmallVector<int64_t> shape;
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      if (reader.wire_type() != kVarint || reader.tag() > 2)
        return std::nullopt;
      if (reader.tag() == 1)
        element = findElement(reader.get_enum());
      else
        shape.push_back(reader.get_int64());
    }
  } catch (const protozero::exception &) {
    return std::nullopt;
  }
  return element ? std::optional(TensorSpec{*element, shape}) : std::nullopt;
}

namespace {
class WeightFile {
public:
  WeightFile(StringRef path, MappedFiles &mapped);

  Stored read(StringRef parameter, const Port &wanted);
  /// Refuses a file that holds more than the `count` parameters that were read.
  void finish(int64_t count) const;

private:
  [[noreturn]] void fail(const Twine &problem) const {
    refuse("'{0}' {1}, at parameter '{2}'", toPrintable(file.path),
           problem.str(), toPrintable(current));
  }
  StringRef take(uint64_t count);
  template <typename T>
  T takeNumber() {
    return llvm::support::endian::read<T>(take(sizeof(T)).data(),
                                          llvm::endianness::little);
  }
  void checkVersion();

  FileBytes file;
  StringRef rest, current;
};
} // namespace

WeightFile::WeightFile(StringRef path, MappedFiles &mapped)
    : file(FileBytes::open(path, "the weights")), rest(file.bytes) {
  llvm::append_range(mapped, file.mapped);
  // The format has no signature but its version, which is 0.
  if (rest.take_front(4).find_first_not_of('\0') == StringRef::npos)
    return;
  try {
    file.refuseForeign("the weights that paddle.jit.save writes",
                       {"binary data", "the weights of a Paddle program"});
  } catch (Refusal &refusal) {
    if (rest.starts_with("\x80"))
      refusal.message += "; Scull never unpickles: use paddle.jit.save";
    throw;
  }
}

StringRef WeightFile::take(uint64_t count) {
  if (count > rest.size())
    fail("is cut short: " + Twine(rest.size()) + " bytes are left of " +
         Twine(count) + " needed");
  return std::exchange(rest, rest.drop_front(count)).take_front(count);
}

void WeightFile::checkVersion() {
  if (auto version = takeNumber<uint32_t>())
    fail("is not from paddle.jit.save, or is newer than Scull: the tensor's "
         "format version is " +
         Twine(version) + ", not 0");
}

Stored WeightFile::read(StringRef parameter, const Port &wanted) {
  current = parameter;
  checkVersion();
  if (takeNumber<uint64_t>())
    fail("holds a tensor with LoD levels, which Scull does not read");
  checkVersion();
  std::optional<TensorSpec> spec =
      parseDescription(take(takeNumber<uint32_t>()));
  if (!spec)
    fail("is damaged: cannot read the tensor's type and shape");
  TensorSpec stated = {*wanted.element, *wanted.shape};
  if (!spec->isStatic() || spec->element != stated.element ||
      spec->shape != stated.shape)
    fail("does not belong to this program: it holds " +
         toPrintable(spec->str()) + ", not " + stated.str());
  if (llvm::Error error = spec->verify())
    fail("is damaged: " + llvm::toString(std::move(error)));
  return {
      parameter.str(), file.getTensor(parameter, *spec, take(spec->getBytes())),
      isFloat(spec->element) ? Stored::Role::Parameter : Stored::Role::Weight};
}

void WeightFile::finish(int64_t count) const {
  if (!rest.empty())
    refuse("'{0}' does not belong to this program: it has {1} after its {2}",
           toPrintable(file.path), countOf(std::ssize(rest), "byte"),
           countOf(count, "parameter"));
}

/// The .pdiparams file beside `program`, in the case that is on disk, or in
/// that of the program's extension if several are.
static std::string findCombined(StringRef program) {
  StringRef extension = paths::extension(program);
  StringRef prefix = program.drop_back(extension.size());
  std::string exact =
      (prefix + (extension == ".JSON" ? ".PDIPARAMS" : ".pdiparams")).str();
  if (fs::exists(exact))
    return exact;
  StringRef folder = paths::parent_path(program);
  std::vector<std::string> found;
  std::error_code code;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, code), end;
       !code && entry != end; entry.increment(code))
    if (StringRef own = paths::extension(entry->path());
        own.equals_insensitive(".pdiparams") &&
        paths::stem(entry->path()) == paths::stem(program))
      found.push_back((prefix + own).str());
  llvm::sort(found);
  if (found.size() > 1)
    refuse("'{0}' and '{1}' differ only in case: remove one",
           toPrintable(found[0]), toPrintable(found[1]));
  return found.empty() ? exact : found.front();
}

static std::string findSeparate(StringRef program, StringRef parameter) {
  if (paths::is_absolute(parameter) || parameter.contains('\0') ||
      llvm::is_contained(llvm::split(parameter, '/'), ".."))
    refuse("the file of the parameter '{0}' is outside the model's folder",
           toPrintable(parameter));
  SmallString<128> path = paths::parent_path(program);
  paths::append(path, parameter);
  return path.str().str();
}

std::vector<Stored> pir::readWeights(StringRef path, const Program &program,
                                     MappedFiles &mapped) {
  int64_t count = std::ssize(program.parameters);
  if (!count)
    return {};
  std::string combined = findCombined(path);
  std::optional<WeightFile> shared;
  if (fs::exists(combined))
    shared.emplace(combined, mapped);
  else if (paths::stem(path) != "__model__")
    refuse("'{0}' is missing. It holds the program's {1}",
           toPrintable(combined), countOf(count, "parameter"));

  std::map<size_t, Stored> byPosition;
  for (const auto &[name, parameter] : program.parameters) {
    std::optional<WeightFile> own;
    WeightFile &file =
        shared ? *shared : own.emplace(findSeparate(path, name), mapped);
    byPosition.emplace(parameter.position, file.read(name, parameter.port));
    if (own)
      own->finish(1);
  }
  if (shared)
    shared->finish(count);
  auto stored = llvm::make_second_range(byPosition);
  return {stored.begin(), stored.end()};
}
