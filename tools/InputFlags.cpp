//===- InputFlags.cpp - Flags that are given once for each tensor ---------===//

#include "InputFlags.h"

#include "scull/TensorIO/Specs.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::scull;

/// The longest of `names` that `value` starts with. A name may hold a = too.
static std::optional<size_t> findName(StringRef value,
                                      ArrayRef<std::string> names) {
  std::optional<size_t> found;
  for (auto [index, name] : llvm::enumerate(names))
    if (!name.empty() && value.starts_with(name + "=") &&
        (!found || name.size() > names[*found].size()))
      found = index;
  return llvm::sys::fs::exists(value) ? std::nullopt : found;
}

/// Whether `value` reads as NAME=..., rather than as a file or as elements.
static bool seemsNamed(StringRef value) {
  StringRef start = value.split('=').first;
  return value.contains('=') && !start.contains('/') &&
         !llvm::isDigit(value.front()) && !getInlineSpec(value) &&
         !llvm::sys::fs::exists(value);
}

llvm::Expected<Assigned> scull::assignValues(StringRef flag,
                                             ArrayRef<std::string> values,
                                             ArrayRef<std::string> names,
                                             ArrayRef<bool> taken) {
  Assigned assigned(names.size());
  SmallVector<std::string> unnamed;
  bool hasNames = !llvm::all_of(names, std::mem_fn(&std::string::empty));
  for (StringRef value : values) {
    std::optional<size_t> index = findName(value, names);
    if (!index && hasNames && seemsNamed(value))
      return makeError(
          "--{0} names '{1}', but the names are {2}", flag,
          value.split('=').first,
          llvm::join(llvm::map_to_vector(names, toPrintable), ", "));
    if (!index)
      unnamed.emplace_back(value);
    else if (std::exchange(assigned[*index],
                           value.drop_front(names[*index].size() + 1).str()))
      return makeError("--{0} names '{1}' twice", flag, names[*index]);
  }
  size_t next = 0;
  for (std::string &value : unnamed) {
    while (next < names.size() &&
           (assigned[next] || (next < taken.size() && taken[next])))
      ++next;
    (next < names.size() ? assigned[next] : assigned.emplace_back()) =
        std::move(value);
  }
  return assigned;
}

std::vector<std::string> scull::getNames(ArrayRef<importer::Port> ports) {
  std::vector<std::string> names;
  for (const importer::Port &port : ports)
    names.push_back(port.name);
  return names;
}

std::string scull::describeArgument(ArrayRef<importer::Port> ports,
                                    size_t index, StringRef program) {
  StringRef name = ports[index].name;
  return llvm::formatv("argument {0}{1} of {2}", index,
                       name.empty() ? "" : " ('" + toPrintable(name) + "')",
                       program);
}

static llvm::Expected<TensorSpec> parseShape(StringRef text) {
  std::string sized = text.str();
  llvm::replace(sized, '?', '1');
  std::optional<TensorSpec> spec = getInlineSpec(sized + "=");
  SmallVector<StringRef> parts;
  text.split(parts, 'x');
  if (!spec || text.contains('=') ||
      text.count('?') != size_t(llvm::count(parts, "?")))
    return makeError("--shape takes a type such as 64x256xf32, not '{0}'",
                     text);
  if (llvm::Error error = spec->verify())
    return error;
  for (auto [size, part] : llvm::zip(spec->shape, parts))
    size = part == "?" ? ShapedType::kDynamic : size;
  return *spec;
}

llvm::Expected<std::vector<std::optional<TensorSpec>>>
scull::readShapes(ArrayRef<std::string> values, ArrayRef<importer::Port> inputs,
                  StringRef program, ArrayRef<bool> taken) {
  auto texts = assignValues("shape", values, getNames(inputs), taken);
  if (!texts)
    return texts.takeError();
  std::vector<std::optional<TensorSpec>> specs(texts->size());
  for (auto [spec, text] : llvm::zip_equal(specs, *texts))
    if (text)
      if (llvm::Error error = parseShape(*text).moveInto(spec))
        return error;
  if (specs.size() > inputs.size())
    return makeError("{0} takes {1}, but there are {2}{3}", program,
                     countOf(std::ssize(inputs), "argument"),
                     countOf(std::ssize(values), "shape"),
                     llvm::is_contained(taken, true) ? " besides the inputs"
                                                     : "");
  for (auto [index, spec, port] : llvm::enumerate(specs, inputs))
    if (spec && !accepts(port, *spec))
      return makeError("{0} is {1}, not {2}",
                       describeArgument(inputs, index, program),
                       describeType(port), spec->str());
  return specs;
}
