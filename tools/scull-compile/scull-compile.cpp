//===- scull-compile.cpp - Compile a program ahead of time ----------------===//

#include "SharedFlags.h"
#include "Tools.h"
#include "scull/Compiler/AOT.h"
#include "scull/Compiler/JIT.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Compiler/XPU.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Tool.h"
#include "scull/Target/XPU/Emit.h"
#include "scull/TensorIO/Specs.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

namespace {
struct Flags : CompilerFlags {
  TextFlag output{"o", cl::Required, cl::value_desc("OUT"),
                  cl::desc("The file, or - for text; for an XPU, the folder")};
  TextFlag header{"header", cl::value_desc("FILE"),
                  cl::desc("The C header (default: OUT, ending in .h, for a "
                           "library or an object)")};
  TextFlag target{"target", cl::value_desc("TARGET"), cl::init("cpu"),
                  cl::desc("cpu (default), cuda, opencl or xpu")};
  TextFlag emit{"emit", cl::value_desc("FORM"),
                cl::desc("shared (default), object, llvm or asm; for CUDA also "
                         "ptx, and\nfor OpenCL spirv. For an XPU: source")};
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
               "libNAME.so or NAME.o; for an XPU, the entry's name)")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("TYPE"),
      cl::desc("Fix the sizes of the next argument: 64x256xf32 or ?x256xf32.\n"
               "The code serves all values of each ? that is left")};
};
} // namespace

static llvm::Expected<std::vector<TensorSpec>>
parseShapes(ArrayRef<std::string> texts) {
  std::vector<TensorSpec> specs;
  for (StringRef text : texts) {
    std::string sized = text.str();
    llvm::replace(sized, '?', '1');
    std::optional<TensorSpec> spec = getInlineSpec(sized + "=");
    SmallVector<StringRef> parts;
    text.split(parts, 'x');
    if (!spec || text.contains('=') ||
        text.count('?') != size_t(llvm::count(parts, "?")))
      return makeError("--shape takes a type such as 64x256xf32, not '{0}'",
                       text);
    if (llvm::Error error = spec->verify())
      return error;
    for (auto [size, part] : llvm::zip(spec->shape, parts))
      size = part == "?" ? ShapedType::kDynamic : size;
    specs.push_back(*spec);
  }
  return specs;
}

/// A program that is already planned keeps its sizes.
static LogicalResult fixShapes(Program &program, ArrayRef<TensorSpec> shapes) {
  if (failed(program.specialize(shapes)))
    return failure();
  for (auto [wanted, actual] : llvm::zip(shapes, program.getArguments()))
    for (auto [size, kept] : llvm::zip_equal(wanted.shape, actual.shape))
      if (size >= 0 && kept < 0)
        return reportError(makeError("--shape cannot fix the sizes of a "
                                     "program that is already planned"));
  return success();
}

static LogicalResult compile(const Flags &flags, Backend backend,
                             function_ref<LogicalResult(Program)> use,
                             std::optional<StringRef> lastStage = {}) {
  auto shapes = parseShapes(flags.shapes);
  if (!shapes)
    return reportError(shapes.takeError());
  return withProgram(flags.file, flags.getEntry(), [&](Program program) {
    return failure(failed(flags.checkStages(program, backend, lastStage)) ||
                   failed(fixShapes(program, *shapes)) ||
                   failed(use(std::move(program))));
  });
}

/// Each is a path, or - for standard output, and its contents.
static llvm::Error deliver(ArrayRef<SourceFile> files) {
  std::vector<OutputFile> outputs;
  for (const SourceFile &file : files) {
    if (file.name == "-") {
      llvm::outs() << file.text;
      continue;
    }
    llvm::Expected<OutputFile> output = OutputFile::create(file.name);
    if (!output)
      return output.takeError();
    if (!outputs.empty() && outputs.back().getTarget() == output->getTarget())
      return makeError("the code and its header would both be '{0}'",
                       file.name);
    if (llvm::Error error =
            outputs.emplace_back(std::move(*output)).write({file.text}))
      return error;
  }
  for (OutputFile &output : outputs)
    if (llvm::Error error = output.commit())
      return error;
  return llvm::Error::success();
}

static LogicalResult compileToStage(const Flags &flags, Backend backend,
                                    const PipelineOptions &options) {
  if (flags.emit.getNumOccurrences() || flags.header.getNumOccurrences() ||
      flags.name.getNumOccurrences())
    return reportError(makeError(
        "--compile-to writes IR, so it excludes --emit, --header and --name"));
  return compile(flags, backend, [&](const Program &program) {
    if (failed(StageRunner(program.getModule(), backend, options)
                   .runUpTo(flags.compileTo)))
      return failure();
    SourceFile file = {flags.output};
    llvm::raw_string_ostream(file.text) << program.getModule() << '\n';
    return reportError(deliver(file));
  });
}

//===----------------------------------------------------------------------===//
// CPU and GPU
//===----------------------------------------------------------------------===//

/// What --emit says, or else the output's name.
static StringRef getForm(const Flags &flags) {
  if (flags.emit.getNumOccurrences())
    return flags.emit;
  return llvm::StringSwitch<StringRef>(llvm::sys::path::extension(flags.output))
      .CaseLower(".o", "object")
      .CaseLower(".s", "asm")
      .CaseLower(".ll", "llvm")
      .CaseLower(".ptx", "ptx")
      .CaseLower(".spv", "spirv")
      // These are refused, since nobody expects a library under such a name.
      .CaseLower(".a", "archive")
      .CaseLower(".bc", "bitcode")
      .CaseLower(".cubin", "cubin")
      .CaseLower(".mlir", "mlir")
      .Default("shared");
}

static llvm::Expected<ArtifactKind> parseKind(const Flags &flags) {
  auto kind = llvm::StringSwitch<std::optional<ArtifactKind>>(getForm(flags))
                  .Case("shared", ArtifactKind::Shared)
                  .Case("object", ArtifactKind::Object)
                  .Case("llvm", ArtifactKind::LLVM)
                  .Case("asm", ArtifactKind::Assembly)
                  .Default(std::nullopt);
  if (!kind)
    return makeError("cannot emit '{0}' for {1}: the forms are shared, object, "
                     "llvm{2} and asm",
                     getForm(flags), flags.target.getValue(),
                     flags.target == "cuda"     ? ", ptx"
                     : flags.target == "opencl" ? ", spirv"
                                                : "");
  if (*kind <= ArtifactKind::Object && flags.output == "-")
    return makeError("machine code needs a file: name one with -o");
  return *kind;
}

/// Empty if there is to be none.
static llvm::Expected<std::string> chooseHeader(const Flags &flags,
                                                ArtifactKind kind) {
  if (flags.header.getNumOccurrences() || kind > ArtifactKind::Object ||
      (fs::exists(flags.output) && !fs::is_regular_file(flags.output)))
    return flags.header.getValue();
  llvm::SmallString<128> path(flags.output.getValue());
  // As in libstep.so.1.
  StringRef name = llvm::sys::path::filename(path);
  if (size_t at = name.find_insensitive(".so."); at != StringRef::npos)
    path.pop_back_n(name.size() - at - strlen(".so"));
  llvm::sys::path::replace_extension(path, "h");
  if (auto old = llvm::MemoryBuffer::getFile(path);
      old && !(*old)->getBuffer().starts_with(Artifact::kHeaderMark))
    return makeError(
        "the header would replace '{0}', which Scull did not write: "
        "name another with --header",
        path);
  return std::string(path);
}

/// Writes the PTX or the SPIR-V alone.
static LogicalResult writeKernels(const Flags &flags, StringRef gpu) {
  if (failed(reportError(
          refuseGiven({&flags.header, &flags.name, &flags.triple, &flags.cpu},
                      "is for the host's code, and " + getForm(flags) +
                          " holds only the kernels"))))
    return failure();
  auto write = [&](const Program &program) {
    FailureOr<std::string> image = compileKernels(program, gpu);
    return failed(image)
               ? failure()
               : reportError(deliver({{flags.output, std::move(*image)}}));
  };
  return compile(flags, Backend::GPU, write, "binary");
}

static LogicalResult compileLibrary(const Flags &flags) {
  bool isCPU = flags.target == "cpu";
  if (isCPU && flags.arch.getNumOccurrences())
    return reportError(makeError(
        "--arch is for an XPU or a GPU: choose a CPU with --triple and --cpu"));
  ArtifactOptions options = {.fileName =
                                 llvm::sys::path::filename(flags.output).str()};
  if (failed(reportError(
          Machine::get(flags.triple, flags.cpu).moveInto(options.machine))) ||
      (!isCPU &&
       failed(reportError(flags.getGPU(flags.target).moveInto(options.gpu)))))
    return failure();
  // The host of a GPU only computes sizes.
  if (!isCPU)
    options.machine.extensions = 0;
  Backend backend = isCPU ? Backend::CPU : Backend::GPU;
  if (flags.compileTo.getNumOccurrences())
    return compileToStage(flags, backend,
                          {.isa = options.machine.isa, .arch = options.gpu});
  if (!isCPU && getForm(flags) == (flags.target == "cuda" ? "ptx" : "spirv"))
    return writeKernels(flags, options.gpu);
  std::string header;
  if (failed(reportError(parseKind(flags).moveInto(options.kind))) ||
      failed(reportError(chooseHeader(flags, options.kind).moveInto(header))))
    return failure();
  // The linker resets every option of the process.
  std::string output = flags.output;
  StringRef stem = StringRef(options.fileName).split('.').first;
  if (options.kind == ArtifactKind::Shared)
    stem.consume_front("lib");
  return compile(flags, backend, [&](const Program &program) {
    options.name = !flags.name.empty()           ? StringRef(flags.name)
                   : stem.empty() || stem == "-" ? program.getName()
                                                 : stem;
    FailureOr<Artifact> artifact = Artifact::compile(program, options);
    if (failed(artifact))
      return failure();
    std::vector<SourceFile> files = {{output, std::move(artifact->contents)}};
    if (!header.empty())
      files.push_back({header, std::move(artifact->header)});
    return reportError(deliver(files));
  });
}

//===----------------------------------------------------------------------===//
// XPU
//===----------------------------------------------------------------------===//

/// An earlier program of this name may have had more kernels.
static void removeStaleKernels(StringRef folder, StringRef prefix,
                               ArrayRef<SourceFile> files) {
  for (int64_t number =
           llvm::count_if(files,
                          [](const SourceFile &file) {
                            return StringRef(file.name).ends_with(".xpu");
                          });
       ; ++number) {
    std::string path =
        llvm::formatv("{0}/{1}_kernel{2}.xpu", folder, prefix, number);
    auto old = llvm::MemoryBuffer::getFile(path);
    if (!old || !(*old)->getBuffer().starts_with("// Written by Scull") ||
        fs::remove(path))
      return;
  }
}

static LogicalResult compileForXPU(const Flags &flags) {
  if (failed(reportError(refuseGiven({&flags.triple, &flags.cpu, &flags.header},
                                     "needs --target=cpu"))))
    return failure();
  llvm::Expected<xpu::Target> target = flags.getXPU();
  if (!target)
    return reportError(target.takeError());
  if (flags.compileTo.getNumOccurrences())
    return compileToStage(flags, Backend::XPU, {.arch = target->arch.str()});
  if (ifGiven(flags.emit).value_or("source") != "source")
    return reportError(makeError("cannot emit '{0}' for an XPU: the only form "
                                 "is --emit=source",
                                 flags.emit.getValue()));
  if (flags.output.empty() || flags.output == "-")
    return reportError(
        makeError("there are several files, so -o needs a folder"));
  return compile(flags, Backend::XPU, [&](const Program &program) {
    StringRef name = flags.name.empty() ? program.getName() : flags.name;
    auto files = compileToXPUSources(program, name, *target);
    if (failed(files) || failed(reportError(writeFiles(flags.output, *files))))
      return failure();
    removeStaleKernels(flags.output, xpu::getSymbolPrefix(name), *files);
    return success();
  });
}

int scull::compileMain(int argc, char **argv) {
  return runTool("scull-compile", [&] {
    removeLibraryOptions();
    Flags flags;
    if (failed(flags.parse(argc, argv,
                           "Compiles a Scull program ahead of time\n")) ||
        failed(
            reportError(refuseEmpty({&flags.name, &flags.triple, &flags.cpu}))))
      return failure();
    if (llvm::is_contained<StringRef>({"cpu", "cuda", "opencl"},
                                      flags.target.getValue()))
      return compileLibrary(flags);
    if (flags.target == "xpu")
      return compileForXPU(flags);
    return reportError(makeError(
        "unknown target '{0}': the targets are cpu, cuda, opencl and xpu",
        flags.target.getValue()));
  });
}
