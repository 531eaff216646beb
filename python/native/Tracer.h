//===- Tracer.h - A trace, as Python refers to it ---------------*- C++ -*-===//

#ifndef SCULL_PYTHON_NATIVE_TRACER_H
#define SCULL_PYTHON_NATIVE_TRACER_H

#include "Dispatcher.h"
#include "scull/Support/Text.h"
#include "scull/Tracing/Trace.h"

namespace mlir::scull::python {

/// An element type's name, and a shape.
using Spec = std::pair<std::string, std::vector<int64_t>>;
/// Python knows a value by its number.
using Numbers = std::vector<size_t>;

/// The integers, the reals and the texts of each attribute.
using PySettings =
    std::map<std::string, std::tuple<std::vector<int64_t>, std::vector<double>,
                                     std::vector<std::string>>>;

inline importer::Settings toSettings(const PySettings &given) {
  importer::Settings settings;
  for (const auto &[name, lists] : given)
    settings[name] = std::make_from_tuple<importer::Setting>(lists);
  return settings;
}

class Tracer {
public:
  Trace::Values get(const Numbers &numbers) const {
    if (isFinished)
      throw nb::value_error("the trace has ended");
    return llvm::map_to_vector(
        numbers, [&](size_t number) { return values.at(number); });
  }
  /// With a null value for each operand that is left out.
  Trace::Values
  getOperands(const std::vector<std::optional<size_t>> &numbers) const {
    return llvm::map_to_vector(numbers, [&](std::optional<size_t> number) {
      return number ? get({*number}).front() : Value();
    });
  }
  size_t put(Value value) {
    values.push_back(value);
    return values.size() - 1;
  }
  Numbers put(ValueRange range) {
    Numbers numbers;
    for (Value value : range)
      numbers.push_back(put(value));
    return numbers;
  }

  Trace trace;
  bool isFinished = false;

private:
  std::vector<Value> values;
};

template <typename T>
T orRaise(llvm::Expected<T> value, const char *kind = "ShapeError") {
  if (!value)
    raise(kind, value.takeError());
  return std::move(*value);
}

inline TensorSpec toTensorSpec(const Spec &spec) {
  if (llvm::any_of(spec.second, [](int64_t size) { return size < 0; }))
    raise("ShapeError", makeError("a size must not be negative"));
  return {parseElementType(spec.first), llvm::to_vector(spec.second)};
}

inline StringRef toRef(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

} // namespace mlir::scull::python

#endif // SCULL_PYTHON_NATIVE_TRACER_H
