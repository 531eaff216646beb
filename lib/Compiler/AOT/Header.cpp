//===- Header.cpp - An artifact's C header --------------------------------===//

#include "Parts.h"

#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Runtime/Standalone.h"
#include "scull/Support/SourceFile.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::scull;

/// {0} is the prefix.
constexpr const char *kFunctions = R"(
#ifdef __cplusplus
extern "C" {{
#endif

/* Any thread may call these at any time. An f16 or a bf16 is its 16 bits, and
   an i1 is a byte that is 0 or 1. A tensor is on the CPU, or for CUDA may be
   on the GPU, and the call then returns as soon as it has checked any labels
   and queued its work. */

/* Describes each result and leaves its `data` alone. Before the call, point its
   `shape` at room for its sizes, and set `ndim` to how many fit. Its `strides`
   will point to constants of the library's. The arguments need no data. */
ScullStatus {0}_shapes(const DLTensor *arguments, int32_t num_arguments,
    DLTensor *results, int32_t num_results);

/* Writes into the caller's results, which are dense and aligned to their
   elements, and are fastest if aligned to 64 bytes. An argument on the CPU that
   is not dense is copied first. An invalid call writes nothing. */
ScullStatus {0}_run(const DLTensor *arguments, int32_t num_arguments,
    const DLTensor *results, int32_t num_results);

/* Allocates the results. Free each with its deleter. */
ScullStatus {0}_call(const DLTensor *arguments, int32_t num_arguments,
    DLManagedTensor **results, int32_t num_results);

/* A model's first call maps the file of its weights from the folder of this
   library, or of the program that holds it. This maps them now, from `path` or,
   if that is null, from there. */
ScullStatus {0}_open_weights(const char *path);

/* The cause of this thread's last failure. */
const char *{0}_error(void);

/* 0 restores the default: SCULL_NUM_THREADS, or the CPUs that may be used. */
ScullStatus {0}_set_threads(int32_t count);

/* For CUDA: the stream of this thread's calls. Null is the default stream. */
void {0}_set_stream(void *stream);

/* For CUDA: where this thread's calls get their temporaries. `allocate` gives
   memory that is aligned to 16 bytes, or null. Free it after the call, in the
   order of the stream. A null function restores the library's own pool. */
void {0}_set_allocator(
    void *(*allocate)(void *host, int32_t device, int64_t bytes), void *host);

/* The same for a library that runs on the CPU. Any alignment will do. */
void {0}_set_cpu_allocator(
    void *(*allocate)(void *host, int64_t bytes), void *host);

/* Makes a long call on the CPU ask `check` about ten times a second, on the
   calling thread, and end with SCULL_INTERRUPTED if it gives anything but 0. */
void {0}_set_interrupt_check(int (*check)(void));

const ScullLibrary *{0}_library(void);
const ScullModel *{0}_model(void);

#ifdef __cplusplus
}
#endif

#endif
)";

static void printDonations(raw_ostream &out, const Donations &donations,
                           size_t result) {
  for (size_t first = 0; first < donations.numArguments; ++first) {
    if (!donations.allows(first, result))
      continue;
    size_t end = first + 1;
    while (end < donations.numArguments && donations.allows(end, result))
      ++end;
    out << "; may overwrite argument " << first;
    if (end - first > 2)
      out << " to " << (first = end - 1);
  }
}

static ArrayRef<int64_t> getFixedArguments(const Program &program) {
  for (Operation &op : program.getModule().getOps())
    if (auto fixed = op.getAttrOfType<DenseI64ArrayAttr>(rt::kFixedAttr))
      return fixed;
  return {};
}

/// Users' text, which can then neither end a comment nor start one.
static std::string quote(StringRef text) {
  std::string quoted = "\"";
  for (char c : toPrintable(text))
    quoted += c == '*' ? "\\x2A" : c == '?' ? "\\x3F" : std::string(1, c);
  return quoted + '"';
}

static void printTensor(raw_ostream &out, StringRef role, size_t index,
                        StringRef name, const TensorSpec &spec) {
  out << "   " << role << ' ' << index
      << (name.empty() ? "" : ", " + quote(name)) << ": " << spec.str();
}

/// Of names that C would spell alike, only the first gets a constant.
static void printPositions(raw_ostream &out, const Twine &prefix,
                           ArrayRef<std::string> names) {
  llvm::StringSet<> taken = {""};
  for (auto [index, name] : llvm::enumerate(names))
    if (std::string word = toIdentifier(name); taken.insert(word).second)
      out << "enum { " << prefix << word << " = " << index << " };\n";
}

std::string aot::writeHeader(const Program &program, const Donations &donations,
                             const ArtifactOptions &options, StringRef arch,
                             StringRef prefix) {
  const Machine &machine = options.machine;
  std::string text;
  llvm::raw_string_ostream out(text);
  out << Artifact::kHeaderMark << " from @" << toIdentifier(program.getName())
      << ", for " << machine.triple.getArchName() << " Linux.\n";
  if (!arch.empty())
    out << "   Its kernels are for " << arch << ".\n";
  if (!program.getWeights().empty())
    out << "   Its weights are in " << quote(options.weightsName) << ".\n";
  llvm::ListSeparator separator(" ");
  if (machine.extensions)
    out << "   It needs: ";
  for (auto [index, extension] : llvm::enumerate(::scull::runtime::kExtensions))
    if (machine.extensions >> index & 1)
      out << separator << extension.name;
  out << (machine.extensions ? "\n\n" : "\n");
  ArrayRef<int64_t> fixed = getFixedArguments(program);
  for (auto [index, spec] : llvm::enumerate(program.getInputs())) {
    printTensor(out, "argument", index, program.getInputNames()[index], spec);
    if (llvm::is_contained(fixed, static_cast<int64_t>(index)))
      out << "; must have the same elements in every call";
    out << '\n';
  }
  for (auto [index, spec] : llvm::enumerate(program.getResults())) {
    printTensor(out, "result", index, program.getResultNames()[index], spec);
    printDonations(out, donations, index);
    out << '\n';
  }
  std::vector<SourceFile> files = {
#include "scull/ABIHeader.inc"
  };
  StringRef types = files.front().text;
  out << llvm::formatv("*/\n\n#ifndef {0}_INCLUDED\n#define {0}_INCLUDED\n\n",
                       prefix);
  printPositions(out, prefix + "_argument_", program.getInputNames());
  printPositions(out, prefix + "_result_", program.getResultNames());
  out << types.substr(types.find("#ifndef"))
      << llvm::formatv(kFunctions, prefix);
  return text;
}
