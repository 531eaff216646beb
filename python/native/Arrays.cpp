//===- Arrays.cpp - The arrays of other libraries, without a copy ---------===//

#include "Arrays.h"

#include "Gil.h"
#include "TorchAllocator.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/xxhash.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

using namespace mlir::scull;
using namespace mlir::scull::python;

namespace {
// These two are from DLPack 1.2, which is newer than the system's header.
struct VersionedTensor {
  uint32_t major, minor;
  void *context;
  void (*deleter)(VersionedTensor *self);
  uint64_t flags;
  DLTensor tensor;
};

struct ExchangeAPI {
  uint32_t major, minor;
  void *previous, *allocate, *exportOwned;
  int (*import)(VersionedTensor *tensor, PyObject **object);
  int (*exportBorrowed)(PyObject *object, DLTensor *tensor);
  int (*getStream)(DLDeviceType type, int32_t device, void **stream);
};

/// A result, with its dimensions back in the caller's order.
struct Result {
  Result(DLManagedTensor *stored, llvm::ArrayRef<int64_t> order);
  Result(const Result &) = delete;
  ~Result() {
    if (stored)
      stored->deleter(stored);
  }

  DLManagedTensor *stored;
  Dims shape, strides;
  DLManagedTensor managed;
  VersionedTensor versioned;
};
} // namespace

/// Mirrors `scull._libraries.Library`.
struct python::Library {
  nb::object description, prepare, wrap, adopt, noteWrite;
  nb::object gradientFlag, recordingValue, checkGradient;
  nb::object forwardMode, checkTangent;
  const ExchangeAPI *exchange = nullptr;
  bool isNumPy = false, isPyTorch = false;
};

template <typename... Arguments>
static nb::object callHook(const char *name, const Arguments &...arguments) {
  return runPython([&] {
    return nb::module_::import_("scull._libraries").attr(name)(arguments...);
  });
}

template <typename... Arguments>
static nb::object callMethod(nb::handle object, nb::handle name,
                             const Arguments &...arguments) {
  return runPython([&] { return object.attr(name)(arguments...); });
}

/// Null if `type` is not one of arrays.
static const Library *findLibrary(PyTypeObject *type) {
  // Never freed, since that could happen after Python has ended.
  static auto &known = *new llvm::DenseMap<PyTypeObject *, const Library *>;
  if (auto found = known.find(type); found != known.end())
    return found->second;
  nb::object description =
      callHook("find_library", nb::handle((PyObject *)type));
  if (description.is_none())
    return nullptr;
  Py_INCREF(type);
  // Subclasses share theirs, so that pointers can be compared.
  for (const Library *other : llvm::make_second_range(known))
    if (other->description.is(description))
      return known[type] = other;
  auto *library = new Library{description,
                              description.attr("prepare"),
                              description.attr("wrap"),
                              description.attr("adopt"),
                              description.attr("note_write"),
                              description.attr("gradient_flag"),
                              description.attr("recording_value"),
                              description.attr("check_gradient"),
                              description.attr("forward_mode"),
                              description.attr("check_tangent")};
  library->isNumPy = library->wrap.is_none();
  library->isPyTorch = nb::cast<bool>(description.attr("is_pytorch"));
  if (nb::object capsule = description.attr("exchange"); !capsule.is_none()) {
    auto *api = static_cast<const ExchangeAPI *>(
        nb::borrow<nb::capsule>(capsule).data());
    if (api->major == 1 && api->exportBorrowed)
      library->exchange = api;
  }
  return known[type] = library;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

void Array::setLayout(llvm::ArrayRef<int64_t> given) {
  strides.assign(given.begin(), given.end());
  storedShape = shape;
  storedStrides = strides;
  if (isDense())
    return;
  Dims moving;
  for (auto [dim, size] : llvm::enumerate(storedShape)) {
    size = strides[dim] == 0 ? 1 : size;
    if (size != 1)
      moving.push_back(static_cast<int64_t>(dim));
  }
  Dims sorted = moving;
  llvm::stable_sort(sorted, [&](int64_t a, int64_t b) {
    return std::abs(strides[a]) > std::abs(strides[b]);
  });
  if (sorted == moving)
    return;
  llvm::append_range(order, llvm::seq(std::ssize(shape)));
  for (auto [place, dim] : llvm::zip_equal(moving, sorted)) {
    order[place] = dim;
    storedShape[place] = shape[dim];
    storedStrides[place] = strides[dim];
  }
}

bool Array::isDense() const {
  int64_t expected = 1;
  for (size_t dim = storedShape.size(); dim-- > 0; expected *= storedShape[dim])
    if (storedShape[dim] != 1 && storedStrides[dim] != expected)
      return llvm::is_contained(storedShape, 0);
  return true;
}

static std::optional<ElementType> getElementType(PyArrayObject *array) {
  switch (PyArray_TYPE(array)) {
  case NPY_FLOAT:
    return ElementType::F32;
  case NPY_DOUBLE:
    return ElementType::F64;
  case NPY_HALF:
    return ElementType::F16;
  case NPY_BOOL:
    return ElementType::I1;
  case NPY_INT:
    return ElementType::I32;
  case NPY_LONG:
  case NPY_LONGLONG:
    return ElementType::I64;
  case NPY_BYTE:
    return ElementType::I8;
  case NPY_SHORT:
    return ElementType::I16;
  case NPY_UBYTE:
    return ElementType::UI8;
  case NPY_USHORT:
    return ElementType::UI16;
  case NPY_UINT:
    return ElementType::UI32;
  case NPY_ULONG:
  case NPY_ULONGLONG:
    return ElementType::UI64;
  default:
    if (llvm::StringRef(PyArray_DESCR(array)->typeobj->tp_name)
            .ends_with("bfloat16"))
      return ElementType::BF16;
    return std::nullopt;
  }
}

void Array::readNumPy(nb::handle object) {
  auto *array = reinterpret_cast<PyArrayObject *>(object.ptr());
  std::optional<ElementType> type = getElementType(array);
  if (!type)
    callHook("refuse_type", nb::getattr(object, "dtype"));
  element = *type;
  int64_t bytes = getInfo(element).getBytes();
  Dims strides(PyArray_STRIDES(array),
               PyArray_STRIDES(array) + PyArray_NDIM(array));
  if (PyArray_ISBYTESWAPPED(array) ||
      llvm::any_of(strides,
                   [&](int64_t stride) { return stride & (bytes - 1); })) {
    readCopy(callHook("make_plain", object));
    return;
  }
  for (int64_t &stride : strides)
    stride /= bytes;
  data = PyArray_BYTES(array);
  isWritable = PyArray_ISWRITEABLE(array) && !owner;
  shape.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  setLayout(strides);
}

/// Null for a type that Scull lacks.
static const ElementInfo *findInfo(DLDataType type) {
  for (const ElementInfo &info : getElementInfos())
    if (info.dlpack.code == type.code && info.dlpack.bits == type.bits &&
        type.lanes == 1)
      return &info;
  return nullptr;
}

bool Array::readDLTensor(const DLTensor &tensor) {
  // Pinned memory is the host's too.
  if (tensor.device.device_type == kDLCUDA && library->exchange &&
      library->exchange->getStream)
    device = tensor.device;
  else if (tensor.device.device_type != kDLCPU &&
           tensor.device.device_type != kDLCUDAHost)
    throw nb::value_error("an array is neither on the CPU nor a CUDA tensor of "
                          "PyTorch: copy it first");
  const ElementInfo *info = findInfo(tensor.dtype);
  if (!info)
    return false;
  element = info->type;
  shape.assign(tensor.shape, tensor.shape + tensor.ndim);
  if (!tensor.data && !llvm::is_contained(shape, 0))
    throw nb::value_error("an array has no data");
  data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  Dims strides(tensor.ndim, 1);
  for (int dim = tensor.ndim; dim-- > 0;)
    strides[dim] = tensor.strides          ? tensor.strides[dim]
                   : dim + 1 < tensor.ndim ? strides[dim + 1] * shape[dim + 1]
                                           : 1;
  setLayout(strides);
  return true;
}

static void refuseDerivatives(const Library &library, nb::handle object) {
  if (!library.gradientFlag.is_none() &&
      nb::getattr(object, library.gradientFlag).is(library.recordingValue))
    callPython(library.checkGradient, object);
  static PyObject *level = PyUnicode_InternFromString("_current_level");
  if (!library.forwardMode.is_none() &&
      nb::cast<int>(nb::getattr(library.forwardMode, level)) >= 0)
    callPython(library.checkTangent, object);
}

/// PyTorch exports a tensor that has no memory at its offset from null.
static bool lacksMemory(nb::handle object, const DLTensor &tensor) {
  // No offset is as large, and most heaps lie higher, which saves the call.
  constexpr uintptr_t kMaxOffset = uintptr_t(1) << 46;
  auto address = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  static PyObject *offset = PyUnicode_InternFromString("storage_offset");
  return !tensor.data ||
         (address < kMaxOffset &&
          address == nb::cast<uintptr_t>(callMethod(object, offset)) *
                         (tensor.dtype.bits / 8));
}

bool Array::read(nb::handle object) { return read(object, true); }
bool Array::inspect(nb::handle object) { return read(object, false); }

bool Array::readCopy(nb::object copy) {
  order.clear();
  isCopy = true;
  return inspect(owner = std::move(copy));
}

bool Array::read(nb::handle object, bool refusesDerivatives) {
  if (PyArray_CheckExact(object.ptr())) {
    readNumPy(object);
    return true;
  }
  library = findLibrary(Py_TYPE(object.ptr()));
  if (!library)
    return false;
  if (library->isNumPy) {
    readNumPy(owner =
                  callPython(std::exchange(library, nullptr)->prepare, object));
    return true;
  }
  if (refusesDerivatives)
    refuseDerivatives(*library, object);
  static PyObject *isNegative = PyUnicode_InternFromString("is_neg");
  if (library->isPyTorch && nb::cast<bool>(callMethod(object, isNegative)))
    return readCopy(callMethod(object, nb::str("resolve_neg")));
  DLTensor tensor;
  // `object` may be what `owner` holds.
  nb::object kept = nb::borrow(object);
  isWritable = !owner && !library->noteWrite.is_none();
  if (library->exchange) {
    if (library->exchange->exportBorrowed(object.ptr(), &tensor)) {
      nb::python_error cause;
      callHook("refuse_export", cause.value());
    }
  } else {
    // The capsule frees the tensor, since nobody has renamed it.
    owner = callPython(library->prepare, object);
    void *managed = PyCapsule_GetPointer(owner.ptr(), "dltensor");
    if (!managed)
      throw nb::python_error();
    tensor = static_cast<DLManagedTensor *>(managed)->dl_tensor;
  }
  if (library->isPyTorch && lacksMemory(object, tensor) &&
      !llvm::is_contained(llvm::ArrayRef(tensor.shape, tensor.ndim), 0))
    return readCopy(callHook("make_zeros", object));
  if (!readDLTensor(tensor))
    callHook("refuse_type", nb::getattr(object, "dtype", nb::str("this type")));
  if (!isOnGpu() || isDense() || llvm::is_contained(shape, 0))
    return true;
  return readCopy(callMethod(object, nb::str("contiguous")));
}

void Array::useStream() const {
  void *stream = nullptr;
  if (library->exchange->getStream(device.device_type, device.device_id,
                                   &stream))
    throw nb::python_error();
  scullSetStream(stream);
}

DLTensor Array::getDLTensor() {
  return {.data = data,
          .device = device,
          .ndim = static_cast<int>(shape.size()),
          .dtype = getInfo(element).dlpack,
          .shape = storedShape.data(),
          .strides = storedStrides.data()};
}

DLTensor Array::getLogicalTensor() {
  DLTensor tensor = getDLTensor();
  tensor.shape = shape.data();
  tensor.strides = strides.data();
  return tensor;
}

std::pair<const char *, const char *> Array::getRange() const {
  int64_t bytes = getInfo(element).getBytes();
  const char *first = data, *last = data;
  for (auto [size, stride] : llvm::zip_equal(storedShape, storedStrides))
    (stride < 0 ? first : last) +=
        std::max<int64_t>(size - 1, 0) * stride * bytes;
  return {first, last + bytes};
}

//===----------------------------------------------------------------------===//
// Making
//===----------------------------------------------------------------------===//

Result::Result(DLManagedTensor *stored, llvm::ArrayRef<int64_t> order)
    : stored(stored), shape(stored->dl_tensor.ndim), strides(shape.size()) {
  DLTensor tensor = stored->dl_tensor;
  int64_t stride = 1;
  for (size_t place = shape.size(); place-- > 0;) {
    size_t dim = order.empty() ? place : order[place];
    shape[dim] = tensor.shape[place];
    strides[dim] = stride;
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  tensor.shape = shape.data();
  tensor.strides = strides.data();
  managed = {tensor, this, [](DLManagedTensor *self) {
               delete static_cast<Result *>(self->manager_ctx);
             }};
  versioned = {1,
               0,
               this,
               [](VersionedTensor *self) {
                 delete static_cast<Result *>(self->context);
               },
               0,
               tensor};
}

/// Frees `result` unless a consumer renames it.
static nb::object makeCapsule(std::unique_ptr<Result> result) {
  PyObject *capsule =
      PyCapsule_New(&result->managed, "dltensor", [](PyObject *self) {
        if (!PyCapsule_IsValid(self, "dltensor"))
          return;
        auto *tensor = static_cast<DLManagedTensor *>(
            PyCapsule_GetPointer(self, "dltensor"));
        tensor->deleter(tensor);
      });
  if (!capsule)
    throw nb::python_error();
  [[maybe_unused]] Result *owned = result.release();
  return nb::steal(capsule);
}

static nb::object makeNumPy(std::unique_ptr<Result> result,
                            ElementType element) {
  // In the order of `ElementType`.
  constexpr std::array kTypes = {NPY_HALF,  NPY_NOTYPE, NPY_FLOAT,  NPY_DOUBLE,
                                 NPY_BOOL,  NPY_INT32,  NPY_INT64,  NPY_INT8,
                                 NPY_INT16, NPY_UINT8,  NPY_UINT16, NPY_UINT32,
                                 NPY_UINT64};
  auto *type =
      element == ElementType::BF16
          ? reinterpret_cast<PyArray_Descr *>(
                callHook("get_bfloat16").release().ptr())
          : PyArray_DescrFromType(kTypes[static_cast<size_t>(element)]);
  for (int64_t &stride : result->strides)
    stride *= getInfo(element).getBytes();
  nb::object array = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, type, static_cast<int>(result->shape.size()),
      result->shape.data(), result->strides.data(),
      result->managed.dl_tensor.data, NPY_ARRAY_WRITEABLE, nullptr));
  if (!array ||
      PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                            makeCapsule(std::move(result)).release().ptr()))
    throw nb::python_error();
  return array;
}

static nb::object import(const Library &library,
                         std::unique_ptr<Result> result) {
  if (!library.exchange)
    return callPython(library.wrap, makeCapsule(std::move(result)));
  PyObject *array = nullptr;
  if (library.exchange->import(&result.release()->versioned, &array))
    throw nb::python_error();
  return nb::steal(array);
}

static nb::tuple toTuple(llvm::ArrayRef<int64_t> dims) {
  return nb::tuple(nb::cast(dims.vec()));
}

nb::object python::makeArray(const Library *library, DLManagedTensor *tensor,
                             ElementType element,
                             llvm::ArrayRef<int64_t> order) {
  auto result = std::make_unique<Result>(tensor, order);
  if (!library)
    return makeNumPy(std::move(result), element);
  if (!library->isPyTorch)
    return import(*library, std::move(result));

  // A storage that comes through DLPack cannot be resized. Up to this size a
  // copy is the cheaper way to one that can.
  constexpr int64_t kMaxCopiedBytes = 32 << 10;
  int64_t bytes = llvm::product_of(result->shape) * getInfo(element).getBytes();
  static PyObject *clone = PyUnicode_InternFromString("clone");
  if (bytes <= kMaxCopiedBytes || library->adopt.is_none())
    return callMethod(import(*library, std::move(result)), clone);
  OfferToTorch offer(std::exchange(result->stored, nullptr), bytes);
  return callPython(library->adopt, OfferToTorch::getAllocator(), bytes,
                    getInfo(element).name.data(), toTuple(result->shape),
                    toTuple(result->strides));
}

nb::object python::allocateArray(const Library *library, DLTensor &tensor,
                                 llvm::ArrayRef<int64_t> order) {
  nb::object object =
      callPython(library->description.attr("allocate"),
                 llvm::ArrayRef(tensor.shape, tensor.ndim).vec(), order.vec(),
                 findInfo(tensor.dtype)->name.data(), tensor.device.device_id);
  Array array;
  if (!array.read(object))
    throw nb::type_error("the library has allocated no array");
  tensor.data = array.data;
  return object;
}

void python::noteWrite(const Library *library, nb::handle array) {
  if (library)
    callPython(library->noteWrite, array);
}

void python::check(ScullStatus status) {
  if (status == SCULL_OK)
    return;
  PyErr_SetString(status == SCULL_OUT_OF_MEMORY ? PyExc_MemoryError
                                                : PyExc_ValueError,
                  scullGetErrorMessage());
  throw nb::python_error();
}

static bool hasSameBits(const Tensor &first, const Tensor &second) {
  return first.getElementType() == second.getElementType() &&
         first.getSpec().shape == second.getSpec().shape &&
         first.getBytes() == second.getBytes();
}

/// The elements of an array on the CPU, in the order in which they are stored.
static Tensor copyElements(Array &array) {
  DLTensor source = array.getDLTensor();
  DLManagedTensor *copy = nullptr;
  check(scullCopy(&source, &copy));
  return {array.element, copy};
}

static uint64_t hashElements(nb::handle object) {
  Array array;
  if (!array.inspect(object) || array.isOnGpu())
    throw nb::value_error("only an array on the CPU can be hashed");
  if (!array.isDense())
    return llvm::xxh3_64bits(copyElements(array).getBytes());
  return llvm::xxh3_64bits(
      llvm::StringRef(array.data, llvm::product_of(array.storedShape) *
                                      getInfo(array.element).getBytes()));
}

/// The addresses of an array that is read in place, or else None.
static nb::object locate(nb::handle object) {
  Array array;
  if (!array.inspect(object) || array.isCopy)
    return nb::none();
  auto [first, end] = array.getRange();
  return nb::make_tuple(reinterpret_cast<uintptr_t>(first),
                        reinterpret_cast<uintptr_t>(end));
}

void python::bindArrays(nb::module_ &module) {
  if (_import_array() < 0)
    throw nb::python_error();
  nb::class_<Tensor>(module, "Constant")
      .def("__eq__", &hasSameBits, nb::is_operator())
      .def("__hash__", [](const Tensor &self) {
        return static_cast<int64_t>(llvm::xxh3_64bits(self.getBytes()));
      });
  module.def("is_on_gpu", [](nb::handle object) {
    Array array;
    return array.inspect(object) && array.isOnGpu();
  });
  module.def(
      "describe",
      [](nb::handle object) -> nb::object {
        Array array;
        if (!array.read(object))
          return nb::none();
        return nb::make_tuple(
            getInfo(array.element).name.data(), toTuple(array.shape),
            toTuple(array.storedShape), toTuple(array.order),
            array.library ? array.library->description : nb::none());
      },
      nb::arg().none());
  module.def("snapshot", [](nb::handle object) {
    Array array;
    if (!array.inspect(object) || array.isOnGpu())
      throw nb::value_error("only an array on the CPU can be copied");
    return copyElements(array);
  });
  module.def("hash_elements", &hashElements);
  module.def("locate", &locate);
}
