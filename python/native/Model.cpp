//===- Model.cpp - Models that a framework has saved ----------------------===//

#include "Model.h"

#include "CompiledLibrary.h"
#include "Gil.h"
#include "Tracer.h"
#include "scull/Import/Model.h"
#include "scull/Support/Text.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;

using Elements = std::vector<std::optional<Tensor>>;

/// Where the elements of an input would let the import go on, the exception
/// has its position.
template <typename T>
static T orRaiseImport(llvm::Expected<T> value, const char *kind) {
  if (value)
    return std::move(*value);
  if (!value.template errorIsA<Unsupported>())
    raise(kind, value.takeError());
  nb::object error;
  llvm::handleAllErrors(value.takeError(), [&](const Unsupported &lack) {
    error = nb::module_::import_("scull._errors")
                .attr("UnsupportedError")(toText(lack.getMessage()));
    error.attr("_wanted_input") = lack.wantedInput;
  });
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

static Model openWithoutGil(function_ref<llvm::Expected<Model>()> open) {
  llvm::Expected<Model> model = [&] {
    ReleasedGil released;
    return open();
  }();
  return orRaiseImport(std::move(model), "ScullError");
}

static nb::list describeInputs(const Model &model) {
  nb::list inputs;
  for (const importer::Port &port : model.getInputs())
    inputs.append(nb::make_tuple(toText(port.name),
                                 getInfo(*port.element).name.data(),
                                 describeType(port)));
  return inputs;
}

static nb::list describeWeights(const Model &model) {
  nb::list weights;
  for (const importer::Stored *weight : model.getWeights()) {
    const TensorSpec &spec = weight->tensor.getSpec();
    weights.append(nb::make_tuple(
        weight->name, getInfo(spec.element).name.data(),
        weight->role == importer::Stored::Role::Parameter, spec.getBytes()));
  }
  return weights;
}

static void checkFiles(const Model &model) {
  if (llvm::Error error = model.checkFiles())
    raise("ScullError", std::move(error));
}

/// NumPy has no bfloat16, so those come as their bits.
static nb::object copyWeight(const Model &model, size_t index) {
  if (index >= model.getWeights().size())
    throw nb::index_error();
  const Tensor &weight = model.getWeights()[index]->tensor;
  DLTensor source = weight.getDLTensor();
  DLManagedTensor *copy = nullptr;
  check(scullCopy(&source, &copy));
  ElementType element = weight.getElementType();
  return makeArray(nullptr, copy,
                   element == ElementType::BF16 ? ElementType::UI16 : element,
                   {});
}

static Numbers addTo(const Model &model, Tracer &tracer, const Numbers &inputs,
                     const Numbers &weights, const Elements &elements) {
  if (weights.size() != model.getWeights().size())
    throw nb::value_error("each weight needs a value");
  return tracer.put(
      orRaiseImport(tracer.trace.addModel(model, tracer.get(inputs),
                                          tracer.get(weights), elements),
                    "ShapeError"));
}

/// A size of `specs` may be -1.
static void fill(const Model &model, Tracer &tracer,
                 const std::vector<Spec> &specs, const Elements &elements) {
  std::vector<std::optional<TensorSpec>> types;
  types.reserve(specs.size());
  for (const auto &[element, shape] : specs)
    types.emplace_back(
        TensorSpec{parseElementType(element), llvm::to_vector(shape)});
  tracer.isFinished = true;
  llvm::Expected<func::FuncOp> function = [&] {
    ReleasedGil released;
    return tracer.trace.become(model, types, elements);
  }();
  orRaiseImport(std::move(function), "ShapeError");
}

void python::bindModel(nb::module_ &module) {
  module.def("is_model",
             [](const nb::bytes &path) { return Model::isModel(toRef(path)); });
  module.def("open_model", [](const nb::bytes &path) {
    StringRef name = toRef(path);
    return openWithoutGil([&] { return Model::open(name); });
  });
  module.def("read_onnx", [](const nb::bytes &bytes) {
    StringRef contents = toRef(bytes);
    return openWithoutGil([&] { return Model::readONNX(contents); });
  });
  nb::class_<Model>(module, "Model")
      .def_prop_ro("inputs", describeInputs)
      .def_prop_ro("weights", describeWeights)
      .def_prop_ro(
          "output_names",
          [](const Model &self) { return toTexts(self.getOutputNames()); })
      .def("check_files", checkFiles)
      .def("copy_weight", copyWeight)
      .def("add_to", addTo)
      .def("fill", fill);
}
