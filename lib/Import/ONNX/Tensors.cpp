//===- Tensors.cpp - Read the tensors of an ONNX file ---------------------===//
//
// The numbers of fields are those of onnx.proto.
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mlir::scull;
using namespace mlir::scull::importer;
using namespace mlir::scull::importer::onnx;
using Wire = protozero::pbf_wire_type;

static void expect(const Message &message, Wire wire) {
  if (message.wire_type() != wire)
    throw protozero::unknown_pbf_wire_type_exception();
}

StringRef onnx::readBytes(Message &message) {
  expect(message, Wire::length_delimited);
  protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

int64_t onnx::readInteger(Message &message) {
  expect(message, Wire::varint);
  return message.get_int64();
}

void onnx::readIntegers(Message &message, std::vector<int64_t> &integers) {
  if (message.wire_type() != Wire::length_delimited)
    return integers.push_back(readInteger(message));
  for (int64_t integer : message.get_packed_int64())
    integers.push_back(integer);
}

template <typename Float>
static StringRef readFloatBytes(Message &message) {
  if (message.wire_type() == Wire::length_delimited)
    return readBytes(message);
  expect(message, sizeof(Float) == 4 ? Wire::fixed32 : Wire::fixed64);
  const char *start = message.data().data();
  message.skip();
  return {start, sizeof(Float)};
}

template <typename Float>
void onnx::readReals(Message &message, std::vector<double> &reals) {
  StringRef bytes = readFloatBytes<Float>(message);
  for (size_t at = 0; at + sizeof(Float) <= bytes.size(); at += sizeof(Float)) {
    Float real = 0;
    std::memcpy(&real, bytes.begin() + at, sizeof(real));
    reals.push_back(real);
  }
}
template void onnx::readReals<float>(Message &, std::vector<double> &);

namespace {
struct DataType {
  StringRef name;
  std::optional<ElementType> element;
};
} // namespace

static DataType getDataType(int64_t number) {
  using enum ElementType;
  static const auto kTypes = std::to_array<DataType>(
      {{"undefined"},      {"float", F32},     {"uint8", UI8},
       {"int8", I8},       {"uint16", UI16},   {"int16", I16},
       {"int32", I32},     {"int64", I64},     {"string"},
       {"bool", I1},       {"float16", F16},   {"double", F64},
       {"uint32", UI32},   {"uint64", UI64},   {"complex64"},
       {"complex128"},     {"bfloat16", BF16}, {"float8e4m3fn"},
       {"float8e4m3fnuz"}, {"float8e5m2"},     {"float8e5m2fnuz"},
       {"uint4"},          {"int4"},           {"float4e2m1"},
       {"float8e8m0"},     {"uint2"},          {"int2"},
       {"float6e2m3"},     {"float6e3m2"}});
  return number >= 0 && number < std::ssize(kTypes) ? kTypes[number]
                                                    : DataType{"such type"};
}

std::optional<ElementType> onnx::findElement(int64_t dataType) {
  return getDataType(dataType).element;
}

std::string onnx::explainLack(int64_t dataType) {
  return ("Scull has no " + getDataType(dataType).name).str();
}

static bool isWithin(StringRef path, StringRef folder) {
  return path.consume_front(folder) &&
         (folder.ends_with("/") || path.starts_with("/"));
}

/// A hub's cache links a model and its data to files in another folder, so the
/// folder that the model itself leads to counts too.
const FileBytes &TensorReader::openExternal(StringRef location) {
  if (auto known = externalFiles.find(location); known != externalFiles.end())
    return known->second;
  if (model.path.empty())
    refuse("it has external data, so it must be opened from its file");
  SmallString<128> path(sys::path::parent_path(model.path)), real, folder,
      linked, normal(location);
  std::ignore =
      sys::fs::real_path(path.empty() ? StringRef(".") : path.str(), folder);
  std::ignore = sys::fs::real_path(model.path, linked);
  sys::path::remove_dots(normal, /*remove_dot_dot=*/true);
  sys::path::append(path, location);
  if (sys::path::is_absolute(location) || location.contains('\0') ||
      (!normal.empty() && *sys::path::begin(normal) == "..") ||
      (!sys::fs::real_path(path, real) && !isWithin(real, folder) &&
       !isWithin(real, sys::path::parent_path(linked))))
    refuse("its external data '{0}' lies outside the model's folder",
           toPrintable(location));
  FileBytes file = FileBytes::open(path, "its weights");
  // Any other bytes may be those of a tensor.
  if (file.bytes.starts_with("version https://git-lfs"))
    file.refuseForeign("the weights of a model", {});
  return externalFiles[location] = std::move(file);
}

MappedFiles TensorReader::getMappedFiles() const {
  MappedFiles all = model.mapped;
  for (const auto &file : externalFiles)
    append_range(all, file.second.mapped);
  return all;
}

Tensor TensorReader::readExternal(StringRef name, const TensorSpec &spec,
                                  const StringMap<StringRef> &place) {
  const FileBytes &file = openExternal(place.lookup("location"));
  auto readSize = [&](StringRef key, uint64_t usual) {
    if (place.contains(key) && place.lookup(key).getAsInteger(10, usual))
      refuse("the {0} of the tensor '{1}' is not a size", key,
             toPrintable(name));
    return usual;
  };
  uint64_t offset = readSize("offset", 0),
           length = readSize("length", spec.getBytes());
  if (offset > file.bytes.size() || length > file.bytes.size() - offset)
    refuse("'{0}' is cut short: it has {1} bytes, and the tensor '{2}' needs "
           "{3} from {4} on",
           toPrintable(file.path), file.bytes.size(), toPrintable(name), length,
           offset);
  return file.getTensor(name, spec, file.bytes.substr(offset, length));
}

/// Integers, or the bits of 16-bit floats.
static std::string packIntegers(ArrayRef<int64_t> integers,
                                ElementType element) {
  std::string bytes;
  for (const int64_t &integer : integers)
    bytes.append(reinterpret_cast<const char *>(&integer),
                 getInfo(element).getBytes());
  return bytes;
}

TensorReader::Read TensorReader::read(Message message) {
  Read result;
  std::vector<int64_t> shape, integers;
  SmallVector<StringRef, 1> pieces;
  StringMap<StringRef> place;
  bool isExternal = false;
  while (message.next()) {
    switch (message.tag()) {
    case 1:
      readIntegers(message, shape);
      break;
    case 2:
      result.dataType = readInteger(message);
      break;
    case 3:
      lack("it has a tensor in segments");
    case 4:
      pieces.push_back(readFloatBytes<float>(message));
      break;
    case 10:
      pieces.push_back(readFloatBytes<double>(message));
      break;
    case 5:
    case 7:
    case 11:
      readIntegers(message, integers);
      break;
    case 8:
      result.name = readBytes(message);
      break;
    case 9:
      pieces = {readBytes(message)};
      break;
    case 13: {
      std::array<StringRef, 2> pair;
      for (Message entry = readMessage(message); entry.next();)
        pair[entry.tag() != 1] = readBytes(entry);
      place[pair[0]] = pair[1];
      break;
    }
    case 14:
      isExternal = readInteger(message) == 1;
      break;
    default:
      message.skip();
    }
  }
  std::optional<ElementType> element = findElement(result.dataType);
  if (!element)
    return result;
  TensorSpec spec = {*element, to_vector(shape)};
  if (Error error = spec.verify())
    refuse("the tensor '{0}': {1}", toPrintable(result.name),
           toString(std::move(error)));
  if (isExternal && spec.isStatic()) {
    result.tensor = readExternal(result.name, spec, place);
  } else if (pieces.size() == 1 && integers.empty()) {
    result.tensor = model.getTensor(result.name, spec, pieces.front());
  } else {
    auto bytes = std::make_shared<std::string>(
        packIntegers(integers, *element) + join(pieces, ""));
    result.tensor =
        FileBytes{"", *bytes, bytes}.getTensor(result.name, spec, *bytes);
  }
  return result;
}

TensorReader::Read TensorReader::readSparse(Message message) {
  Read values, indices;
  std::vector<int64_t> shape;
  while (message.next()) {
    if (message.tag() == 1)
      values = read(readMessage(message));
    else if (message.tag() == 2)
      indices = read(readMessage(message));
    else if (message.tag() == 3)
      readIntegers(message, shape);
    else
      message.skip();
  }
  if (!values.tensor)
    return values;
  TensorSpec spec = {values.tensor->getElementType(), to_vector(shape)};
  int64_t count = values.tensor->getSpec().getNumElements();
  auto require = [&](bool holds) {
    if (!holds)
      refuse("the indices of the sparse tensor '{0}' do not fit its sizes",
             toPrintable(values.name));
  };
  require(spec.isStatic() && indices.tensor &&
          indices.tensor->getElementType() == ElementType::I64);
  Tensor dense = orRefuse(Tensor::allocate(spec));
  // An index is one position in all elements, or a coordinate for each size.
  if (indices.tensor->getSpec().shape.size() == 1)
    shape = {spec.getNumElements()};
  require(indices.tensor->getSpec().getNumElements() ==
          count * std::ssize(shape));
  char *data = static_cast<char *>(dense.getDLTensor().data);
  std::fill_n(data, spec.getBytes(), 0);
  int64_t width = getInfo(spec.element).getBytes(), next = 0;
  for (int64_t value : seq(count)) {
    int64_t position = 0;
    for (int64_t size : shape) {
      int64_t index = indices.tensor->getInteger(next++);
      require(index >= 0 && index < size);
      position = position * size + index;
    }
    copy(values.tensor->getBytes().substr(value * width, width),
         data + position * width);
  }
  values.tensor = dense;
  return values;
}
