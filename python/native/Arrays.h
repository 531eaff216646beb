//===- Arrays.h - The arrays of other libraries, without a copy -*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_ARRAYS_H
#define SCULL_PYTHON_NATIVE_ARRAYS_H

#include "scull/TensorIO/Tensor.h"

#include <nanobind/nanobind.h>

namespace mlir::scull::python {

namespace nb = nanobind;

struct Library;
using Dims = llvm::SmallVector<int64_t, 5>;

/// An array of NumPy, or of a library that speaks DLPack.
struct Array {
  /// Gives false if `object` is no array, and throws if Scull cannot read it.
  bool read(nb::handle object);
  /// The same, but accepts one whose library wants a derivative for it.
  bool inspect(nb::handle object);

  /// Points into this. Its dimensions are in the order of `order`.
  DLTensor getDLTensor();
  /// The same, with its dimensions as its library shows them.
  DLTensor getLogicalTensor();
  /// The addresses that it may touch.
  std::pair<const char *, const char *> getRange() const;
  bool isDense() const;
  bool isOnGpu() const { return device.device_type == kDLCUDA; }
  /// Makes this thread's calls follow the work that its library has queued for
  /// it.
  void useStream() const;

  /// Null for NumPy.
  const Library *library = nullptr;
  /// Keeps the data alive, where the object itself does not.
  nb::object owner;
  char *data = nullptr;
  ElementType element = ElementType::F32;
  bool isWritable = false;
  /// Whether `data` is in a copy, since the array could not be read in place.
  bool isCopy = false;
  DLDevice device = {kDLCPU, 0};
  Dims shape, strides;
  /// The dimensions from the outermost in memory to the innermost, or none for
  /// row-major order.
  Dims order;
  /// Along those. A dimension that is broadcast has size 1.
  Dims storedShape, storedStrides;

private:
  bool read(nb::handle object, bool refusesDerivatives);
  /// Reads `copy` in the place of the array.
  bool readCopy(nb::object copy);
  void readNumPy(nb::handle array);
  /// Gives false for an element type that Scull lacks.
  bool readDLTensor(const DLTensor &tensor);
  void setLayout(llvm::ArrayRef<int64_t> given);
};

/// Takes over `tensor`, whose dimensions are those of the array in `order`.
nb::object makeArray(const Library *library, DLManagedTensor *tensor,
                     ElementType element, llvm::ArrayRef<int64_t> order);

/// Has `library` allocate the memory of `tensor`, whose dimensions are those of
/// the array in `order`.
nb::object allocateArray(const Library *library, DLTensor &tensor,
                         llvm::ArrayRef<int64_t> order);

/// Tells the library of `array` that its elements have been overwritten.
void noteWrite(const Library *library, nb::handle array);

/// Raises what a failed call of the runtime means.
void check(ScullStatus status);

void bindArrays(nb::module_ &module);

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_ARRAYS_H
