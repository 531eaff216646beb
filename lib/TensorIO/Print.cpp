//===- Print.cpp - Tensors as text ----------------------------------------===//

#include "scull/TensorIO/Specs.h"

#include "scull/Support/Text.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using namespace mlir;
using namespace mlir::scull;

// NumPy's thresholds.
constexpr int64_t kMaxFullElements = 1000;
constexpr int64_t kEdgeItems = 3;

std::string scull::formatElement(const Tensor &tensor, int64_t index) {
  ElementType type = tensor.getElementType();
  if (type == ElementType::I1)
    return tensor.getInteger(index) ? "true" : "false";
  if (!isFloat(type))
    return formatInteger(tensor.getInteger(index), type);
  double value = tensor.getReal(index);
  if (type == ElementType::F64)
    return formatNumber(value);
  // The fewest digits that tell a 16-bit value from its neighbours.
  for (int digits = 1; type != ElementType::F32 && digits <= 5; ++digits) {
    std::string text;
    raw_string_ostream(text) << format("%.*g", digits, value);
    if (double shorter = std::stod(text); roundTo(type, shorter) == value)
      return formatNumber(value == std::floor(value) && std::abs(value) < 1e5
                              ? value
                              : shorter);
  }
  return formatNumber(static_cast<float>(value));
}

static void printPart(raw_ostream &out, const Tensor &tensor, size_t dim,
                      int64_t position) {
  ArrayRef<int64_t> shape = tensor.getSpec().shape;
  if (dim == shape.size()) {
    out << formatElement(tensor, position);
    return;
  }
  std::string separator = ", ";
  if (size_t inner = shape.size() - dim - 1)
    separator = "," + std::string(inner, '\n') + std::string(dim + 1, ' ');
  bool shorten = tensor.getSpec().getNumElements() > kMaxFullElements &&
                 shape[dim] > 2 * kEdgeItems;
  out << '[';
  for (int64_t index = 0; index < shape[dim]; ++index) {
    if (index > 0)
      out << separator;
    if (shorten && index == kEdgeItems) {
      out << "..." << separator;
      index = shape[dim] - kEdgeItems;
    }
    printPart(out, tensor, dim + 1, position * shape[dim] + index);
  }
  out << ']';
}

void scull::printTensor(raw_ostream &out, const Tensor &tensor) {
  if (tensor.getSpec().getNumElements() == 0)
    out << "[]";
  else
    printPart(out, tensor, 0, 0);
}
