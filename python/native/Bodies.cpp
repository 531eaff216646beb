//===- Bodies.cpp - Loops, branches and batches of a trace ----------------===//

#include "Bodies.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;

/// Its number and its outputs.
using PyBody = std::pair<size_t, Numbers>;

static Trace::Body toBody(const Tracer &self, const PyBody &body) {
  return {body.first, self.get(body.second)};
}

static Numbers put(Tracer &self, llvm::Expected<Trace::Values> results) {
  return self.put(orRaise(std::move(results), "TraceError"));
}

void python::bindBodies(nb::class_<Tracer> &tracer) {
  tracer
      .def("begin_body",
           [](Tracer &self, const std::vector<Spec> &specs) {
             auto [start, arguments] = orRaise(self.trace.beginBody(
                 llvm::map_to_vector(specs, toTensorSpec)));
             return std::pair(start, self.put(arguments));
           })
      .def("add_loop",
           [](Tracer &self, const PyBody &step, int64_t steps,
              const Numbers &inits, const Numbers &inputs, bool reverse) {
             return put(self, self.trace.addLoop(toBody(self, step), steps,
                                                 self.get(inits),
                                                 self.get(inputs), reverse));
           })
      .def("add_while",
           [](Tracer &self, const PyBody &step, const Numbers &inits) {
             return put(self, self.trace.addWhile(toBody(self, step),
                                                  self.get(inits)));
           })
      .def("add_if",
           [](Tracer &self, size_t mask, const PyBody &taken,
              const PyBody &other) {
             return put(self, self.trace.addIf(self.get({mask}).front(),
                                               toBody(self, taken),
                                               toBody(self, other)));
           })
      .def("add_custom_gradient",
           [](Tracer &self, const PyBody &rule, const Numbers &outputs,
              const Numbers &inputs) {
             return put(self, self.trace.addCustomGradient(toBody(self, rule),
                                                           self.get(outputs),
                                                           self.get(inputs)));
           })
      .def("add_batched", [](Tracer &self, const PyBody &example, int64_t size,
                             const Numbers &batches) {
        return put(self, self.trace.addBatched(toBody(self, example), size,
                                               self.get(batches)));
      });
}
