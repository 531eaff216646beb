//===- Launcher.cpp - The host's side of a program, as C++ ----------------===//

#include "scull/Target/XPU/Emit.h"

#include "Kernel.h"
#include "Printer.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/HostOps.h"
#include "scull/Support/Size.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// Leaves room in a file name of 255 bytes.
constexpr size_t kMaxNameLength = 200;

constexpr const char *kHeader =
    R"(/* Written by Scull. Call xpu_set_device first.

{1}
   Each function takes an array of the arguments and one of the results. */

#ifndef INCLUDED_{0}_H
#define INCLUDED_{0}_H

#include "scull-api.h"

#ifdef __cplusplus
extern "C" {{
#endif

/* Sets the rank and the shape of each result. It needs no data and no device. */
ScullXpuStatus {0}_shapes(const ScullXpuTensor *arguments, ScullXpuTensor *results);

/* Queues the kernels. All data is in device memory, and no result overlaps
   another tensor. With a workspace it waits only if `context` asks for that, to
   read a check of values or a condition, or to upload the program's constants. */
ScullXpuStatus {0}_launch(const ScullXpuTensor *arguments, const ScullXpuTensor *results,
    const ScullXpuContext *context);

/* The same on `stream`, an XPUStream or null, with a wait after each launch. */
ScullXpuStatus {0}_run(const ScullXpuTensor *arguments, const ScullXpuTensor *results,
    void *stream);

/* The same for data in host memory, which it copies to the device and back. */
ScullXpuStatus {0}_run_from_host(const ScullXpuTensor *arguments,
    const ScullXpuTensor *results);

#ifdef __cplusplus
}
#endif

#endif
)";

constexpr const char *kLauncher = R"(// Written by Scull.

#include "{0}.h"
#include "{7}"

{1}
static void body(Call &call) {{
{2}}

static const TensorType types[] = {{
{3}};
static const Program program = {{body, {4}, {5}, {6}, types};

ScullXpuStatus {0}_shapes(const ScullXpuTensor *arguments, ScullXpuTensor *results) {{
  return Call::shapes(program, arguments, results);
}

ScullXpuStatus {0}_launch(const ScullXpuTensor *arguments, const ScullXpuTensor *results,
    const ScullXpuContext *context) {{
  return Call::launch(program, arguments, results, context);
}

ScullXpuStatus {0}_run(const ScullXpuTensor *arguments, const ScullXpuTensor *results,
    void *stream) {{
  const ScullXpuContext context = {{stream, nullptr, nullptr, 1};
  return Call::launch(program, arguments, results, &context);
}

ScullXpuStatus {0}_run_from_host(const ScullXpuTensor *arguments,
    const ScullXpuTensor *results) {{
  return Call::runFromHost(program, arguments, results);
}
)";

constexpr const char *kMakefile =
    R"(# Written by Scull. It has not been tried with the vendor's compiler.
#
#   make XTDK=/folder/of/xtdk XRE=/folder/of/the/runtime{6}
#
# Link lib{0}.a with{4} -lxpurt.

XPU_CXX = "$(or $(XTDK),$(error set XTDK to the folder that holds bin/clang++))/bin/clang++"
# The machine that holds the card.
TRIPLE = $(if $(filter aarch64,$(shell uname -m)),aarch64-linux-gnu,x86_64-baidu-linux-gnu)
# Two copies of one computation must round alike, so nothing may be contracted.
FLAGS = -std=c++11 -O2 -fno-builtin -fPIC -ffp-contract=off --target=$(TRIPLE) \
    --xpu-arch={1} -D__{2}__ $(XPU_FLAGS)
KERNELS ={3}

lib{0}.a: {0}.o $(KERNELS:=.o)
	$(AR) rcs $@ $^ $(KERNELS:=.device.bin.o)

{0}.o: {0}.cpp {0}.h $(wildcard scull-*.h)
	$(XPU_CXX) $(FLAGS) -fwrapv -x xpu --xpu-host-only -fxpu-launch-return \{5}
	    -I"$(or $(XRE),$(error set XRE to the folder that holds include/xpu))/include" -c $< -o $@

# This also writes $*.device.bin.o.
%.o: %.xpu scull-device.h
	$(XPU_CXX) $(FLAGS) --basename $* -c $<
)";

constexpr const char *kLibraryFlags = R"(
	    -I"$(or $(XDNN),$(error set XDNN to the folder that holds include/xpu/xdnn.h))/include" \)";

namespace {
class LauncherPrinter : public Printer {
public:
  LauncherPrinter(func::FuncOp entry, StringRef prefix, const Hardware &target)
      : Printer(/*isHost=*/true), entry(entry), prefix(prefix), target(target),
        symbols(entry->getParentOp()) {}

  FailureOr<std::vector<SourceFile>> run(FunctionType signature);

private:
  LogicalResult printOther(Operation *op) override;
  LogicalResult printLaunch(LaunchOp op);
  LogicalResult printConstant(memref::GetGlobalOp op);
  /// Gives the constants and the prepared weights their places.
  LogicalResult printKept();
  void printMatmul(MatmulOp op);
  LogicalResult printSize(memref::DimOp op);
  void printResult(rt::ResultOp op);
  LogicalResult printEntry();

  void check(StringRef method, ArrayRef<std::string> arguments);
  std::string getList(ValueRange values) const;

  func::FuncOp entry;
  std::string prefix;
  const Hardware &target;
  SymbolTable symbols;
  llvm::MapVector<Operation *, KernelSource> kernels;
  /// What comes before the body: the kernels and the constants.
  std::string declarations;
  int allocations = 0;
  bool hasProducts = false;
};
} // namespace

void LauncherPrinter::check(StringRef method, ArrayRef<std::string> arguments) {
  line("if (!{0})", formatCall("call." + method, arguments, indent + 5));
  line("  return;");
}

std::string LauncherPrinter::getList(ValueRange values) const {
  auto texts =
      llvm::map_to_vector(values, [&](Value value) { return get(value); });
  return "{" + llvm::join(texts, ", ") + "}";
}

LogicalResult LauncherPrinter::printLaunch(LaunchOp op) {
  auto kernel = symbols.lookup<KernelOp>(op.getKernel());
  if (!kernels.contains(kernel)) {
    FailureOr<KernelSource> source = KernelSource::print(
        kernel, prefix + "_kernel" + std::to_string(kernels.size()));
    if (failed(source))
      return failure();
    declarations += formatCall("__attribute__((global)) void " + source->name,
                               source->types) +
                    ";\n";
    kernels[kernel] = std::move(*source);
  }
  const KernelSource &source = kernels[kernel];
  SmallVector<std::string> arguments;
  for (auto [type, value] : llvm::zip_equal(source.types, op.getArguments()))
    arguments.push_back(format("({0}){1}", type, get(value, Binding::Atom)));
  if (op.getCondition()) {
    line("if ({0}) {{", get(op.getCondition()));
    indent += 2;
  }
  std::string code = makeName("code_");
  line("{0});",
       formatCall(format("const int {0} = ({1}<<<{2}, {3}, call.stream>>>",
                         code, source.name,
                         get(op.getClusters(), Binding::Atom), target.cores),
                  arguments, indent));
  check("launched", {quote(source.name), code});
  if (op.getCondition()) {
    indent -= 2;
    line("}");
  }
  return success();
}

LogicalResult LauncherPrinter::printConstant(memref::GetGlobalOp op) {
  auto elements = dyn_cast_if_present<DenseIntOrFPElementsAttr>(
      symbols.lookup<memref::GlobalOp>(op.getName()).getInitialValueAttr());
  if (!elements)
    return refuse(op);
  int64_t bytes = getElementBytes(elements.getType());
  Type word = IntegerType::get(op.getContext(), 8 * bytes);
  std::string data = makeName("table");
  declarations += format("static const {0} {1}[] = {{", getType(word), data);
  for (auto [index, bits] :
       llvm::enumerate(elements.bitcast(word).getValues<APInt>()))
    declarations +=
        format("{0}{1:x},", index % 8 ? " " : "\n    ", bits.getZExtValue());
  declarations += elements.empty() ? "0};\n" : "\n};\n";
  check("fill", {get(op), data, std::to_string(bytes * elements.size())});
  return success();
}

LogicalResult LauncherPrinter::printKept() {
  auto buffers = llvm::filter_to_vector(
      getHostOps(entry), llvm::IsaPred<memref::GetGlobalOp, rt::KeepOp>);
  if (buffers.empty())
    return success();
  int64_t bytes = 0;
  for (Operation *op : buffers) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    bind(op->getResult(0), {format("call.kept + {0}", bytes), Binding::Sum});
    bytes +=
        roundUp(type.getNumElements() * getElementBytes(type), rt::kAlignment)
            .getStatic();
  }
  check("keep", {std::to_string(bytes)});
  ++allocations;
  return success(llvm::all_of(buffers, [&](Operation *op) {
    auto constant = dyn_cast<memref::GetGlobalOp>(op);
    return !constant || succeeded(printConstant(constant));
  }));
}

void LauncherPrinter::printMatmul(MatmulOp op) {
  hasProducts = true;
  auto locate = [&](Value buffer, Value offset) {
    std::string start = "(float *)" + get(buffer, Binding::Atom);
    return !offset || matchPattern(offset, m_Zero())
               ? start
               : start + " + " + get(offset, Binding::Product);
  };
  line("if (!{0})",
       formatCall("multiply",
                  {"call", get(op.getBatch()), get(op.getM()), get(op.getN()),
                   get(op.getK()), locate(op.getX(), op.getXOffset()),
                   op.getXTransposed() ? "true" : "false",
                   locate(op.getW(), op.getWOffset()),
                   op.getWTransposed() ? "true" : "false",
                   locate(op.getY(), {})},
                  indent + 5));
  line("  return;");
}

LogicalResult LauncherPrinter::printSize(memref::DimOp op) {
  auto argument = dyn_cast<BlockArgument>(op.getSource());
  std::optional<int64_t> dim = op.getConstantIndex();
  if (!argument || !dim)
    return refuse(op);
  define(op, {format("call.size({0}, {1})", argument.getArgNumber(), *dim)});
  return success();
}

void LauncherPrinter::printResult(rt::ResultOp op) {
  auto dynamic = op.getSizes().begin();
  auto shape = llvm::map_to_vector(op.getType().getShape(), [&](int64_t size) {
    return ShapedType::isDynamic(size) ? get(*dynamic++) : std::to_string(size);
  });
  check("setResult",
        {std::to_string(op.getIndex()), "{" + llvm::join(shape, ", ") + "}"});
  bind(op, {format("call.result({0})", op.getIndex())});
}

LogicalResult LauncherPrinter::printOther(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](LaunchOp op) { return printLaunch(op); })
      .Case<memref::GetGlobalOp, rt::KeepOp>([](auto) { return success(); })
      .Case([&](MatmulOp op) {
        printMatmul(op);
        return success();
      })
      // The body has returned if the call has failed.
      .Case<rt::FirstOp, rt::AliveOp>([&](auto op) {
        bind(op, {isa<rt::FirstOp>(op) ? "call.isFirst" : "true"});
        return success();
      })
      .Case([&](rt::TestOp op) {
        bind(op, {makeName("holds_")});
        line("bool {0};", get(op));
        check("test", {get(op), get(op.getMask())});
        return success();
      })
      .Case([&](memref::DimOp op) { return printSize(op); })
      .Case([&](rt::ResultOp op) {
        printResult(op);
        return success();
      })
      .Case([&](rt::RequireOp op) {
        check("require", {get(op.getCondition()), quote(op.getMessage()),
                          getList(op.getValues())});
        return success();
      })
      .Case([&](rt::CheckOp op) {
        check("check", {get(op.getCount()), get(op.getValue()),
                        quote(op.getMessage()), getList(op.getSizes())});
        return success();
      })
      .Case([&](rt::ArenaOp op) {
        bind(op, {makeName("arena")});
        line("void *{0};", get(op));
        check("allocate", {get(op), get(op.getBytes())});
        ++allocations;
        return success();
      })
      .Case([&](memref::ViewOp op) {
        bind(op,
             {format("(char *){0} + {1}", get(op.getSource(), Binding::Atom),
                     get(op.getByteShift(), Binding::Product)),
              Binding::Sum});
        return success();
      })
      // A kernel takes only buffers whose offset is 0.
      .Case<memref::ReinterpretCastOp, memref::CastOp,
            memref::MemorySpaceCastOp, UnrealizedConversionCastOp>(
          [&](Operation *op) {
            bind(op->getResult(0), {get(op->getOperand(0), Binding::Atom)});
            return success();
          })
      .Default([&](Operation *op) { return refuse(op); });
}

/// Sizes and checks come first, so that a query for the shapes can end there.
LogicalResult LauncherPrinter::printEntry() {
  for (BlockArgument argument : entry.getArguments())
    bind(argument, {format("call.argument({0})", argument.getArgNumber())});
  SetVector<Operation *> later;
  for (Operation &op : entry.front().without_terminator()) {
    if (isa<LaunchOp, MatmulOp, rt::ArenaOp, rt::FirstOp, rt::KeepOp,
            rt::TestOp, memref::GetGlobalOp>(op) ||
        isHostFlow(&op) || llvm::any_of(op.getOperands(), [&](Value operand) {
          return later.contains(operand.getDefiningOp());
        }))
      later.insert(&op);
    else if (failed(print(&op)))
      return failure();
  }
  check("begin", {});
  return success(
      succeeded(printKept()) &&
      llvm::all_of(later, [&](Operation *op) { return succeeded(print(op)); }));
}

FailureOr<std::vector<SourceFile>>
LauncherPrinter::run(FunctionType signature) {
  if (failed(printEntry()))
    return failure();
  std::string types, described, kernelNames;
  for (auto [kind, list] : {std::pair("argument", signature.getInputs()),
                            std::pair("result", signature.getResults())}) {
    for (auto [index, type] : llvm::enumerate(list)) {
      auto tensor = cast<RankedTensorType>(type);
      auto shape = llvm::map_to_vector(tensor.getShape(), [](int64_t size) {
        return std::to_string(std::max<int64_t>(size, -1));
      });
      types += format("    {{{0}, {1}, {{{2}}},\n", getElementBytes(tensor),
                      tensor.getRank(), llvm::join(shape, ", "));
      bool isFixed = kind == StringRef("argument") &&
                     index < entry.getNumArguments() &&
                     entry.getArgAttr(index, rt::kFixedAttr);
      described += format(
          "   {0} {1}: {2}{3}\n", kind, index,
          RankedTensorType::get(tensor.getShape(), tensor.getElementType()),
          isFixed ? ", fixed" : "");
    }
  }

  std::vector<SourceFile> files = {
#include "scull/XPUSupportFiles.inc"
  };
  llvm::erase_if(files, [&](const SourceFile &file) {
    return !hasProducts && file.name == "scull-products.h";
  });
  for (const KernelSource &kernel : llvm::make_second_range(kernels)) {
    files.push_back({kernel.name + ".xpu", kernel.text});
    kernelNames += " " + kernel.name;
  }
  files.push_back({prefix + ".h", format(kHeader, prefix, described)});
  files.push_back(
      {prefix + ".cpp",
       format(kLauncher, prefix, declarations, text,
              types.empty() ? "    {},\n" : types, signature.getNumInputs(),
              signature.getNumResults(), allocations,
              hasProducts ? "scull-products.h" : "scull-host.h")});
  files.push_back(
      {"Makefile",
       format(kMakefile, prefix, target.arch, target.arch.upper(), kernelNames,
              hasProducts ? " -lxpuapi" : "", hasProducts ? kLibraryFlags : "",
              hasProducts ? " XDNN=/folder/of/xdnn" : "")});
  return files;
}

std::string xpu::getSymbolPrefix(StringRef name) {
  return "scull_" + toIdentifier(name).substr(0, kMaxNameLength);
}

FailureOr<std::vector<SourceFile>>
xpu::emitSources(func::FuncOp entry, StringRef name, const Hardware &target) {
  auto signature = entry->getAttrOfType<TypeAttr>(rt::kSignatureAttr);
  if (!signature || !entry.getBody().hasOneBlock())
    return entry.emitOpError("is not an entry function on buffers: run the "
                             "stages of the XPU pipeline first");
  return LauncherPrinter(entry, getSymbolPrefix(name), target)
      .run(cast<FunctionType>(signature.getValue()));
}
