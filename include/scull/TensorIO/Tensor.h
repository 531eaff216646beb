//===- Tensor.h - A dense tensor in host memory -----------------*- C++ -*-===//

#ifndef SCULL_TENSORIO_TENSOR_H
#define SCULL_TENSORIO_TENSOR_H

#include "scull/Runtime/Runtime.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace mlir::scull {

enum class ElementType : uint8_t {
  F16,
  BF16,
  F32,
  F64,
  I1,
  I32,
  I64,
  I8,
  I16,
  UI8,
  UI16,
  UI32,
  UI64
};

/// An element type's names in each of the formats that Scull speaks.
struct ElementInfo {
  ElementType type;
  llvm::StringLiteral name, npyName, safetensorsName;
  DLDataType dlpack;

  int64_t getBytes() const { return dlpack.bits / 8; }
};
llvm::ArrayRef<ElementInfo> getElementInfos();
inline const ElementInfo &getInfo(ElementType type) {
  return getElementInfos()[static_cast<size_t>(type)];
}
/// Finds the type whose `field` is `name`.
std::optional<ElementType>
findElementType(llvm::StringLiteral ElementInfo::*field, llvm::StringRef name);
inline bool isFloat(ElementType type) { return type <= ElementType::F64; }
inline bool isUnsigned(ElementType type) { return type >= ElementType::UI8; }

// An integer of any type is held in an int64_t: a ui64 as its bits, and every
// other as its value.

/// The integer of `type` that has the low bits of `bits`.
int64_t wrapTo(ElementType type, uint64_t bits);
int64_t getLowest(ElementType type);
int64_t getHighest(ElementType type);
inline bool isLess(int64_t x, int64_t y, ElementType type) {
  return isUnsigned(type) ? static_cast<uint64_t>(x) < static_cast<uint64_t>(y)
                          : x < y;
}
inline double toDouble(int64_t x, ElementType type) {
  return isUnsigned(type) ? static_cast<double>(static_cast<uint64_t>(x))
                          : static_cast<double>(x);
}
inline std::string formatInteger(int64_t x, ElementType type) {
  return isUnsigned(type) ? std::to_string(static_cast<uint64_t>(x))
                          : std::to_string(x);
}

/// The nearest number of a float type, with ties to even.
double roundTo(ElementType type, double value);

struct TensorSpec {
  ElementType element;
  /// A negative size stands for any size.
  llvm::SmallVector<int64_t> shape;

  /// Fails past the limits on rank and size.
  llvm::Error verify() const;
  /// Whether this is `wanted` with a size for each `?`.
  bool fits(const TensorSpec &wanted) const {
    return element == wanted.element &&
           llvm::equal(shape, wanted.shape, [](int64_t size, int64_t stated) {
             return stated < 0 || size == stated;
           });
  }
  bool isStatic() const {
    return llvm::all_of(shape, [](int64_t size) { return size >= 0; });
  }
  int64_t getNumElements() const;
  int64_t getBytes() const {
    return getNumElements() * getInfo(element).getBytes();
  }
  /// As in "2x?xf32".
  std::string str() const;
  /// Points into this spec.
  ScullTensorType getRuntimeType() const {
    return {getInfo(element).dlpack, static_cast<int32_t>(shape.size()),
            shape.data()};
  }
};

/// Row-major elements. Copies share them.
class Tensor {
public:
  /// `owner` keeps `data` alive.
  Tensor(TensorSpec spec, const void *data, std::shared_ptr<void> owner)
      : spec(std::move(spec)), data(const_cast<void *>(data)),
        owner(std::move(owner)) {}
  /// Takes over a tensor that the runtime made.
  Tensor(ElementType element, DLManagedTensor *tensor);
  static llvm::Expected<Tensor> allocate(const TensorSpec &spec);

  const TensorSpec &getSpec() const { return spec; }
  ElementType getElementType() const { return spec.element; }
  llvm::StringRef getBytes() const {
    return {static_cast<const char *>(data), size_t(spec.getBytes())};
  }
  /// Points into this tensor.
  DLTensor getDLTensor() const;

  double getReal(int64_t index) const;
  int64_t getInteger(int64_t index) const;
  /// These are for a tensor that was allocated. They round and wrap.
  void setReal(int64_t index, double value);
  void setInteger(int64_t index, int64_t value);

private:
  /// A model's file holds its weights at any address.
  template <typename T>
  struct [[gnu::packed]] Unaligned {
    T value;
  };
  template <typename T>
  Unaligned<T> &at(int64_t index) const {
    return static_cast<Unaligned<T> *>(data)[index];
  }

  TensorSpec spec;
  void *data;
  std::shared_ptr<void> owner;
};

/// Gives `call` the inputs, and takes over the tensors that it makes.
llvm::Expected<std::vector<Tensor>>
callWithTensors(llvm::ArrayRef<Tensor> inputs,
                llvm::ArrayRef<TensorSpec> results,
                llvm::function_ref<llvm::Error(llvm::ArrayRef<DLTensor>,
                                               DLManagedTensor **)>
                    call);

struct OutOfMemory : llvm::ErrorInfo<OutOfMemory, llvm::StringError> {
  using ErrorInfo::ErrorInfo;
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name for it.
  static char ID;
};

struct OutOfRange : llvm::ErrorInfo<OutOfRange, llvm::StringError> {
  explicit OutOfRange(const char *message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's name for it.
  static char ID;
};

/// Success, or the message of the runtime that `getMessage` belongs to.
llvm::Error toError(ScullStatus status,
                    const char *(*getMessage)() = scullGetErrorMessage);

} // namespace mlir::scull

#endif // SCULL_TENSORIO_TENSOR_H
