// Prints loops over scalars as one function of C99, a statement for each op.

#include "WriteC.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Support/IndentedOstream.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::scull;

/// A string, since `formatv` only refers to its arguments.
template <typename... Args>
static std::string text(const char *format, Args &&...args) {
  return llvm::formatv(format, std::forward<Args>(args)...);
}

constexpr StringLiteral kPrologue = R"(#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#ifndef SCULL_C_TENSOR
#define SCULL_C_TENSOR
/* Dense and row-major. A mask has a byte for each element. */
typedef struct { void *data; int64_t sizes[32]; } scull_c_tensor;
#define FAIL(code, ...) \
  do { snprintf(message, 512, __VA_ARGS__); status = code; goto done; } while (0)
#define RESERVE(place, bytes) \
  do { free(place); if (!(place = malloc(bytes + 1))) FAIL(1, "out of memory"); } while (0)
#endif

/* `out` starts as zeros, and the caller frees its data, also after a failure. The result is 0,
   or with a message 2 for an element that is out of range and 1 for any other failure. */
)";

/// The C of an op on scalars. $0 is its first operand, $s0 that as a signed
/// integer, and $u0 as an unsigned one of 64 bits, whose overflow is defined.
static StringRef findFormula(Operation *op) {
  static const llvm::StringMap<StringRef> formulas = {
      {"arith.addf", "$0 + $1"},
      {"arith.subf", "$0 - $1"},
      {"arith.mulf", "$0 * $1"},
      {"arith.divf", "$0 / $1"},
      {"arith.remf", "fmod($0, $1)"},
      {"arith.negf", "-$0"},
      {"arith.maximumf",
       "isnan($0) || $0 > $1 || ($0 == $1 && signbit($1)) ? $0 : $1"},
      {"arith.minimumf",
       "isnan($0) || $0 < $1 || ($0 == $1 && signbit($0)) ? $0 : $1"},
      {"arith.maxnumf", "fmax($0, $1)"},
      {"arith.minnumf", "fmin($0, $1)"},
      {"arith.addi", "$u0 + $u1"},
      {"arith.subi", "$u0 - $u1"},
      {"arith.muli", "$u0 * $u1"},
      {"arith.divsi", "$s0 / $s1"},
      {"arith.divui", "$u0 / $u1"},
      {"arith.remsi", "$s0 % $s1"},
      {"arith.remui", "$u0 % $u1"},
      {"arith.maxsi", "$s0 > $s1 ? $0 : $1"},
      {"arith.maxui", "$u0 > $u1 ? $0 : $1"},
      {"arith.minsi", "$s0 < $s1 ? $0 : $1"},
      {"arith.minui", "$u0 < $u1 ? $0 : $1"},
      {"arith.andi", "$0 & $1"},
      {"arith.ori", "$0 | $1"},
      {"arith.xori", "$0 ^ $1"},
      {"arith.shli", "$u0 << ($1 & 63)"},
      {"arith.shrsi", "(int64_t)$s0 >> ($1 & 63)"},
      {"arith.shrui", "$u0 >> ($1 & 63)"},
      {"arith.select", "$0 ? $1 : $2"},
      {"arith.extf", "$0"},
      {"arith.truncf", "$0"},
      {"arith.extsi", "$s0"},
      {"arith.extui", "$0"},
      {"arith.trunci", "$0"},
      {"arith.index_cast", "$s0"},
      {"arith.index_castui", "$0"},
      {"arith.sitofp", "$s0"},
      {"arith.uitofp", "$0"},
      {"arith.fptosi", "(int64_t)$0"},
      {"arith.fptoui", "(uint64_t)$0"},
      {"math.absf", "fabs($0)"},
      {"math.absi", "$s0 < 0 ? -$u0 : $u0"},
      {"math.ceil", "ceil($0)"},
      {"math.copysign", "copysign($0, $1)"},
      {"math.floor", "floor($0)"},
      {"math.fma", "fma($0, $1, $2)"},
      {"math.round", "round($0)"},
      {"math.roundeven", "nearbyint($0)"},
      {"math.sqrt", "sqrt($0)"},
      {"math.trunc", "trunc($0)"}};
  // These two are in the order of their predicates.
  static constexpr StringLiteral kIntegerTests[] = {
      "$0 == $1",   "$0 != $1",  "$s0 < $s1",  "$s0 <= $s1", "$s0 > $s1",
      "$s0 >= $s1", "$u0 < $u1", "$u0 <= $u1", "$u0 > $u1",  "$u0 >= $u1"};
  static constexpr StringLiteral kFloatTests[] = {"0",
                                                  "$0 == $1",
                                                  "$0 > $1",
                                                  "$0 >= $1",
                                                  "$0 < $1",
                                                  "$0 <= $1",
                                                  "islessgreater($0, $1)",
                                                  "!isunordered($0, $1)",
                                                  "!islessgreater($0, $1)",
                                                  "!($0 <= $1)",
                                                  "!($0 < $1)",
                                                  "!($0 >= $1)",
                                                  "!($0 > $1)",
                                                  "$0 != $1",
                                                  "isunordered($0, $1)",
                                                  "1"};
  if (auto test = dyn_cast<arith::CmpIOp>(op))
    return kIntegerTests[llvm::to_underlying(test.getPredicate())];
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return kFloatTests[llvm::to_underlying(test.getPredicate())];
  if (auto cast = dyn_cast<arith::TruncFOp>(op); cast && cast.getRoundingmode())
    return "";
  return formulas.lookup(op->getName().getStringRef());
}

/// Of a scalar, or of the elements of a buffer. Empty if C has no such type.
static std::string toC(Type type) {
  type = getElementTypeOrSelf(type);
  if (type.isIndex())
    return "int64_t";
  if (type.isF32() || type.isF64())
    return type.isF32() ? "float" : "double";
  for (unsigned bits : {1, 8, 16, 32, 64})
    if (type.isInteger(bits))
      return text("uint{0}_t", std::max(bits, 8U));
  return "";
}

static bool hasC(Type type) {
  return !isa<VectorType>(type) && !toC(type).empty();
}

static std::string toLiteral(Attribute number) {
  if (auto integer = dyn_cast<IntegerAttr>(number))
    return text("{0}u", integer.getValue().getZExtValue());
  double real = cast<FloatAttr>(number).getValueAsDouble();
  if (std::isnan(real))
    return "NAN";
  if (std::isinf(real))
    return real > 0 ? "INFINITY" : "-INFINITY";
  // Hexadecimal digits lose nothing.
  char digits[32];
  APFloat(real).convertToHexString(digits, 0, /*UpperCase=*/false,
                                   APFloat::rmNearestTiesToEven);
  return digits;
}

namespace {
/// Element [i, j] is `base[offset + i * strides[0] + j * strides[1]]`. All of
/// these are expressions of C.
struct Buffer {
  std::string base, offset;
  SmallVector<std::string> sizes, strides;
};

class Writer {
public:
  explicit Writer(raw_ostream &stream) : out(stream) {}
  LogicalResult writeFunction(Operation *function, StringRef symbol);

private:
  LogicalResult writeBlock(Block &block);
  LogicalResult writeOp(Operation *op);
  LogicalResult writeLoop(scf::ForOp loop);
  LogicalResult writeBranch(scf::IfOp branch);
  LogicalResult writeFormula(Operation *op);
  void writeFailure(StringRef condition, int status, StringRef message,
                    ArrayRef<std::string> values);

  /// Gives the name of a new variable.
  std::string declare(StringRef type, StringRef value) {
    std::string name = text("v{0}", variables++);
    out << type << " " << name << " = " << value << ";\n";
    return name;
  }
  void define(Value result, StringRef value) {
    names[result] = declare(toC(result.getType()), value);
  }
  void defineDense(Value buffer, StringRef data, ArrayRef<std::string> sizes);
  /// `place` is the pointer that owns the memory.
  void allocate(Value buffer, ValueRange openSizes, StringRef place);

  std::string get(OpFoldResult value) {
    if (auto known = dyn_cast<Attribute>(value))
      return text("{0}LL", cast<IntegerAttr>(known).getInt());
    return names.at(cast<Value>(value));
  }
  template <typename Range>
  SmallVector<std::string> getAll(const Range &values) {
    SmallVector<std::string> all;
    for (auto value : values)
      all.push_back(get(value));
    return all;
  }
  std::string locate(Value buffer, ArrayRef<std::string> indices) {
    std::string sum = buffers.at(buffer).offset;
    for (auto [index, stride] : llvm::zip(indices, buffers.at(buffer).strides))
      sum += text(" + {0} * {1}", index, stride);
    return sum;
  }
  std::string getElement(Value buffer, ValueRange indices = {}) {
    return text("{0}[{1}]", buffers.at(buffer).base,
                locate(buffer, getAll(indices)));
  }

  raw_indented_ostream out;
  DenseMap<Value, std::string> names;
  DenseMap<Value, Buffer> buffers;
  int variables = 0, temporaries = 0;
};
} // namespace

/// Names the op that the user wrote, which each location still holds.
static LogicalResult refuse(Operation *op) {
  InFlightDiagnostic error = emitError(op->getLoc());
  if (auto source = op->getLoc()->findInstanceOf<NameLoc>())
    error << "'" << source.getName().strref() << "' op ";
  else
    error << "the program ";
  return error << "needs '" << op->getName()
               << "', which the target c does not have";
}

void Writer::defineDense(Value buffer, StringRef data,
                         ArrayRef<std::string> sizes) {
  SmallVector<std::string> strides(sizes.size(), "1");
  for (size_t dim = sizes.size(); dim > 1; --dim)
    strides[dim - 2] =
        declare("int64_t", sizes[dim - 1] + " * " + strides[dim - 1]);
  buffers[buffer] = {declare(toC(buffer.getType()) + "*", data), "0",
                     llvm::to_vector(sizes), strides};
}

void Writer::allocate(Value buffer, ValueRange openSizes, StringRef place) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<std::string> sizes =
      getAll(getMixedValues(type.getShape(), openSizes, type.getContext()));
  std::string bytes = text("sizeof({0})", toC(type));
  for (const std::string &size : sizes)
    bytes += " * " + size;
  out << "RESERVE(" << place << ", " << bytes << ");\n";
  defineDense(buffer, place, sizes);
}

/// A message holds the user's names and paths, so each character that could
/// mean something to C or to printf is spelt out.
void Writer::writeFailure(StringRef condition, int status, StringRef message,
                          ArrayRef<std::string> values) {
  std::string format, arguments;
  while (!message.empty()) {
    if (!values.empty() && message.consume_front("{}")) {
      format += "%lld";
      arguments += ", (long long)" + values.consume_front();
      continue;
    }
    unsigned char c = message.front();
    message = message.drop_front();
    if (llvm::isAlnum(c) || StringRef(" ',.:_-").contains(c))
      format += c;
    else
      format += c == '%' ? "%%" : text("\\{0}{1}{2}", c / 64, c / 8 % 8, c % 8);
  }
  out << text("if ({0}) FAIL({1}, \"{2}\"{3});\n", condition, status, format,
              arguments);
}

LogicalResult Writer::writeFormula(Operation *op) {
  StringRef formula = findFormula(op);
  if (formula.empty())
    return refuse(op);
  std::string value;
  while (formula.contains('$')) {
    auto [before, after] = formula.split('$');
    bool isSigned = after.consume_front("s"),
         isUnsigned = after.consume_front("u");
    Value operand = op->getOperand(after.front() - '0');
    value += before;
    if (isSigned && operand.getType().isInteger(1))
      value += "-";
    else if (isSigned && operand.getType().isInteger())
      value += text("(int{0}_t)", operand.getType().getIntOrFloatBitWidth());
    else if (isUnsigned)
      value += "(uint64_t)";
    value += get(operand);
    formula = after.drop_front();
  }
  value += formula;
  bool isMask = op->getResult(0).getType().isInteger(1);
  define(op->getResult(0), isMask ? "(" + value + ") & 1" : value);
  return success();
}

LogicalResult Writer::writeLoop(scf::ForOp loop) {
  for (auto [result, first] : llvm::zip(loop.getResults(), loop.getInitArgs()))
    define(result, get(first));
  std::string index = names[loop.getInductionVar()] = text("i{0}", variables++);
  out << text("for (int64_t {0} = {1}; {0} < {2}; {0} += {3}) ", index,
              get(loop.getLowerBound()), get(loop.getUpperBound()),
              get(loop.getStep()));
  return writeBlock(*loop.getBody());
}

LogicalResult Writer::writeBranch(scf::IfOp branch) {
  for (Value result : branch.getResults())
    define(result, "0");
  out << "if (" << get(branch.getCondition()) << ") ";
  if (failed(writeBlock(*branch.thenBlock())))
    return failure();
  if (!branch.elseBlock())
    return success();
  out << "else ";
  return writeBlock(*branch.elseBlock());
}

LogicalResult Writer::writeOp(Operation *op) {
  // A 16-bit float is only ever its bits.
  if (auto cast = dyn_cast<arith::BitcastOp>(op);
      cast && cast.getType().getIntOrFloatBitWidth() == 16) {
    std::string bits = get(cast.getIn());
    names[cast] = bits;
    return success();
  }
  if (!llvm::all_of(op->getOperandTypes(), hasC) ||
      !llvm::all_of(op->getResultTypes(), hasC))
    return refuse(op);
  // Which buffer a value is must be known while writing.
  if (isa<arith::SelectOp, scf::ForOp, scf::IfOp>(op) &&
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<MemRefType>))
    return refuse(op);
  Value result = op->getNumResults() ? op->getResult(0) : Value();
  LogicalResult outcome = success();
  TypeSwitch<Operation *>(op)
      .Case([&](scf::ForOp op) { outcome = writeLoop(op); })
      .Case([&](scf::IfOp op) { outcome = writeBranch(op); })
      .Case([&](arith::ConstantOp op) {
        define(result, toLiteral(op.getValue()));
      })
      .Case([&](arith::BitcastOp op) {
        define(result, "0");
        out << text("memcpy(&{0}, &{1}, sizeof {0});\n", get(result),
                    get(op.getIn()));
      })
      .Case([&](memref::LoadOp op) {
        define(result, getElement(op.getMemRef(), op.getIndices()));
      })
      .Case([&](memref::StoreOp op) {
        out << getElement(op.getMemRef(), op.getIndices()) << " = "
            << get(op.getValue()) << ";\n";
      })
      .Case([&](plan::ReadOp op) {
        define(result, text("{0} ? {1} : 0", get(op.getMask()),
                            getElement(op.getSource(), op.getIndex())));
      })
      .Case([&](memref::DimOp op) {
        if (std::optional<int64_t> dim = op.getConstantIndex())
          define(result, buffers.at(op.getSource()).sizes[*dim]);
        else
          outcome = refuse(op);
      })
      .Case([&](memref::CastOp op) {
        Buffer same = buffers.at(op.getSource());
        buffers[result] = same;
      })
      .Case([&](memref::ReinterpretCastOp op) {
        Buffer view = {
            buffers.at(op.getSource()).base, get(op.getMixedOffsets().front()),
            getAll(op.getMixedSizes()), getAll(op.getMixedStrides())};
        buffers[result] = view;
      })
      .Case([&](memref::SubViewOp op) {
        if (!op.hasUnitStride() || op.getDroppedDims().any()) {
          outcome = refuse(op);
          return;
        }
        Buffer part = buffers.at(op.getSource());
        part.offset = declare(
            "int64_t", locate(op.getSource(), getAll(op.getMixedOffsets())));
        part.sizes = getAll(op.getMixedSizes());
        buffers[result] = part;
      })
      .Case([&](memref::AllocOp op) {
        allocate(result, op.getDynamicSizes(),
                 text("held[{0}]", temporaries++));
      })
      .Case([&](memref::GetGlobalOp op) {
        auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
            op, op.getNameAttr());
        std::string array = text("constant{0}", variables++);
        out << "static " << toC(op.getType()) << " " << array << "[] = {";
        for (Attribute element :
             global.getConstantInitValue().getValues<Attribute>())
          out << toLiteral(element) << ",\n";
        // C has no empty arrays.
        out << "0};\n";
        defineDense(result, array,
                    getAll(getAsIndexOpFoldResult(op.getContext(),
                                                  op.getType().getShape())));
      })
      .Case([&](rt::ResultOp op) {
        allocate(result, op.getSizes(), text("out[{0}].data", op.getIndex()));
        for (auto [dim, size] : llvm::enumerate(buffers.at(result).sizes))
          out << text("out[{0}].sizes[{1}] = {2};\n", op.getIndex(), dim, size);
      })
      .Case([&](rt::RequireOp op) {
        writeFailure("!" + get(op.getCondition()), 1, op.getMessage(),
                     getAll(op.getValues()));
      })
      .Case([&](rt::CheckOp op) {
        SmallVector<std::string> values = {getElement(op.getValue())};
        values.append(getAll(op.getSizes()));
        writeFailure(getElement(op.getCount()), 2, op.getMessage(), values);
      })
      .Default([&](Operation *op) { outcome = writeFormula(op); });
  return outcome;
}

LogicalResult Writer::writeBlock(Block &block) {
  auto braces = out.scope("{\n", "}\n");
  if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp()))
    for (auto [carried, result] :
         llvm::zip(loop.getRegionIterArgs(), loop.getResults()))
      define(carried, get(result));
  for (Operation &op : block.without_terminator())
    if (failed(writeOp(&op)))
      return failure();
  for (auto [result, value] : llvm::zip(block.getParentOp()->getResults(),
                                        block.getTerminator()->getOperands()))
    out << get(result) << " = " << get(value) << ";\n";
  return success();
}

LogicalResult Writer::writeFunction(Operation *function, StringRef symbol) {
  int count = 0;
  function->walk([&](memref::AllocOp) { ++count; });
  out << kPrologue << "int " << symbol
      << "(const scull_c_tensor *in, scull_c_tensor *out, char message[512]) ";
  auto braces = out.scope("{\n", "}\n");
  out << "int status = 0;\nvoid *held[" << count + 1 << "] = {0};\n";
  Block &body = function->getRegion(0).front();
  for (BlockArgument argument : body.getArguments()) {
    std::string tensor = text("in[{0}]", argument.getArgNumber());
    SmallVector<std::string> sizes;
    for (auto [dim, size] :
         llvm::enumerate(cast<MemRefType>(argument.getType()).getShape()))
      sizes.push_back(size < 0 ? text("{0}.sizes[{1}]", tensor, dim)
                               : text("{0}LL", size));
    defineDense(argument, tensor + ".data", sizes);
  }
  if (failed(writeBlock(body)))
    return failure();
  out << "done:\nfor (int i = 0; i < " << count << "; ++i) free(held[i]);\n"
      << "return status;\n";
  return success();
}

FailureOr<std::string> writeC(ModuleOp module, StringRef entry,
                              StringRef symbol) {
  std::string source;
  llvm::raw_string_ostream stream(source);
  if (failed(Writer(stream).writeFunction(module.lookupSymbol(entry), symbol)))
    return failure();
  return source;
}
