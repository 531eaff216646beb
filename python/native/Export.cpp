//===- Export.cpp - A trace as the source of a library --------------------===//

#include "Export.h"

#include "scull/Support/Location.h"
#include "scull/Tracing/Export.h"
#include "scull/Tracing/Outline.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;

/// The hash, and for each slot its number and its place.
static nb::tuple getOutline(Tracer &self) {
  Outline outline(self.trace.getFunction().front(), /*isOfModel=*/true);
  nb::list values, places;
  for (auto [value, isReal, place] :
       llvm::zip_equal(outline.values, outline.reals, outline.places)) {
    values.append(isReal ? nb::cast(llvm::bit_cast<double>(value))
                         : nb::cast(value));
    std::string text = describePlace(place);
    places.append(nb::bytes(text.data(), text.size()));
  }
  return nb::make_tuple(static_cast<size_t>(outline.hash), values, places);
}

static void writeProgram(Tracer &self, const nb::bytes &path, bool hasWeights) {
  func::FuncOp function = self.trace.getFunction();
  if (hasWeights)
    moveToResources(function);
  std::error_code problem;
  llvm::raw_fd_ostream out(toRef(path), problem);
  if (!problem) {
    function->getParentOp()->print(
        out, OpPrintingFlags().assumeVerified().enableDebugInfo());
    out.close();
    problem = out.error();
    out.clear_error();
  }
  if (problem)
    raise("ScullError",
          makeError("cannot write '{0}': {1}", toRef(path), problem.message()));
}

void python::bindExport(nb::class_<Tracer> &tracer) {
  tracer.def("get_outline", getOutline)
      .def("open_sizes",
           [](Tracer &self, const std::vector<SizeFormula> &formulas) {
             openSizes(self.trace.getFunction(), formulas);
           })
      .def("name_values",
           [](Tracer &self, const std::vector<std::string> &arguments,
              const std::vector<std::string> &results) {
             nameValues(self.trace.getFunction(), arguments, results);
           })
      .def("write_program", writeProgram);
}
