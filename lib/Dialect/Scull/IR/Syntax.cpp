//===- Syntax.cpp - The custom parts of the ops' text form ----------------===//

#include "Syntax.h"

#include "scull/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scull;

ParseResult scull::parseTypes(OpAsmParser &parser, ArrayRef<Type *> types,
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

void scull::printTypes(OpAsmPrinter &printer, ArrayRef<Type> types,
                       size_t numResults) {
  if (llvm::all_equal(types))
    printer << types.front();
  else
    printer.printFunctionalType(types.drop_back(numResults),
                                types.take_back(numResults));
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

ParseResult scull::parseReal(OpAsmParser &parser, FloatAttr &real) {
  bool negative = succeeded(parser.parseOptionalMinus());
  double value = 0;
  APInt integer;
  const char *start = parser.getCurrentLocation().getPointer();
  if (succeeded(parser.parseOptionalKeyword("inf"))) {
    value = INFINITY;
  } else if (succeeded(parser.parseOptionalKeyword("nan"))) {
    value = NAN;
  } else if (llvm::isDigit(*start) && StringRef(start, 2) != "0x" &&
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

void scull::printReal(OpAsmPrinter &printer, Operation *, FloatAttr real) {
  std::string text = formatNumber(real.getValueAsDouble());
  // MLIR reads an exponent only after a decimal point.
  if (size_t exponent = text.find('e');
      exponent != std::string::npos && !StringRef(text).contains('.'))
    text.insert(exponent, ".0");
  printer << text;
}

ParseResult scull::parseRanges(OpAsmParser &parser, DenseI64ArrayAttr &starts,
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

void scull::printRanges(OpAsmPrinter &printer, Operation *,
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

ParseResult scull::parseSetting(OpAsmParser &parser, FloatAttr &setting) {
  return parseReal(parser, setting);
}

ParseResult scull::parseSetting(OpAsmParser &parser, IntegerAttr &setting) {
  // MLIR would take `true` for -1.
  if (llvm::isAlpha(*parser.getCurrentLocation().getPointer()))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected integer value");
  int64_t number = 0;
  if (parser.parseInteger(number))
    return failure();
  setting = parser.getBuilder().getI64IntegerAttr(number);
  return success();
}

ParseResult scull::parseSetting(OpAsmParser &parser, BoolAttr &setting) {
  return parser.parseAttribute(setting);
}

ParseResult scull::parseSetting(OpAsmParser &parser, StringAttr &setting) {
  // With a type given, a colon that follows is left for the op's signature.
  return parser.parseAttribute(setting, parser.getBuilder().getNoneType());
}

ParseResult scull::parseSetting(OpAsmParser &parser,
                                DenseI64ArrayAttr &setting) {
  setting = cast_if_present<DenseI64ArrayAttr>(
      DenseI64ArrayAttr::parse(parser, Type()));
  return success(setting != nullptr);
}

ParseResult scull::parseSetting(OpAsmParser &parser,
                                DenseF64ArrayAttr &setting) {
  SmallVector<double> numbers;
  auto parseNumber = [&] {
    FloatAttr real;
    ParseResult result = parseReal(parser, real);
    if (succeeded(result))
      numbers.push_back(real.getValueAsDouble());
    return result;
  };
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square,
                                     parseNumber))
    return failure();
  setting = parser.getBuilder().getDenseF64ArrayAttr(numbers);
  return success();
}

ParseResult scull::parseSetting(OpAsmParser &parser, Attribute &axes) {
  auto parse = [&](auto setting) {
    ParseResult result = parseSetting(parser, setting);
    axes = setting;
    return result;
  };
  return *parser.getCurrentLocation().getPointer() == '['
             ? parse(DenseI64ArrayAttr())
             : parse(IntegerAttr());
}

ParseResult
scull::parseSettingList(OpAsmParser &parser, StringRef names,
                        ArrayRef<std::function<ParseResult()>> parsers) {
  SmallVector<StringRef> known, seen;
  names.split(known, ' ');
  do {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (failed(parser.parseOptionalKeyword(&name)))
      return seen.empty() ? success()
                          : parser.emitError(loc, "expected an attribute");
    const StringRef *found = llvm::find(known, name);
    if (found == known.end())
      return parser.emitError(loc, "has no attribute named '")
             << name << "': it has " << llvm::join(known, ", ");
    if (llvm::is_contained(seen, name))
      return parser.emitError(loc, "names '") << name << "' twice";
    seen.push_back(name);
    if (parser.parseEqual() || parsers[found - known.begin()]())
      return failure();
  } while (succeeded(parser.parseOptionalComma()));
  return success();
}

void scull::printSettingList(OpAsmPrinter &printer, StringRef names,
                             ArrayRef<Attribute> settings,
                             function_ref<Attribute(StringRef)> getDefault) {
  StringRef separator = " ";
  for (Attribute setting : settings) {
    StringRef name;
    std::tie(name, names) = names.split(' ');
    if (!setting || setting == getDefault(name))
      continue;
    printer << std::exchange(separator, ", ") << name << " = ";
    TypeSwitch<Attribute>(setting)
        .Case([&](FloatAttr real) { printReal(printer, nullptr, real); })
        .Case([&](DenseI64ArrayAttr list) { list.print(printer); })
        .Case([&](DenseF64ArrayAttr list) {
          printer << '[';
          llvm::interleaveComma(list.asArrayRef(), printer, [&](double real) {
            printReal(printer, nullptr,
                      Builder(list.getContext()).getF64FloatAttr(real));
          });
          printer << ']';
        })
        .Default(
            [&](Attribute) { printer.printAttributeWithoutType(setting); });
  }
}
