//===- Profile.cpp - Where the time of a call goes ------------------------===//

#include "scull/Explain/Profile.h"

#include "Kernels.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Runtime/Marks.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <chrono>

using namespace mlir;
using namespace mlir::scull;
namespace json = llvm::json;

/// The mark that follows each kernel.
constexpr int64_t kNoKernel = -1;
/// Calls go on for this long, within these bounds on their number.
constexpr double kLeastSeconds = 0.3;
constexpr int64_t kFewestCalls = 5, kMostCalls = 1000;
/// A loop may run kernels more often than any viewer could show.
constexpr int64_t kMostSpans = 200'000;

LogicalResult KernelMarker::afterStage(StringRef stage, ModuleOp module) {
  if (stage != "plan")
    return success();
  module.getContext()->loadDialect<rt::RTDialect>();
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    for (auto [number, kernel] : llvm::enumerate(getKernels(function))) {
      ImplicitLocOpBuilder b(function.getLoc(), kernel);
      rt::MarkOp::create(b, number);
      b.setInsertionPointAfter(kernel);
      rt::MarkOp::create(b, b.getI64IntegerAttr(kNoKernel));
    }
  }
  return success();
}

llvm::Error Profile::checkTarget(const Target &target) {
  if (target.runtimeDevice == kDLCPU)
    return llvm::Error::success();
  return makeError("only code for the CPU can be profiled, and the target is "
                   "{0}",
                   target.getRunName());
}

Profile::Profile(const json::Value &plan) {
  for (const json::Value &each : *plan.getAsObject()->getArray("kernels")) {
    const json::Object &fields = *each.getAsObject();
    auto get = [&](StringRef key) { return fields.getNumber(key).value_or(0); };
    Kernel &kernel = kernels.emplace_back();
    // Its launches have no tasks in the calls that count.
    if (fields.getBoolean("once") == true)
      continue;
    for (const json::Value &source : *fields.getArray("sources"))
      kernel.sources.emplace_back(source.getAsString().value_or(""));
    kernel.flops = get("flops");
    kernel.bytes = get("bytes_read") + get("bytes_written");
    kernel.isTimed = true;
  }
}

/// What the marks of one call add up to.
struct Profile::Call {
  using Clock = std::chrono::steady_clock;

  explicit Call(ArrayRef<Kernel> kernels)
      : kernels(kernels), seconds(kernels.size()), runs(kernels.size()) {
    spans.reserve(kernels.size());
    start = Clock::now();
  }

  double getElapsed() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  void mark(int64_t next) {
    if (running >= 0 && running < std::ssize(kernels) &&
        kernels[running].isTimed) {
      double length = getElapsed() - since;
      seconds[running] += length;
      ++runs[running];
      if (std::ssize(spans) < kMostSpans)
        spans.push_back({running, since, length});
    }
    running = next;
    since = getElapsed();
  }

  ArrayRef<Kernel> kernels;
  std::vector<double> seconds;
  std::vector<int64_t> runs;
  std::vector<Span> spans;
  Clock::time_point start;
  int64_t running = kNoKernel;
  double since = 0;
};

static double findMedian(std::vector<double> &values) {
  auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

LogicalResult Profile::measure(function_ref<LogicalResult()> call) {
  if (failed(call()))
    return failure();
  std::vector<std::vector<double>> times(kernels.size());
  std::vector<double> totals;
  double spent = 0;
  for (calls = 0;
       calls < kFewestCalls || (calls < kMostCalls && spent < kLeastSeconds);
       ++calls) {
    Call marks(kernels);
    ScullMarkObserver outer =
        scullSetMarkObserver({[](void *self, int64_t next) {
                                static_cast<Call *>(self)->mark(next);
                              },
                              &marks});
    llvm::scope_exit restore([&] { scullSetMarkObserver(outer); });
    if (failed(call()))
      return failure();
    spent += totals.emplace_back(marks.getElapsed());
    for (auto [index, kernel] : llvm::enumerate(kernels)) {
      times[index].push_back(marks.seconds[index]);
      kernel.runs = marks.runs[index];
    }
    if (calls == 0 || totals.back() < tracedSeconds) {
      tracedSeconds = totals.back();
      trace = std::move(marks.spans);
    }
  }
  for (auto [kernel, own] : llvm::zip_equal(kernels, times))
    kernel.seconds = findMedian(own);
  callSeconds = findMedian(totals);
  scullGetNumThreads(&threads);
  return success();
}

std::string scull::formatSeconds(double seconds) {
  return seconds < 1e-3 ? llvm::formatv("{0:F1} us", seconds * 1e6)
                        : llvm::formatv("{0:F2} ms", seconds * 1e3);
}

static std::string formatRate(double amount, double seconds) {
  return amount > 0 && seconds > 0
             ? llvm::formatv("{0:F1}", amount / seconds / 1e9).str()
             : "-";
}

double Profile::getTotalSeconds() const {
  double total = 0;
  for (const Kernel &kernel : kernels)
    total += kernel.seconds;
  return total;
}

Profile::Table Profile::getTable() const {
  auto order =
      llvm::filter_to_vector(llvm::seq(kernels.size()), [&](size_t index) {
        return kernels[index].runs > 0;
      });
  llvm::stable_sort(order, [&](size_t a, size_t b) {
    return kernels[a].seconds > kernels[b].seconds;
  });
  double total = getTotalSeconds();
  Table table = {
      {"kernel", "time", "share", "GFLOP/s", "GB/s", "runs", "sources"}};
  for (size_t index : order) {
    const Kernel &kernel = kernels[index];
    auto runs = static_cast<double>(kernel.runs);
    table.push_back(
        {std::to_string(index), formatSeconds(kernel.seconds),
         llvm::formatv("{0:F1}%", total > 0 ? kernel.seconds / total * 100 : 0),
         formatRate(kernel.flops * runs, kernel.seconds),
         formatRate(kernel.bytes * runs, kernel.seconds),
         std::to_string(kernel.runs),
         llvm::join(llvm::map_to_vector(kernel.sources, toPrintable), ", ")});
  }
  return table;
}

void Profile::print(raw_ostream &out) const {
  Table table = getTable();
  for (const std::vector<std::string> &row : table)
    out << llvm::formatv("{0,6} {1,11} {2,7} {3,8} {4,7} {5,6}  {6}\n", row[0],
                         row[1], row[2], row[3], row[4], row[5], row[6]);
  out << llvm::formatv(
      "profile: {0} in {1}, of {2} for a call; medians of {3} on {4}\n",
      formatSeconds(getTotalSeconds()),
      countOf(std::ssize(table) - 1, "kernel"), formatSeconds(callSeconds),
      countOf(calls, "call"), countOf(threads, "thread"));
}

void Profile::printTrace(raw_ostream &out) const {
  json::OStream stream(out);
  auto addEvent = [&](StringRef name, StringRef category, double start,
                      double seconds, json::Object details) {
    // Whole nanoseconds, which is all that a viewer keeps.
    auto toMicroseconds = [](double time) {
      return std::round(time * 1e9) / 1e3;
    };
    stream.value(json::Object{{"name", name},
                              {"cat", category},
                              {"ph", "X"},
                              {"pid", 1},
                              {"tid", 1},
                              {"ts", toMicroseconds(start)},
                              {"dur", toMicroseconds(seconds)},
                              {"args", std::move(details)}});
  };
  auto addEvents = [&] {
    int64_t runs = 0;
    for (const Kernel &kernel : kernels)
      runs += kernel.runs;
    addEvent("call", "call", 0, tracedSeconds,
             json::Object{{"threads", threads}, {"runs_of_kernels", runs}});
    for (auto [index, start, seconds] : trace) {
      const Kernel &kernel = kernels[index];
      std::string name = "kernel " + std::to_string(index);
      if (!kernel.sources.empty())
        name += ": " + kernel.sources.front();
      addEvent(name, "kernel", start, seconds,
               json::Object{{"kernel", index},
                            {"sources", kernel.sources},
                            {"flops", kernel.flops},
                            {"bytes", kernel.bytes}});
    }
    if (runs > kMostSpans) {
      double end = trace.back().start + trace.back().seconds;
      addEvent(llvm::formatv("{0} more runs", runs - kMostSpans).str(), "rest",
               end, tracedSeconds - end, {});
    }
  };
  stream.object([&] {
    stream.attribute("displayTimeUnit", "ns");
    stream.attributeArray("traceEvents", addEvents);
  });
  out << '\n';
}
