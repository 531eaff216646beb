//===- Runner.cpp - What scull-run does with its options ------------------===//

#include "Runner.h"

#include "Bisect.h"
#include "InputFlags.h"
#include "Inputs.h"
#include "Reference.h"
#include "scull/Compiler/AOT/LoadedLibrary.h"
#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Compiler/Compile/ProgramSource.h"
#include "scull/Compiler/JIT.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Explain/Explain.h"
#include "scull/Explain/Flops.h"
#include "scull/Explain/Profile.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/TensorIO/Specs.h"
#include "llvm/ADT/StringSet.h"

#include <chrono>

using namespace mlir;
using namespace mlir::scull;
using Tensors = std::vector<Tensor>;

/// --bench runs for at least this long, and at least this often.
constexpr double kBenchSeconds = 0.3;
constexpr size_t kBenchRuns = 5;

template <typename... Args>
static LogicalResult fail(const char *format, Args &&...args) {
  return reportError(makeError(format, std::forward<Args>(args)...));
}

template <typename T>
static FailureOr<T> orReport(llvm::Expected<T> value) {
  if (!value)
    return reportError(value.takeError());
  return std::move(*value);
}

static double measureSeconds(function_ref<void()> work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

/// Shows how far `compile` has come, if it takes long. It must print nothing.
template <typename Compile>
static auto withProgress(const Program &program, Compile compile) {
  ProgressLine progress(program.getModule().getContext());
  return compile();
}

namespace {
class Runner {
public:
  explicit Runner(const RunOptions &options) : options(options) {}

  /// Each reads the inputs, and then does what the options ask.
  LogicalResult run(ProgramSource &source);
  LogicalResult run(const LoadedLibrary &opened);

private:
  Program getCompilable() const {
    return (generic ? generic : program)->clone();
  }
  LogicalResult run(const Inputs &given);
  Executor::Settings getSettings() const {
    return {options.randomSeed.value_or(0), options.failure};
  }
  LogicalResult prepareOutputs();
  LogicalResult print();
  LogicalResult compile();
  FailureOr<Tensors> execute();
  LogicalResult check(ArrayRef<Tensor> results, raw_ostream &out);
  /// With the reference of `source`.
  LogicalResult check(const Program &source, ArrayRef<Tensor> results,
                      raw_ostream &out);
  LogicalResult checkBounds(raw_ostream &out);
  LogicalResult bench(raw_ostream &out);
  LogicalResult prepareProfile();
  LogicalResult runProfile(raw_ostream &out);
  void printCounters(Executor::Counters counters, raw_ostream &out) const;
  int64_t getMinimumBytes() const;
  LogicalResult deliver(ArrayRef<Tensor> results, StringRef reports);

  const RunOptions &options;
  std::string name;
  SmallVector<TensorSpec> resultTypes;
  std::vector<std::string> resultNames;
  /// There is one of these two.
  std::optional<Program> program;
  std::optional<LoadedLibrary> library;
  /// What is compiled instead, with --size-generic.
  std::optional<Program> generic;
  Tensors inputs;
  /// For each result.
  std::vector<std::optional<TensorOutput>> outputs;
  std::unique_ptr<Executor> executor;
  double compileSeconds = 0;
  std::optional<Profile> profile;
  std::optional<OutputFile> traceFile;
};
} // namespace

LogicalResult Runner::prepareOutputs() {
  if (options.outputs.size() > resultTypes.size())
    return fail("{0} has {1}, but there are {2}", name,
                countOf(std::ssize(resultTypes), "result"),
                countOf(std::ssize(options.outputs), "output"));
  auto specs = orReport(assignValues("output", options.outputs, resultNames));
  if (failed(specs))
    return failure();
  llvm::StringSet<> targets;
  for (auto [spec, result] : llvm::zip_equal(*specs, resultTypes)) {
    outputs.emplace_back();
    if (!spec)
      continue;
    auto output = orReport(TensorOutput::create(*spec, result.element));
    if (failed(output))
      return failure();
    if (!targets.insert(output->file.getTarget()).second)
      return fail("two results would be written to '{0}'", *spec);
    outputs.back().emplace(std::move(*output));
  }
  return success();
}

LogicalResult Runner::print() {
  const Pipeline &pipeline = options.pipeline;
  if (options.printAssembly) {
    std::string text;
    llvm::raw_string_ostream out(text);
    LogicalResult result = withProgress(*program, [&] {
      const Emitter *emitter = pipeline.getTarget().findAssembly();
      return emitter ? compileToForm(getCompilable(), pipeline, *emitter, "-",
                                     program->getName())
                     : printHostAssembly(getCompilable(), pipeline, out);
    });
    llvm::outs() << text;
    return result;
  }
  if (options.compileTo) {
    Program lowered = getCompilable();
    if (failed(withProgress(lowered, [&] {
          return StageRunner(lowered.getModule(), pipeline)
              .runUpTo(*options.compileTo);
        })))
      return failure();
    lowered.getModule().print(llvm::outs());
    return success();
  }
  FailureOr<Explanation> explanation = withProgress(*program, [&] {
    return Explanation::create(std::move(*program), pipeline);
  });
  if (failed(explanation))
    return failure();
  if (options.explain == Report::JSON)
    llvm::outs() << llvm::formatv("{0:2}\n", explanation->toJSON());
  else if (options.explain == Report::Graph)
    explanation->printGraph(llvm::outs());
  else
    explanation->print(llvm::outs());
  return success();
}

LogicalResult Runner::compile() {
  if (!program || options.isReference)
    return success();
  ProgressLine progress(program->getModule().getContext());
  std::optional<KernelMarker> marker;
  if (options.profile) {
    if (failed(prepareProfile()))
      return failure();
    marker.emplace();
  }
  // A benchmark asks about the compile itself.
  bool usesCache = options.bench == Report::None && !marker;
  compileSeconds = measureSeconds([&] {
    auto compiled = compileToRun(getCompilable(), options.pipeline, usesCache);
    executor = succeeded(compiled) ? std::move(*compiled) : nullptr;
  });
  return success(executor != nullptr);
}

FailureOr<Tensors> Runner::execute() {
  if (library)
    return orReport((*library)(inputs));
  if (executor)
    return orReport(executor->run(inputs, getSettings()));
  auto reference = Reference::find(*program, options.pipeline, inputs);
  if (failed(reference))
    return failure();
  return orReport(reference->getResults());
}

LogicalResult Runner::checkBounds(raw_ostream &out) {
  FailureOr<StringRef> stage =
      sanitize(getCompilable(), options.pipeline, inputs);
  if (failed(stage))
    return failure();
  out << "sanitize: no access is out of bounds after the " << *stage
      << " stage";
  if (!options.pipeline.getTarget().simulator.empty())
    out << ", nor in the simulator";
  out << '\n';
  return success();
}

LogicalResult Runner::check(ArrayRef<Tensor> results, raw_ostream &out) {
  if (options.check->empty())
    return check(*program, results, out);
  return withSource(*options.check, options.entry, [&](ProgramSource &source) {
    if (source.getInputs().size() != inputs.size())
      return fail("'{0}' takes {1}, but {2} takes {3}", *options.check,
                  countOf(std::ssize(source.getInputs()), "argument"), name,
                  inputs.size());
    auto types = llvm::map_to_vector(inputs, [](const Tensor &input) {
      return std::optional(input.getSpec());
    });
    FailureOr<Program> other = source.specialize(
        types, llvm::to_vector_of<std::optional<Tensor>>(inputs));
    return failed(other) ? failure() : check(*other, results, out);
  });
}

LogicalResult Runner::check(const Program &source, ArrayRef<Tensor> results,
                            raw_ostream &out) {
  auto reference = Reference::find(source, options.pipeline, inputs);
  if (failed(reference))
    return failure();
  if (std::string wrong = reference->findWrong(results); !wrong.empty())
    return fail("check failed: {0}", wrong);
  int64_t total = 0, undecided = 0, unbounded = 0;
  double largestError = 0;
  for (auto [result, wanted] : llvm::zip_equal(results, reference->expected)) {
    reference::Comparison comparison = reference::compare(result, wanted);
    total += wanted.spec.getNumElements();
    undecided += comparison.undecided;
    if (std::optional<double> error = comparison.unboundedError) {
      ++unbounded;
      largestError = llvm::maximum(APFloat(largestError), APFloat(*error))
                         .convertToDouble();
    }
  }
  out << llvm::formatv("check: passed, {0} compared with {1}",
                       countOf(total - undecided, "element"), reference->name);
  if (undecided)
    out << " and " << undecided << " undecided";
  out << '\n';
  if (unbounded)
    out << llvm::formatv("check: the bounds say little of {0}, whose relative "
                         "RMS error is at most {1:e1}\n",
                         countOf(unbounded, "result"), largestError);
  return success();
}

int64_t Runner::getMinimumBytes() const {
  if (program) {
    ScopedDiagnosticHandler silence(program->getModule().getContext(),
                                    [](Diagnostic &) {});
    if (auto plan = Explanation::create(program->clone(), Pipeline());
        succeeded(plan))
      return plan->bytesMinimum;
  }
  // Where the plan is gone, every argument counts as read.
  int64_t bytes = 0;
  for (const Tensor &input : inputs)
    bytes += input.getSpec().getBytes();
  for (const TensorSpec &spec : resultTypes)
    bytes += spec.getBytes();
  return bytes;
}

void Runner::printCounters(Executor::Counters counters,
                           raw_ostream &out) const {
  int64_t least = getMinimumBytes();
  if (options.bench == Report::JSON) {
    counters.fields["bytes_minimum"] = least;
    out << std::move(counters.fields) << '\n';
    return;
  }
  out << counters.text;
  if (least > 0)
    out << llvm::formatv("traffic: {0:F3}x the least possible, which is {1}\n",
                         static_cast<double>(counters.bytesMoved) /
                             static_cast<double>(least),
                         formatBytes(least));
}

LogicalResult Runner::bench(raw_ostream &out) {
  if (auto counters = executor ? executor->getCounters() : std::nullopt) {
    printCounters(std::move(*counters), out);
    return success();
  }
  std::vector<double> times;
  bool ran = true;
  double total = 0;
  while (ran && (total < kBenchSeconds || times.size() < kBenchRuns))
    total +=
        times.emplace_back(measureSeconds([&] { ran = succeeded(execute()); }));
  int32_t threads = 1;
  if (!ran ||
      (!options.isReference && options.pipeline.getTarget().runtimeDevice &&
       failed(reportError(toError(scullGetNumThreads(&threads))))))
    return failure();
  llvm::sort(times);
  double median = times[times.size() / 2];

  double rate = static_cast<double>(getMinimumBytes()) / median / 1e9;
  double gigaflops = program ? countFlops(*program) / median / 1e9 : 0;
  if (options.bench == Report::JSON) {
    llvm::json::Object report{{"compile_seconds", compileSeconds},
                              {"median_seconds", median},
                              {"runs", times.size()},
                              {"threads", threads},
                              {"gigabytes_per_second", rate}};
    if (gigaflops > 0)
      report["gigaflops_per_second"] = gigaflops;
    out << std::move(report) << '\n';
    return success();
  }
  out << llvm::formatv("compile: {0}\nrun: {1}, the median of {2} on {3}; "
                       "{4:F1} GB/s",
                       formatSeconds(compileSeconds), formatSeconds(median),
                       times.size(), countOf(threads, "thread"), rate);
  if (gigaflops > 0)
    out << llvm::formatv(", {0:F1} GFLOP/s", gigaflops);
  out << '\n';
  return success();
}

LogicalResult Runner::prepareProfile() {
  if (!program->getTensorFunction())
    return fail("only IR up to the plan stage can be profiled");
  if (!options.profile->empty()) {
    auto file = orReport(OutputFile::create(*options.profile));
    if (failed(file))
      return failure();
    traceFile.emplace(std::move(*file));
  }
  auto plan = Explanation::create(program->clone(), options.pipeline);
  if (succeeded(plan))
    profile.emplace(plan->toJSON());
  return plan;
}

LogicalResult Runner::runProfile(raw_ostream &out) {
  if (failed(profile->measure([&] { return LogicalResult(execute()); })))
    return failure();
  if (options.bench != Report::JSON)
    profile->print(out);
  if (!traceFile)
    return success();
  std::string text;
  llvm::raw_string_ostream trace(text);
  profile->printTrace(trace);
  return reportError(traceFile->write({text}));
}

/// No file is replaced until all are written, and all text is printed.
LogicalResult Runner::deliver(ArrayRef<Tensor> results, StringRef reports) {
  for (auto [output, result] : llvm::zip(outputs, results))
    if (output && failed(reportError(output->write(result))))
      return failure();
  for (auto [index, result] : llvm::enumerate(results)) {
    if (outputs[index] || options.bench == Report::JSON)
      continue;
    llvm::outs() << "result " << index;
    if (!resultNames[index].empty())
      llvm::outs() << " (" << toPrintable(resultNames[index]) << ')';
    llvm::outs() << ": " << result.getSpec().str() << '\n';
    printTensor(llvm::outs(), result);
    llvm::outs() << '\n';
  }
  llvm::outs() << reports;
  llvm::outs().flush();
  if (llvm::outs().has_error())
    return failure();
  for (std::optional<TensorOutput> &output : outputs)
    if (output && failed(reportError(output->file.commit())))
      return failure();
  return traceFile ? reportError(traceFile->commit()) : success();
}

LogicalResult Runner::run(const Inputs &given) {
  if (options.onlyPrints())
    return print();
  for (const std::optional<Tensor> &input : given.tensors)
    inputs.push_back(*input);
  if (options.bisect)
    return bisectPasses(*program, getCompilable(), options.pipeline, inputs,
                        getSettings());
  std::string reports;
  llvm::raw_string_ostream out(reports);
  raw_ostream &findings = options.bench == Report::JSON ? llvm::nulls() : out;
  if (failed(prepareOutputs()) ||
      (options.sanitize && failed(checkBounds(findings))) || failed(compile()))
    return failure();
  FailureOr<Tensors> results = execute();
  if (failed(results))
    return failure();
  resultTypes = llvm::map_to_vector(*results, std::mem_fn(&Tensor::getSpec));
  if ((options.check && failed(check(*results, findings))) ||
      (options.bench != Report::None && failed(bench(out))) ||
      (profile && failed(runProfile(out))))
    return failure();
  return deliver(*results, reports);
}

LogicalResult Runner::run(ProgramSource &source) {
  name = source.getName();
  int64_t indexLimit = source.getIndexLimit();
  // A wrong program must not choose the inputs that it is checked on.
  if (options.check && !options.check->empty() &&
      failed(withSource(*options.check, options.entry,
                        [&](ProgramSource &original) {
                          indexLimit = original.getIndexLimit();
                          return success();
                        })))
    return failure();
  auto given =
      orReport(Inputs::read(options, source.getInputs(), name, indexLimit));
  if (failed(given))
    return failure();
  program = source.specialize(given->types, given->tensors);
  if (program && options.sizeGeneric)
    generic = source.specializeOnOnes(given->types, given->tensors);
  if (!program || (options.sizeGeneric && !generic))
    return failure();
  const Target &target = options.pipeline.getTarget();
  std::optional<StringRef> lastStage;
  if (options.explain != Report::None)
    lastStage = Explanation::getLastStage(target);
  else if (options.printAssembly && target.findAssembly())
    lastStage = target.findAssembly()->stage;
  if (failed(options.checkStages(*program, options.pipeline, lastStage)))
    return failure();
  resultTypes = program->getResults();
  resultNames = program->getResultNames();
  return run(*given);
}

LogicalResult Runner::run(const LoadedLibrary &opened) {
  library = opened;
  name = ("@" + opened.getName()).str();
  resultTypes = llvm::to_vector(opened.getResults());
  resultNames = opened.getResultNames();
  std::vector<importer::Port> ports;
  for (auto [spec, own] :
       llvm::zip_equal(opened.getArguments(), opened.getArgumentNames()))
    ports.push_back({own, spec.element, spec.shape});
  bool isModel = !ports.empty() && !ports.front().name.empty();
  auto given = orReport(Inputs::read(
      options, ports, name, isModel ? ProgramSource::kSafeIndexLimit : 0));
  return failed(given) ? failure() : run(*given);
}

static LogicalResult runLibrary(const RunOptions &options) {
  auto device = options.pipeline.getTarget().runtimeDevice;
  if (options.onlyPrints() || options.check == "" || options.bisect ||
      options.sanitize || !options.entry.gradients.empty() ||
      options.isReference || !device)
    return fail(
        "'{0}' is already compiled, so it can only be run and timed: give "
        "the program instead",
        options.file);
  FailureOr<LoadedLibrary> library =
      orReport(LoadedLibrary::open(options.file));
  if (failed(library))
    return failure();
  if (options.entry.name && *options.entry.name != library->getName())
    return fail("'{0}' holds only @{1}", options.file, library->getName());
  if (options.isTargetGiven && device != library->getDevice())
    return fail("'{0}' is compiled for another target", options.file);
  return Runner(options).run(*library);
}

LogicalResult scull::runProgram(const RunOptions &options) {
  if (LoadedLibrary::isMachineCode(options.file))
    return runLibrary(options);
  return withSource(options.file, options.entry, [&](ProgramSource &source) {
    return Runner(options).run(source);
  });
}
