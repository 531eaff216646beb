//===- Sources.cpp - The C++ and the Python around an operator's programs -===//

#include "Parts.h"

#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::paddle;
using llvm::formatv;

constexpr const char *kOperator = R"(// Written by Scull.

{0}
#include "{1}"

namespace {{
const Operator &getOperator() {{
  static const Operator op = {{
      "{2}",
      {{{3}},
      {{{4}},
      {{{5}},
      {6},
      {{{7}},
      "{8}"};
  return op;
}

const bool isRegistered = registerOperator("{9}");
} // namespace
)";

constexpr const char *kModule = R"({0}.
"""{1}({2}) -> {3}"""

import importlib.util as _util

import paddle as _paddle
from paddle.jit.marker import unified as _unified
from paddle.utils import cpp_extension as _extension

_extension.load_op_meta_info_and_register_op(_util.find_spec("_{1}_kernels").origin)


@_unified
def {1}({4}):
    # A traced program may be saved, and later asked for other gradients.
    wanted = {5} if _paddle.in_dynamic_mode() else -1
    results = _paddle._C_ops._run_custom_op("{6}", {4}, wanted)
    return {7}
)";

constexpr const char *kSetup =
    R"({0}. Install it with: pip install --no-build-isolation FOLDER

import subprocess

import paddle
from paddle.utils.cpp_extension import CppExtension
from setuptools import setup

device = "{2}"
if device != "cpu" and not getattr(paddle, "is_compiled_with_" + device)():
    raise SystemExit("{1} is for the device {2}, which this build of Paddle lacks")

objects = [{3}]
for makefile in [{4}]:
    subprocess.run(["make", "-f", makefile], check=True)
    objects.append("lib" + makefile.removesuffix(".mk") + ".a")

kernels = CppExtension(
    ["{1}_op.cc"],
    extra_objects=objects,
    depends=objects,
    extra_compile_args=["-std=c++17", "-O1", "-g0", "-DPADDLE_WITH_" + device.upper()],
    # Scull's threads may be asleep in it.
    extra_link_args=["-Wl,-z,nodelete"],
)
kernels.name = "_{1}_kernels"
setup(name="{1}", version="0", py_modules=["{1}"], ext_modules=[kernels])
)";

static std::optional<SourceFile> findHeader(const std::string &name) {
  std::vector<SourceFile> files = {
#include "scull/PaddleOpFiles.inc"
  };
  auto found = std::ranges::find(files, name, &SourceFile::name);
  return found == files.end() ? std::nullopt : std::optional(*found);
}

std::optional<SourceFile> paddle::findDeviceHeader(StringRef device) {
  return findHeader(formatv("scull-paddle-{0}.h", device).str());
}

template <typename Range, typename Format>
static std::string list(const Range &range, Format format,
                        StringRef separator = ", ") {
  return llvm::join(
      llvm::map_to_vector(
          range, [&](const auto &each) -> std::string { return format(each); }),
      separator);
}

static std::string describePort(const TensorSpec &spec) {
  DLDataType type = getInfo(spec.element).dlpack;
  std::string name = spec.element == ElementType::I1     ? "BOOL"
                     : spec.element == ElementType::BF16 ? "BFLOAT"
                     : isFloat(spec.element)             ? "FLOAT"
                     : isUnsigned(spec.element)          ? "UINT"
                                                         : "INT";
  if (spec.element != ElementType::I1)
    name += std::to_string(type.bits);
  return formatv("{{paddle::DataType::{0}, {{{1}}}", name,
                 list(spec.shape, [](int64_t size) {
                   return std::to_string(std::max<int64_t>(size, -1));
                 }));
}

static std::string referTo(StringRef prefix) {
  return prefix.empty() ? "{}" : formatv("SCULL_PROGRAM({0})", prefix).str();
}

/// For a string of C++. An octal escape ends after three digits.
static std::string escape(StringRef text) {
  return list(
      text,
      [](unsigned char c) -> std::string {
        if (llvm::isAlnum(static_cast<char>(c)) ||
            StringRef(" .,:'_-/").contains(static_cast<char>(c)))
          return {static_cast<char>(c)};
        return formatv("\\{0}{1}{2}", c / 64, c / 8 % 8, c % 8);
      },
      "");
}

/// Paddle has ops with the likeliest names, and takes what follows `_grad` for
/// the order of a gradient.
static std::string getRegisteredName(StringRef name) {
  std::string whole = ("scull_" + name).str();
  return llvm::join(llvm::split(whole, "_grad"), "_Grad");
}

static std::string writeOperator(const Operator &op, StringRef header) {
  SmallVector<StringRef> programs = {op.forward};
  for (const Operator::Gradients &set : op.gradients)
    programs.append({set.first, set.second});
  llvm::erase(programs, "");
  constexpr StringLiteral kNext = ",\n       ";
  return formatv(kOperator,
                 list(
                     programs,
                     [](StringRef prefix) {
                       return formatv("#include \"{0}.h\"\n", prefix).str();
                     },
                     ""),
                 header, op.name, list(op.inputs, describePort, kNext),
                 list(op.results, describePort, kNext),
                 list(op.sharedSizes,
                      [](const Operator::SharedSize &size) {
                        return formatv("{{{0}, {1}, {2}, {3}}", size.result,
                                       size.dim, size.input, size.inputDim)
                            .str();
                      }),
                 referTo(op.forward),
                 list(
                     op.gradients,
                     [](const Operator::Gradients &set) {
                       return formatv("{{{0}, {1}, {2}}", set.wanted,
                                      referTo(set.first), referTo(set.second))
                           .str();
                     },
                     kNext),
                 escape(op.refusal), getRegisteredName(op.name));
}

static std::string writeModule(const Operator &op) {
  SmallVector<int64_t> floats = findFloats(op.inputs);
  std::string wanted =
      floats.empty() || floats.size() > kMostOptionalGradients
          ? "-1"
          : list(
                llvm::seq(floats.size()),
                [&](size_t bit) {
                  return formatv("(not x{0}.stop_gradient) << {1}", floats[bit],
                                 bit)
                      .str();
                },
                " | ");
  return formatv(kModule, kPythonMark, op.name,
                 list(op.inputs, std::mem_fn(&TensorSpec::str)),
                 list(op.results, std::mem_fn(&TensorSpec::str)),
                 list(llvm::seq(op.inputs.size()),
                      [](size_t index) { return "x" + std::to_string(index); }),
                 wanted, getRegisteredName(op.name),
                 op.results.size() == 1 ? "results[0]" : "tuple(results)");
}

std::vector<SourceFile> paddle::writeSources(const Operator &op) {
  auto quote = [](const std::string &name) { return '"' + name + '"'; };
  SourceFile header = *findDeviceHeader(op.device);
  return {*findHeader("scull-paddle.h"),
          header,
          {op.name + "_op.cc", writeOperator(op, header.name)},
          {op.name + ".py", writeModule(op)},
          {"setup.py",
           formatv(kSetup, kPythonMark, op.name, op.device,
                   list(op.objects, quote), list(op.makefiles, quote))}};
}
