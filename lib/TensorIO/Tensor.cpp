//===- Tensor.cpp - A dense tensor in host memory -------------------------===//

#include "scull/TensorIO/Formats.h"

#include "scull/Support/Limits.h"
#include "scull/Support/Text.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>

using namespace llvm;
using namespace mlir;
using namespace mlir::scull;

ArrayRef<ElementInfo> scull::getElementInfos() {
  static constexpr std::array<ElementInfo, 13> infos = {{
      {ElementType::F16, "f16", "f2", "F16", {kDLFloat, 16, 1}},
      {ElementType::BF16, "bf16", "", "BF16", {kDLBfloat, 16, 1}},
      {ElementType::F32, "f32", "f4", "F32", {kDLFloat, 32, 1}},
      {ElementType::F64, "f64", "f8", "F64", {kDLFloat, 64, 1}},
      {ElementType::I1, "i1", "b1", "BOOL", {SCULL_DL_BOOL, 8, 1}},
      {ElementType::I32, "i32", "i4", "I32", {kDLInt, 32, 1}},
      {ElementType::I64, "i64", "i8", "I64", {kDLInt, 64, 1}},
      {ElementType::I8, "i8", "i1", "I8", {kDLInt, 8, 1}},
      {ElementType::I16, "i16", "i2", "I16", {kDLInt, 16, 1}},
      {ElementType::UI8, "ui8", "u1", "U8", {kDLUInt, 8, 1}},
      {ElementType::UI16, "ui16", "u2", "U16", {kDLUInt, 16, 1}},
      {ElementType::UI32, "ui32", "u4", "U32", {kDLUInt, 32, 1}},
      {ElementType::UI64, "ui64", "u8", "U64", {kDLUInt, 64, 1}},
  }};
  return infos;
}

std::optional<ElementType>
scull::findElementType(StringLiteral ElementInfo::*field, StringRef name) {
  for (const ElementInfo &info : getElementInfos())
    if (!name.empty() && info.*field == name)
      return info.type;
  return std::nullopt;
}

double scull::roundTo(ElementType type, double value) {
  if (type == ElementType::F32)
    return static_cast<float>(value);
  if (type == ElementType::F64 || value == 0 || !std::isfinite(value))
    return value;
  bool isF16 = type == ElementType::F16;
  int fractionBits = isF16 ? 10 : 7, maxExponent = isF16 ? 15 : 127;
  int last = std::max(std::ilogb(value), 1 - maxExponent) - fractionBits;
  double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last)), last);
  return std::ilogb(rounded) > maxExponent ? value * INFINITY : rounded;
}

int64_t scull::wrapTo(ElementType type, uint64_t bits) {
  unsigned width = type == ElementType::I1 ? 1 : getInfo(type).dlpack.bits;
  if (type == ElementType::I1 || isUnsigned(type))
    return static_cast<int64_t>(bits & maxUIntN(width));
  return SignExtend64(bits, width);
}

int64_t scull::getLowest(ElementType type) {
  return wrapTo(type, static_cast<uint64_t>(getHighest(type)) + 1);
}

int64_t scull::getHighest(ElementType type) {
  return type == ElementType::I1 || isUnsigned(type)
             ? wrapTo(type, UINT64_MAX)
             : maxIntN(getInfo(type).dlpack.bits);
}

char OutOfMemory::ID = 0;
char OutOfRange::ID = 0;

Error scull::toError(ScullStatus status, const char *(*getMessage)()) {
  if (status == SCULL_OUT_OF_MEMORY)
    return llvm::make_error<OutOfMemory>(getMessage(),
                                         llvm::inconvertibleErrorCode());
  if (status == SCULL_OUT_OF_RANGE)
    return llvm::make_error<OutOfRange>(getMessage());
  return status == SCULL_OK ? Error::success() : makeError("{0}", getMessage());
}

llvm::Expected<std::vector<Tensor>> scull::callWithTensors(
    llvm::ArrayRef<Tensor> inputs, llvm::ArrayRef<TensorSpec> results,
    llvm::function_ref<Error(llvm::ArrayRef<DLTensor>, DLManagedTensor **)>
        call) {
  llvm::SmallVector<DLTensor, 8> arguments;
  for (const Tensor &input : inputs)
    arguments.push_back(input.getDLTensor());
  llvm::SmallVector<DLManagedTensor *> made(results.size());
  if (Error error = call(arguments, made.data()))
    return error;
  std::vector<Tensor> tensors;
  for (auto [spec, tensor] : llvm::zip_equal(results, made))
    tensors.emplace_back(spec.element, tensor);
  return tensors;
}

Error TensorSpec::verify() const {
  if (std::ssize(shape) > kMaxRank)
    return makeError("rank {0} is above the limit of {1}", shape.size(),
                     kMaxRank);
  int64_t bytes = getInfo(element).getBytes();
  for (int64_t size : shape)
    if (MulOverflow(bytes, std::max<int64_t>(size, 1), bytes) ||
        bytes > kMaxTensorBytes)
      return makeError("the size of a {0} tensor overflows the limit of {1}",
                       str(), formatBytes(kMaxTensorBytes));
  return Error::success();
}

int64_t TensorSpec::getNumElements() const { return product_of(shape); }

std::string TensorSpec::str() const {
  std::string text;
  for (int64_t size : shape)
    text += (size < 0 ? "?" : std::to_string(size)) + "x";
  return text + getInfo(element).name.str();
}

Tensor::Tensor(ElementType element, DLManagedTensor *tensor)
    : Tensor({element, SmallVector<int64_t>(ArrayRef(tensor->dl_tensor.shape,
                                                     tensor->dl_tensor.ndim))},
             tensor->dl_tensor.data,
             std::shared_ptr<DLManagedTensor>(tensor, tensor->deleter)) {}

Expected<Tensor> Tensor::allocate(const TensorSpec &spec) {
  if (Error error = spec.verify())
    return error;
  ScullTensorType type = spec.getRuntimeType();
  DLManagedTensor *tensor = nullptr;
  if (Error error = toError(scullAllocate(&type, &tensor)))
    return error;
  return Tensor(spec.element, tensor);
}

DLTensor Tensor::getDLTensor() const {
  return {.data = data,
          .device = {kDLCPU, 0},
          .ndim = static_cast<int>(spec.shape.size()),
          .dtype = getInfo(spec.element).dlpack,
          .shape = const_cast<int64_t *>(spec.shape.data())};
}

double Tensor::getReal(int64_t index) const {
  switch (spec.element) {
  case ElementType::F16:
    return at<_Float16>(index).value;
  case ElementType::BF16:
    return std::bit_cast<float>(uint32_t(at<uint16_t>(index).value) << 16);
  case ElementType::F32:
    return at<float>(index).value;
  case ElementType::F64:
    return at<double>(index).value;
  default:
    return toDouble(getInteger(index), spec.element);
  }
}

int64_t Tensor::getInteger(int64_t index) const {
  if (spec.element == ElementType::I1)
    return at<uint8_t>(index).value != 0;
  switch (getInfo(spec.element).getBytes()) {
  case 1:
    return wrapTo(spec.element, at<uint8_t>(index).value);
  case 2:
    return wrapTo(spec.element, at<uint16_t>(index).value);
  case 4:
    return wrapTo(spec.element, at<uint32_t>(index).value);
  default:
    return at<int64_t>(index).value;
  }
}

void Tensor::setReal(int64_t index, double value) {
  auto single = static_cast<float>(roundTo(spec.element, value));
  if (spec.element == ElementType::F16)
    at<_Float16>(index).value = static_cast<_Float16>(single);
  else if (spec.element == ElementType::BF16)
    at<uint16_t>(index).value = std::bit_cast<uint32_t>(single) >> 16;
  else if (spec.element == ElementType::F32)
    at<float>(index).value = single;
  else
    at<double>(index).value = value;
}

void Tensor::setInteger(int64_t index, int64_t value) {
  int64_t bytes = getInfo(spec.element).getBytes();
  if (spec.element == ElementType::I1)
    at<uint8_t>(index).value = value != 0;
  else if (bytes == 1)
    at<uint8_t>(index).value = static_cast<uint8_t>(value);
  else if (bytes == 2)
    at<uint16_t>(index).value = static_cast<uint16_t>(value);
  else if (bytes == 4)
    at<uint32_t>(index).value = static_cast<uint32_t>(value);
  else
    at<int64_t>(index).value = value;
}

Expected<Tensor> StoredTensor::load(std::shared_ptr<void> owner) const {
  Tensor stored(spec, bytes.data(), std::move(owner));
  int64_t width = getInfo(spec.element).getBytes();
  if (!isFortranOrder && !isBigEndian &&
      isAddrAligned(Align(width), bytes.data()))
    return stored;
  DLTensor source = stored.getDLTensor();
  SmallVector<int64_t> strides = {1};
  for (int64_t size : spec.shape)
    strides.push_back(strides.back() * size);
  if (isFortranOrder)
    source.strides = strides.data();
  DLManagedTensor *copy = nullptr;
  if (Error error = toError(scullCopy(&source, &copy)))
    return error;
  auto *data = static_cast<char *>(copy->dl_tensor.data);
  for (size_t at = 0; isBigEndian && at < bytes.size(); at += width)
    std::reverse(data + at, data + at + width);
  return Tensor(spec.element, copy);
}
