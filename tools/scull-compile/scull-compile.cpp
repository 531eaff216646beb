//===- scull-compile.cpp - Compile a program ahead of time ----------------===//

#include "InputFlags.h"
#include "SharedFlags.h"
#include "Tools.h"
#include "scull/Compiler/AOT.h"
#include "scull/Compiler/Compile/ForTarget.h"
#include "scull/Compiler/Compile/ProgramSource.h"
#include "scull/Compiler/PaddleOp.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Runtime/Standalone.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Progress.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

namespace {
struct Flags : CompilerFlags {
  StringRef getName(const Target &each) const override { return each.name; }
  void describeTargets() override;

  TextFlag output{
      "o", cl::Required, cl::value_desc("OUT"),
      cl::desc("The file, or - for text; for several files, the folder")};
  TextFlag header{"header", cl::value_desc("FILE"),
                  cl::desc("The C header (default: OUT, ending in .h, for a "
                           "library or an object)")};
  TextFlag emit{"emit", cl::value_desc("FORM")};
  TextFlag triple{
      "triple", cl::value_desc("TRIPLE"),
      cl::desc("x86_64-linux-gnu or aarch64-linux-gnu (default: this "
               "machine's)")};
  TextFlag cpu{"cpu", cl::value_desc("NAME"),
               cl::desc("The oldest CPU to run on, such as x86-64-v3 (default: "
                        "this one)")};
  TextFlag name{
      "name", cl::value_desc("NAME"),
      cl::desc("C names start with scull_NAME (default: from OUT, as\n"
               "libNAME.so or NAME.o; for a folder, the entry's name)")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("[NAME=]TYPE"),
      cl::desc("Fix the sizes of the next argument: 64x256xf32 or ?x256xf32.\n"
               "The code serves all values of each ? that is left")};
};
} // namespace

/// The forms of every target that runs on Scull's runtime.
constexpr std::array<std::pair<StringRef, ArtifactKind>, 4> kLibraryForms = {
    {{"shared", ArtifactKind::Shared},
     {"object", ArtifactKind::Object},
     {"llvm", ArtifactKind::LLVM},
     {"asm", ArtifactKind::Assembly}}};

constexpr StringLiteral kPaddleForm = "paddle-op";

/// The first is the default.
static SmallVector<StringRef> listForms(const Target &target) {
  SmallVector<StringRef> forms;
  if (target.runtimeDevice)
    llvm::append_range(forms, llvm::make_first_range(kLibraryForms));
  for (const Emitter &emitter : target.emitters)
    forms.push_back(emitter.form);
  if (hasPaddleOps(target))
    forms.push_back(kPaddleForm);
  return forms;
}

void Flags::describeTargets() {
  CompilerFlags::describeTargets();
  setHelp(target, listTargets(std::mem_fn(&Target::name)) +
                      ". The first is the default");
  std::string forms =
      "What to write. By default what OUT ends in, or the first:";
  for (const Target *each : getTargets())
    forms += llvm::formatv("\n  {0,-11}{1}", each->name,
                           llvm::join(listForms(*each), ", "));
  setHelp(emit, forms);
}

/// A program that is already planned keeps its sizes.
static LogicalResult checkFixed(const Program &program,
                                ProgramSource::Types shapes) {
  for (auto [wanted, actual] : llvm::zip(shapes, program.getArguments()))
    if (wanted && !actual.fits(*wanted))
      return reportError(makeError("--shape cannot fix the sizes of a "
                                   "program that is already planned"));
  return success();
}

static LogicalResult compile(const Flags &flags, const Pipeline &pipeline,
                             function_ref<LogicalResult(Program)> use,
                             std::optional<StringRef> lastStage = {}) {
  return withSource(flags.file, flags.getEntry(), [&](ProgramSource &source) {
    auto shapes =
        readShapes(flags.shapes, source.getInputs(), source.getName());
    if (!shapes)
      return reportError(shapes.takeError());
    FailureOr<Program> program = source.specialize(*shapes);
    return failure(failed(program) ||
                   failed(flags.checkStages(*program, pipeline, lastStage)) ||
                   failed(checkFixed(*program, *shapes)) ||
                   failed(use(std::move(*program))));
  });
}

static LogicalResult compileToStage(const Flags &flags,
                                    const Pipeline &pipeline) {
  if (flags.emit.getNumOccurrences() || flags.header.getNumOccurrences() ||
      flags.name.getNumOccurrences())
    return reportError(makeError(
        "--compile-to writes IR, so it excludes --emit, --header and --name"));
  return compile(flags, pipeline, [&](const Program &program) {
    if (ProgressLine progress(program.getModule().getContext());
        failed(StageRunner(program.getModule(), pipeline)
                   .runUpTo(flags.compileTo)))
      return failure();
    SourceFile file = {flags.output};
    llvm::raw_string_ostream(file.text) << program.getModule() << '\n';
    return reportError(deliverFiles(file));
  });
}

/// What --emit says, or else the output's name, or else `usual`.
static StringRef chooseForm(const Flags &flags, const Target &target,
                            StringRef usual) {
  if (flags.emit.getNumOccurrences())
    return flags.emit;
  StringRef extension = llvm::sys::path::extension(flags.output);
  SmallVector<const Target *> targets = {&target};
  // The forms of others are then refused, as are the last four below, since
  // nobody expects a library under such a name.
  if (target.runtimeDevice)
    targets.append(getTargets());
  for (const Target *each : targets)
    for (const Emitter &emitter : each->emitters)
      if (!extension.empty() && extension.equals_insensitive(emitter.extension))
        return emitter.form;
  if (!target.runtimeDevice)
    return usual;
  return llvm::StringSwitch<StringRef>(extension)
      .CaseLower(".o", "object")
      .CaseLower(".s", "asm")
      .CaseLower(".ll", "llvm")
      .CaseLower(".a", "archive")
      .CaseLower(".bc", "bitcode")
      .CaseLower(".cubin", "cubin")
      .CaseLower(".mlir", "mlir")
      .Default(usual);
}

static llvm::Error checkFolder(StringRef output) {
  if (output.empty() || output == "-")
    return makeError("there are several files, so -o needs a folder");
  return llvm::Error::success();
}

static StringRef getFolderName(const Flags &flags, const Program &program) {
  return flags.name.empty() ? program.getName() : StringRef(flags.name);
}

static LogicalResult compilePaddleOp(const Flags &flags,
                                     const Pipeline &pipeline,
                                     const Machine &machine) {
  if (failed(reportError(refuseGiven({&flags.header},
                                     "is for a library, and has no effect on " +
                                         kPaddleForm))) ||
      failed(reportError(checkFolder(flags.output))))
    return failure();
  return compile(flags, pipeline, [&](const Program &program) {
    ProgressLine progress(program.getModule().getContext());
    return writePaddleOp(program, pipeline, machine,
                         getFolderName(flags, program), flags.output);
  });
}

static LogicalResult compileForEmitter(const Flags &flags,
                                       const Pipeline &pipeline,
                                       const Emitter &emitter) {
  bool isFolder = emitter.extension.empty();
  SmallVector<const cl::Option *> unused = {&flags.header, &flags.triple,
                                            &flags.cpu};
  if (!isFolder)
    unused.push_back(&flags.name);
  if (failed(reportError(refuseGiven(
          unused, "is for a library, and has no effect on " + emitter.form))))
    return failure();
  if (isFolder && failed(reportError(checkFolder(flags.output))))
    return failure();
  auto write = [&](const Program &program) {
    ProgressLine progress(program.getModule().getContext());
    return compileToForm(program, pipeline, emitter, flags.output,
                         getFolderName(flags, program));
  };
  return compile(flags, pipeline, write, emitter.stage);
}

/// `output` with another extension, unless a file there does not start with
/// `mark`, and so is not Scull's to replace.
static llvm::Expected<std::string> nameBeside(StringRef output,
                                              StringRef extension,
                                              StringRef mark, StringRef what,
                                              StringRef advice) {
  llvm::SmallString<128> path(output);
  // As in libstep.so.1.
  StringRef name = llvm::sys::path::filename(path);
  if (size_t at = name.find_insensitive(".so."); at != StringRef::npos)
    path.pop_back_n(name.size() - at - strlen(".so"));
  llvm::sys::path::replace_extension(path, extension);
  if (auto old = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                             /*RequiresNullTerminator=*/false);
      old && !(*old)->getBuffer().starts_with(mark))
    return makeError("{0} would replace '{1}', which Scull did not write: {2}",
                     what, path, advice);
  return std::string(path);
}

static bool isSpecialFile(StringRef path) {
  return path == "-" || (fs::exists(path) && !fs::is_regular_file(path));
}

/// Empty if there is to be none.
static llvm::Expected<std::string> chooseHeader(const Flags &flags,
                                                ArtifactKind kind) {
  if (flags.header.getNumOccurrences() || kind > ArtifactKind::Object ||
      isSpecialFile(flags.output))
    return flags.header.getValue();
  return nameBeside(flags.output, "h", Artifact::kHeaderMark, "the header",
                    "name another with --header");
}

/// Names the file of a model's weights, and opens it unless the code itself
/// goes to no file.
static llvm::Error prepareWeights(StringRef output, ArtifactOptions &options,
                                  std::optional<OutputFile> &file) {
  options.weightsName = options.name + ".weights";
  if (isSpecialFile(output))
    return llvm::Error::success();
  auto path = nameBeside(output, "weights",
                         ::scull::runtime::WeightsHeader().magic.data(),
                         "the weights", "name another output");
  if (!path)
    return path.takeError();
  if (*path == output)
    return makeError("the weights go to '{0}', so name another output", output);
  auto opened = OutputFile::create(*path);
  if (!opened)
    return opened.takeError();
  options.weightsName = llvm::sys::path::filename(*path);
  options.weightsFile = &file.emplace(std::move(*opened));
  return llvm::Error::success();
}

static LogicalResult compileLibrary(const Flags &flags,
                                    const Pipeline &pipeline, ArtifactKind kind,
                                    const Machine &machine) {
  if (kind <= ArtifactKind::Object && flags.output == "-")
    return reportError(
        makeError("machine code needs a file: name one with -o"));
  std::string header;
  if (failed(reportError(chooseHeader(flags, kind).moveInto(header))))
    return failure();
  // The linker resets every option of the process.
  std::string output = flags.output;
  ArtifactOptions options = {.kind = kind,
                             .machine = machine,
                             .fileName =
                                 llvm::sys::path::filename(output).str()};
  StringRef stem = StringRef(options.fileName).split('.').first;
  if (kind == ArtifactKind::Shared)
    stem.consume_front("lib");
  return compile(flags, pipeline, [&](const Program &program) {
    options.name = !flags.name.empty()           ? StringRef(flags.name)
                   : stem.empty() || stem == "-" ? program.getName()
                                                 : stem;
    std::optional<OutputFile> weights;
    if (!program.getWeights().empty() &&
        failed(reportError(prepareWeights(output, options, weights))))
      return failure();
    FailureOr<Artifact> artifact = [&] {
      ProgressLine progress(program.getModule().getContext());
      return Artifact::compile(program, pipeline, options);
    }();
    if (failed(artifact))
      return failure();
    std::vector<SourceFile> files = {{output, std::move(artifact->contents)}};
    if (!header.empty())
      files.push_back({header, std::move(artifact->header)});
    return failure(failed(reportError(deliverFiles(files))) ||
                   (weights && failed(reportError(weights->commit()))));
  });
}

/// Reads --triple and --cpu, which are for a target that has libraries.
static llvm::Error chooseMachine(const Flags &flags, Pipeline &pipeline,
                                 Machine &machine) {
  const Target &target = pipeline.getTarget();
  if (!target.runtimeDevice)
    return refuseGiven({&flags.triple, &flags.cpu, &flags.header},
                       "is for a library, and the target " + target.name +
                           " has none");
  if (llvm::Error error =
          Machine::get(flags.triple, flags.cpu).moveInto(machine))
    return error;
  return machine.agreeWith(pipeline);
}

static LogicalResult compileFor(const Flags &flags, const Target &target) {
  Pipeline pipeline;
  Machine machine;
  if (failed(reportError(flags.getPipeline(target).moveInto(pipeline))) ||
      failed(reportError(chooseMachine(flags, pipeline, machine))))
    return failure();
  if (flags.compileTo.getNumOccurrences())
    return compileToStage(flags, pipeline);
  SmallVector<StringRef> forms = listForms(target);
  if (forms.empty())
    return reportError(
        makeError("the target {0} emits nothing: --compile-to gives its IR",
                  target.name));
  StringRef form = chooseForm(flags, target, forms.front());
  for (const Emitter &emitter : target.emitters)
    if (emitter.form == form)
      return compileForEmitter(flags, pipeline, emitter);
  if (form == kPaddleForm && hasPaddleOps(target))
    return compilePaddleOp(flags, pipeline, machine);
  for (auto [name, kind] : kLibraryForms)
    if (name == form && target.runtimeDevice)
      return compileLibrary(flags, pipeline, kind, machine);
  return reportError(makeError("cannot emit '{0}' for {1}: its forms are {2}",
                               form, target.name, llvm::join(forms, ", ")));
}

int mlir::scull::compileMain(int argc, char **argv) {
  return runTool("scull-compile", [&] {
    removeLibraryOptions();
    Flags flags;
    if (failed(flags.parse(
            argc, argv,
            "Compiles a Scull program or a model ahead of time\n")) ||
        failed(
            reportError(refuseEmpty({&flags.name, &flags.triple, &flags.cpu}))))
      return failure();
    if (const Target *target = flags.findChosenTarget())
      return compileFor(flags, *target);
    return reportError(makeError("unknown target '{0}': the targets are {1}",
                                 flags.target.getValue(),
                                 listTargets(std::mem_fn(&Target::name))));
  });
}
