//===- scull-compile.cpp - Compile a program ahead of time ----------------===//

#include "Tools.h"
#include "scull/Compiler/XPU.h"
#include "scull/Support/OutputFile.h"
#include "scull/Support/Tool.h"
#include "scull/Target/XPU/Emit.h"
#include "scull/TensorIO/Specs.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::scull;
namespace cl = llvm::cl;

namespace {
struct Flags {
  using Text = cl::opt<std::string>;

  cl::OptionCategory category{"scull-compile options"};
  cl::cat own{category};

  Text file{cl::Positional, cl::Required, own, cl::desc("FILE")};
  Text output{"o", own, cl::Required, cl::value_desc("FOLDER"),
              cl::desc("Where the sources go")};
  Text target{"target", own, cl::value_desc("TARGET"), cl::init("cpu"),
              cl::desc("xpu, the only one so far")};
  Text emit{"emit", own, cl::value_desc("FORM"), cl::init("source"),
            cl::desc("source: kernels, a launcher with a C header, and a "
                     "Makefile")};
  Text arch{"arch", own, cl::value_desc("ARCH"), cl::init("xpu2"),
            cl::desc("xpu2 (default) or xpu3")};
  Text entry{"entry", own, cl::value_desc("NAME"),
             cl::desc("The function to compile (default: main, or the only "
                      "public one)")};
  Text name{"name", own, cl::value_desc("NAME"),
            cl::desc("C names and files start with scull_NAME (default: the "
                     "entry's name)")};
  cl::list<std::string> shapes{
      "shape", own, cl::value_desc("TYPE"),
      cl::desc("Once per argument, to fix its sizes: 64x256xf32.\n"
               "Without it the code serves all values of each ?")};
  cl::list<int64_t> grad{
      "grad", own, cl::CommaSeparated, cl::value_desc("N,..."),
      cl::desc("Append the gradients of the first result (one element)\nwith "
               "respect to these arguments")};
};
} // namespace

static LogicalResult fixShapes(Program &program, ArrayRef<std::string> shapes) {
  SmallVector<TensorSpec> arguments = program.getArguments();
  if (shapes.size() > arguments.size())
    return reportError(makeError("@{0} takes {1}, but there are {2}",
                                 program.getName(),
                                 countOf(std::ssize(arguments), "argument"),
                                 countOf(std::ssize(shapes), "shape")));
  for (auto [index, text] : llvm::enumerate(shapes)) {
    std::optional<TensorSpec> spec = getInlineSpec(text + "=");
    if (!spec || StringRef(text).contains('='))
      return reportError(makeError(
          "--shape takes a type such as 64x256xf32, not '{0}'", text));
    if (failed(reportError(spec->verify())))
      return failure();
    if (!spec->fits(arguments[index]))
      return reportError(makeError("argument {0} of @{1} is {2}, not {3}",
                                   index, program.getName(),
                                   arguments[index].str(), text));
    arguments[index] = *spec;
  }
  return program.specialize(arguments);
}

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
        llvm::sys::fs::remove(path))
      return;
  }
}

static LogicalResult compile(const Flags &flags) {
  if (flags.target != "xpu")
    return reportError(makeError("cannot compile for '{0}' ahead of time: the "
                                 "only target is --target=xpu",
                                 flags.target.getValue()));
  if (flags.emit != "source")
    return reportError(makeError("cannot emit '{0}' for an XPU: the only form "
                                 "is --emit=source",
                                 flags.emit.getValue()));
  if (flags.output.empty() || flags.output == "-")
    return reportError(
        makeError("there are several files, so -o needs a folder"));
  llvm::Expected<xpu::Target> target = xpu::Target::get(flags.arch);
  if (!target)
    return reportError(target.takeError());
  std::optional<StringRef> entry;
  if (flags.entry.getNumOccurrences())
    entry = flags.entry;
  return withProgram(flags.file, entry, flags.grad, [&](Program program) {
    if (failed(fixShapes(program, flags.shapes)))
      return failure();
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
    return cl::ParseCommandLineOptions(
               argc, argv, "Compiles a Scull program ahead of time\n",
               &llvm::errs())
               ? compile(flags)
               : failure();
  });
}
