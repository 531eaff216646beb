//===- ScullDialect.cpp - Registration, syntax and the common rules -------===//

#include "scull/Dialect/Scull/IR/Scull.h"

#include "scull/Support/Limits.h"
#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;

#include "scull/Dialect/Scull/IR/ScullDialect.cpp.inc"
#include "scull/Dialect/Scull/IR/ScullEnums.cpp.inc"
#include "scull/Dialect/Scull/IR/ScullInterfaces.cpp.inc"

void ScullDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "scull/Dialect/Scull/IR/ScullOps.cpp.inc"
      >();
}

Operation *ScullDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  if (auto elements = dyn_cast<ElementsAttr>(value))
    return elements.getType() == type
               ? ConstantOp::create(builder, loc, elements)
               : nullptr;
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

Type scull::getComputeType(Type elementType) {
  return elementType.isF16() || elementType.isBF16()
             ? Float32Type::get(elementType.getContext())
             : elementType;
}

Location scull::getNamedLocation(Operation *op) {
  auto named = dyn_cast<NameLoc>(op->getLoc());
  if (named && named.getName().strref().contains('.'))
    return named;
  return NameLoc::get(op->getName().getIdentifier(), op->getLoc());
}

int64_t scull::getPlacementAxis(Operation *op) {
  auto axis = op->getAttrOfType<IntegerAttr>("axis");
  return axis ? axis.getInt() : -1;
}

LogicalResult
scull::verifyTensorType(Type type,
                        function_ref<InFlightDiagnostic()> emitError) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getEncoding())
    return emitError() << "must be a ranked tensor with no encoding, but is "
                       << type;
  Type element = tensor.getElementType();
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element) &&
      !element.isSignlessInteger(1) && !element.isSignlessInteger(32) &&
      !element.isSignlessInteger(64))
    return emitError() << "has element type " << element
                       << ", not f16, bf16, f32, f64, i1, i32 or i64";
  if (tensor.getRank() > kMaxRank)
    return emitError() << "has rank " << tensor.getRank()
                       << ", above the limit of " << kMaxRank;
  // Sizes of 0 count as 1, so that the strides of an empty tensor fit too.
  int64_t bytes = llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
  for (int64_t size : tensor.getShape())
    if (llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes) ||
        bytes > kMaxTensorBytes)
      return emitError() << "is too large: the size of " << type
                         << " overflows the limit of "
                         << formatBytes(kMaxTensorBytes);
  return success();
}

LogicalResult scull::detail::verifyCommonRules(Operation *op) {
  // A misspelt attribute would otherwise silently leave the default in force.
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().strref().contains('.'))
      return op->emitOpError("has no attribute named ") << attribute.getName();
  for (OpResult result : op->getResults())
    if (isa<TensorType>(result.getType()) &&
        failed(verifyTensorType(result.getType(), [&] {
          return op->emitOpError("result ") << result.getResultNumber() << " ";
        })))
      return failure();
  return success();
}

LogicalResult scull::detail::verifySizes(Operation *op, ValueRange sizes) {
  size_t expected = getTensorType(op->getResult(0)).getNumDynamicDims();
  if (sizes.size() == expected)
    return success();
  return op->emitOpError("needs one size for each ? of its result: ")
         << expected << ", not " << sizes.size();
}

/// Parses a function type, or the one type of every operand and result. `types`
/// are those of the operands, then those of the last `numResults` results.
static ParseResult parseTypes(OpAsmParser &parser, ArrayRef<Type *> types,
                              size_t numResults) {
  SMLoc loc = parser.getCurrentLocation();
  Type type;
  if (parser.parseType(type))
    return failure();
  SmallVector<Type> parsed(types.size(), type);
  if (auto function = dyn_cast<FunctionType>(type)) {
    size_t numOperands = types.size() - numResults;
    if (function.getNumInputs() != numOperands ||
        function.getNumResults() != numResults)
      return parser.emitError(loc, "expected the types of ")
             << countOf(numOperands, "operand") << " and "
             << countOf(numResults, "result");
    parsed.assign(function.getInputs());
    llvm::append_range(parsed, function.getResults());
  }
  for (auto [slot, value] : llvm::zip_equal(types, parsed))
    *slot = value;
  return success();
}

template <typename... Types>
static ParseResult parseSignature(OpAsmParser &parser, size_t numResults,
                                  Types &...types) {
  return parseTypes(parser, {&types...}, numResults);
}

template <typename... Types>
static void printSignature(OpAsmPrinter &printer, Operation *,
                           size_t numResults, Types... types) {
  SmallVector<Type> all = {types...};
  if (llvm::all_equal(all))
    printer << all.front();
  else
    printer.printFunctionalType(ArrayRef(all).drop_back(numResults),
                                ArrayRef(all).take_back(numResults));
}

/// Parses the rest of `1e-5`, which MLIR's lexer takes for several tokens.
static ParseResult parseExponent(OpAsmParser &parser, const char *start,
                                 double &value) {
  const char *next = parser.getCurrentLocation().getPointer();
  if (llvm::toLower(*next) != 'e' || !llvm::isDigit(next[-1]))
    return success();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  if (int64_t exponent = 0; word.size() == 1 && ((parser.parseOptionalMinus() &&
                                                  parser.parseOptionalPlus()) ||
                                                 parser.parseInteger(exponent)))
    return parser.emitError(SMLoc::getFromPointer(next),
                            "expected an exponent");
  value = std::strtod(start, nullptr);
  return success();
}

/// Parses `2`, `2.5`, `1e-5`, `inf`, `-inf` or `nan`.
static ParseResult parseReal(OpAsmParser &parser, FloatAttr &real) {
  bool negative = succeeded(parser.parseOptionalMinus());
  double value = 0;
  APInt integer;
  const char *start = parser.getCurrentLocation().getPointer();
  if (succeeded(parser.parseOptionalKeyword("inf"))) {
    value = INFINITY;
  } else if (succeeded(parser.parseOptionalKeyword("nan"))) {
    value = NAN;
  } else if (StringRef(start, 2) != "0x" &&
             parser.parseOptionalInteger(integer).has_value()) {
    value = integer.signedRoundToDouble();
    if (parseExponent(parser, start, value))
      return failure();
  } else if (parser.parseFloat(value)) {
    return failure();
  }
  real = parser.getBuilder().getF64FloatAttr(negative ? -value : value);
  return success();
}

static void printReal(OpAsmPrinter &printer, Operation *, FloatAttr real) {
  std::string text = formatNumber(real.getValueAsDouble());
  // MLIR reads an exponent only after a decimal point.
  if (size_t exponent = text.find('e');
      exponent != std::string::npos && !StringRef(text).contains('.'))
    text.insert(exponent, ".0");
  printer << text;
}

/// Parses `[1:5, ::-1]`. An end that is left out lies past every index.
static ParseResult parseRanges(OpAsmParser &parser, DenseI64ArrayAttr &starts,
                               DenseI64ArrayAttr &stops,
                               DenseI64ArrayAttr &steps) {
  std::array<SmallVector<int64_t>, 3> lists;
  auto parseRange = [&]() -> ParseResult {
    std::array<std::optional<int64_t>, 3> parts;
    for (size_t part = 0; part < parts.size(); ++part) {
      if (part == 1 && parser.parseColon())
        return failure();
      if (part == 2 && parser.parseOptionalColon())
        break;
      int64_t number = 0;
      OptionalParseResult parsed = parser.parseOptionalInteger(number);
      if (parsed.has_value() && failed(*parsed))
        return failure();
      if (parsed.has_value())
        parts[part] = number;
    }
    bool backwards = parts[2].value_or(1) < 0;
    lists[0].push_back(parts[0].value_or(backwards ? INT64_MAX : 0));
    lists[1].push_back(parts[1].value_or(backwards ? INT64_MIN : INT64_MAX));
    lists[2].push_back(parts[2].value_or(1));
    return success();
  };
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square,
                                     parseRange))
    return failure();
  starts = parser.getBuilder().getDenseI64ArrayAttr(lists[0]);
  stops = parser.getBuilder().getDenseI64ArrayAttr(lists[1]);
  steps = parser.getBuilder().getDenseI64ArrayAttr(lists[2]);
  return success();
}

static void printRanges(OpAsmPrinter &printer, Operation *,
                        ArrayRef<int64_t> starts, ArrayRef<int64_t> stops,
                        ArrayRef<int64_t> steps) {
  printer << '[';
  llvm::interleaveComma(llvm::zip(starts, stops, steps), printer,
                        [&](auto range) {
                          auto [start, stop, step] = range;
                          if (start != (step < 0 ? INT64_MAX : 0))
                            printer << start;
                          printer << ':';
                          if (stop != (step < 0 ? INT64_MIN : INT64_MAX))
                            printer << stop;
                          if (step != 1)
                            printer << ':' << step;
                        });
  printer << ']';
}

#define GET_OP_CLASSES
#include "scull/Dialect/Scull/IR/ScullOps.cpp.inc"
