//===- Module.cpp - The compiler, as scull._native ------------------------===//

#include "Bodies.h"
#include "CompiledLibrary.h"
#include "Compiling.h"
#include "Dispatcher.h"
#include "Export.h"
#include "Gil.h"
#include "Host.h"
#include "Model.h"
#include "Paddle.h"
#include "Plugins.h"
#include "Tracer.h"
#include "scull/Compiler/Cache.h"
#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Explain/Profile.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Types.h"
#include "scull/Tracing/SizeHistory.h"
#include "scull/Version.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::python;

/// For a new context.
static void requireHeadroom() {
  constexpr int64_t kBytes = 2 << 20;
  if (llvm::Error error = checkHeadroom(kBytes))
    raise("OutOfMemoryError", std::move(error));
}

static std::vector<ElementType> getResultTypes(const Program &program) {
  std::vector<ElementType> types;
  for (const TensorSpec &result : program.getResults())
    types.push_back(result.element);
  return types;
}

static Executable makeExecutable(const CompiledFunction &function) {
  Executable executable;
  executable.donations = function.getDonations();
  executable.call = [function](ArrayRef<DLTensor> arguments,
                               const DLTensor *const *destinations,
                               DLManagedTensor **results) -> llvm::Error {
    const ScullFunction &code = function.getRuntimeFunction();
    return toError(scullCallInto(&code, arguments.data(), std::ssize(arguments),
                                 destinations, results, code.numResults));
  };
  executable.describe = [function](ArrayRef<DLTensor> arguments,
                                   DLTensor *results) -> llvm::Error {
    const ScullFunction &code = function.getRuntimeFunction();
    return toError(scullGetResultShapes(&code, arguments.data(),
                                        std::ssize(arguments), results,
                                        code.numResults));
  };
  executable.renew = [function] { return makeExecutable(function.renew()); };
  return executable;
}

static Executable makeExecutable(std::shared_ptr<Executor> executor,
                                 const SmallVector<TensorSpec> &specs) {
  Executable executable;
  executable.call = [executor = std::move(executor), specs,
                     mutex = std::make_shared<std::mutex>()](
                        ArrayRef<DLTensor> arguments, const DLTensor *const *,
                        DLManagedTensor **results) -> llvm::Error {
    std::vector<Tensor> inputs;
    for (auto [argument, spec] : llvm::zip_equal(arguments, specs)) {
      DLManagedTensor *dense = nullptr;
      if (llvm::Error error = toError(scullCopy(&argument, &dense)))
        return error;
      inputs.emplace_back(spec.element, dense);
    }
    std::lock_guard lock(*mutex);
    auto outcome = executor->run(inputs, {});
    if (!outcome)
      return outcome.takeError();
    for (const Tensor &result : *outcome) {
      DLTensor source = result.getDLTensor();
      if (llvm::Error error = toError(scullCopy(&source, results++)))
        return error;
    }
    return llvm::Error::success();
  };
  return executable;
}

static const Target &getTarget(const std::string &name) {
  return orRaise(Pipeline::get(name), "ScullError").getTarget();
}

static Executable load(Trace &trace, StringRef code) {
  // The linker's graph of the object, and its copies.
  constexpr int64_t kBytesPerByte = 16;
  Executable executable;
  useProgram(trace, std::ssize(code) * kBytesPerByte,
             [&](const Program &program) {
               auto function = CompiledFunction::load(program, code);
               if (failed(function))
                 return failure();
               executable = makeExecutable(*function);
               executable.results = getResultTypes(program);
               return success();
             });
  return executable;
}

static Executable simulate(Trace &trace, const Target &target) {
  Executable executable;
  compileProgramHere(trace, [&](Program program) {
    SmallVector<TensorSpec> arguments = program.getArguments();
    std::vector<ElementType> results = getResultTypes(program);
    auto executor = compileToRun(std::move(program), Pipeline(target));
    if (failed(executor))
      return failure();
    executable = makeExecutable(std::move(*executor), arguments);
    executable.results = results;
    return success();
  });
  return executable;
}

/// With a `key`, through the cache on disk.
static Executable compile(Tracer &self, const std::string &name,
                          const std::optional<std::string> &key) {
  const Target &target = getTarget(name);
  if (!target.runtimeDevice)
    return simulate(self.trace, target);
  std::unique_ptr<llvm::MemoryBuffer> found;
  if (key) {
    ReleasedGil released;
    found = cache::find(*key);
  }
  if (found)
    return load(self.trace, found->getBuffer());
  std::string code = compileProgram(self.trace, Product::Code, target);
  if (key) {
    ReleasedGil released;
    cache::store(*key, code);
  }
  return load(self.trace, code);
}

/// Calls `run`, which runs code from `compile_marked`. Gives the text, the
/// table and the trace.
static std::tuple<std::string, Profile::Table, std::string>
measure(const std::string &plan, const nb::callable &run) {
  Profile profile(orRaise(llvm::json::parse(plan), "ScullError"));
  std::ignore = profile.measure([&] {
    callPython(run);
    return success();
  });
  std::string text, trace;
  llvm::raw_string_ostream textOut(text), traceOut(trace);
  profile.print(textOut);
  profile.printTrace(traceOut);
  return {text, profile.getTable(), trace};
}

/// Gives the code, and the plan that `measure` takes.
static std::pair<Executable, std::string>
compileMarked(Tracer &self, const std::string &name) {
  const Target &target = getTarget(name);
  if (llvm::Error error = Profile::checkTarget(target))
    raise("ScullError", std::move(error));
  std::string plan = compileProgram(self.trace, Product::Explanation, target);
  plan.resize(plan.find('\n'));
  return {
      load(self.trace, compileProgram(self.trace, Product::MarkedCode, target)),
      plan};
}

static void bindBuilding(nb::class_<Tracer> &tracer) {
  tracer
      .def("__init__",
           [](Tracer *self) {
             requireHeadroom();
             new (self) Tracer;
           })
      .def("set_location",
           [](Tracer &self, const nb::bytes &file, unsigned line) {
             self.trace.setLocation(toRef(file), line);
           })
      .def("get_type",
           [](Tracer &self, size_t number) -> Spec {
             TensorSpec spec = toSpec(self.get({number}).front().getType());
             return {getInfo(spec.element).name.str(),
                     {spec.shape.begin(), spec.shape.end()}};
           })
      .def("add_argument",
           [](Tracer &self, const Spec &spec) {
             return self.put(
                 orRaise(self.trace.addArgument(toTensorSpec(spec))));
           })
      .def("add_constant",
           [](Tracer &self, const Tensor &tensor) {
             return self.put(self.trace.addConstant(tensor));
           })
      .def("add_index",
           [](Tracer &self, int64_t value) {
             return self.put(self.trace.addIndex(value));
           })
      .def(
          "add_op",
          [](Tracer &self, const std::string &name,
             const std::vector<std::optional<size_t>> &numbers,
             const std::string &attributes, const std::optional<Spec> &result) {
            return self.put(orRaise(self.trace.addOp(
                name, self.getOperands(numbers), attributes,
                result ? std::optional(toTensorSpec(*result)) : std::nullopt)));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "add_program",
          [](Tracer &self, const nb::bytes &text, const nb::bytes &path,
             const std::optional<std::string> &entry,
             const Numbers &arguments) {
            Program program = orRaise(
                self.trace.parseProgram({toRef(text), toRef(path)}, entry));
            return self.put(orRaise(self.trace.addProgram(
                std::move(program), self.get(arguments))));
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("begin_tape",
           [](Tracer &self, const Numbers &values) {
             auto [tape, inputs] = self.trace.beginTape(self.get(values));
             return std::pair(tape, self.put(inputs));
           })
      .def("pull_back",
           [](Tracer &self, size_t tape, const Numbers &outputs,
              const Numbers &seeds) {
             return self.put(orRaise(
                 self.trace.pullBack(tape, self.get(outputs), self.get(seeds)),
                 "TraceError"));
           })
      .def("check_linear",
           [](Tracer &self, size_t tape, const Numbers &outputs) {
             if (llvm::Error error =
                     self.trace.checkLinear(tape, self.get(outputs)))
               raise("TraceError", std::move(error));
           })
      .def("finish",
           [](Tracer &self, const Numbers &results) {
             llvm::Error error = self.trace.finish(self.get(results));
             self.isFinished = true;
             if (error)
               raise("TraceError", std::move(error));
           })
      .def("drop_unused_arguments",
           [](Tracer &self) {
             SmallVector<size_t> kept = self.trace.dropUnusedArguments();
             return Numbers(kept.begin(), kept.end());
           })
      .def("fix_arguments",
           [](Tracer &self, const Numbers &positions) {
             self.trace.fixArguments(positions);
           })
      .def("narrow_arguments", [](Tracer &self, const Numbers &positions) {
        self.trace.narrowArguments(positions);
      });
}

static void bindCompiling(nb::class_<Tracer> &tracer) {
  tracer
      .def("generalize",
           [](Tracer &self, SizeHistory &history) {
             return orRaise(history.generalize(self.trace.getFunction()));
           })
      .def("add_device_marker",
           [](Tracer &self) {
             func::FuncOp function = self.trace.getFunction();
             Type type =
                 RankedTensorType::get({0}, Builder(function).getI1Type());
             (void)function.insertArgument(function.getNumArguments(), type, {},
                                           function.getLoc());
           })
      .def("get_text",
           [](Tracer &self) {
             std::string text;
             llvm::raw_string_ostream out(text);
             self.trace.getFunction().print(
                 out, OpPrintingFlags().assumeVerified().useLocalScope());
             return text + "\n";
           })
      .def("explain",
           [](Tracer &self, const std::string &target) {
             std::string both = compileProgram(self.trace, Product::Explanation,
                                               getTarget(target));
             auto [plan, text] = StringRef(both).split('\n');
             return std::pair(text.str(), plan.str());
           })
      .def("get_key",
           [](Tracer &self, const std::string &target) {
             return cache::getKey(
                 self.trace.getFunction()->getParentOfType<ModuleOp>(), target,
                 cache::Locations::Hidden);
           })
      .def("compile_marked", compileMarked)
      .def("compile", compile, nb::arg(), nb::arg().none());
}

NB_MODULE(_native, module) {
  // Functions that are still alive when Python ends are no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = SCULL_VERSION;
  prepareForExit();
  watchSignals();
  bindArrays(module);
  bindCompiledLibrary(module);
  bindDispatcher(module);
  bindHost(module);
  bindModel(module);
  bindPaddle(module);
  bindPlugins(module);
  nb::class_<SizeHistory>(module, "SizeHistory").def(nb::init<>());
  nb::class_<Tracer> tracer(module, "Tracer");
  bindBuilding(tracer);
  bindBodies(tracer);
  bindExport(tracer);
  bindCompiling(tracer);
  module.def(
      "check_program",
      [](const nb::bytes &text, const nb::bytes &path,
         const std::optional<std::string> &entry) {
        requireHeadroom();
        Trace trace;
        Program program =
            orRaise(trace.parseProgram({toRef(text), toRef(path)}, entry),
                    "ScullError");
        std::vector<std::string> types;
        for (const TensorSpec &argument : program.getArguments())
          types.push_back(getInfo(argument.element).name.str());
        return types;
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("measure", measure);
  module.def("write_file", [](const nb::bytes &path, const nb::bytes &bytes) {
    OutputFile file = orRaise(OutputFile::create(toRef(path)), "ScullError");
    llvm::Error error = file.write(toRef(bytes));
    if (!error)
      error = file.commit();
    if (error)
      raise("ScullError", std::move(error));
  });
  module.def("read_source", [](const nb::bytes &path) {
    auto source = orRaise(readSource(toRef(path)), "ScullError");
    return nb::bytes(source->getBufferStart(), source->getBufferSize());
  });
}
