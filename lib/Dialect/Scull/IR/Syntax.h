//===- Syntax.h - The custom parts of the ops' text form --------*- C++ -*-===//
//
// `custom<Name>` in an assembly format calls parseName and printName.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_DIALECT_SCULL_IR_SYNTAX_H
#define SCULL_LIB_DIALECT_SCULL_IR_SYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace mlir::scull {

/// Parses a function type, or the one type of every operand and result. `types`
/// are those of the operands, then those of the last `numResults` results.
ParseResult parseTypes(OpAsmParser &parser, ArrayRef<Type *> types,
                       size_t numResults);
void printTypes(OpAsmPrinter &printer, ArrayRef<Type> types, size_t numResults);

template <typename... Types>
ParseResult parseSignature(OpAsmParser &parser, size_t numResults,
                           Types &...types) {
  return parseTypes(parser, {&types...}, numResults);
}

template <typename... Types>
void printSignature(OpAsmPrinter &printer, Operation *, size_t numResults,
                    Types... types) {
  printTypes(printer, {Type(types)...}, numResults);
}

/// Parses `2`, `2.5`, `1e-5`, `inf`, `-inf` or `nan`.
ParseResult parseReal(OpAsmParser &parser, FloatAttr &real);
void printReal(OpAsmPrinter &printer, Operation *, FloatAttr real);

/// Parses `[1:5, ::-1]`. An end that is left out lies past every index.
ParseResult parseRanges(OpAsmParser &parser, DenseI64ArrayAttr &starts,
                        DenseI64ArrayAttr &stops, DenseI64ArrayAttr &steps);
void printRanges(OpAsmPrinter &printer, Operation *, ArrayRef<int64_t> starts,
                 ArrayRef<int64_t> stops, ArrayRef<int64_t> steps);

ParseResult parseSetting(OpAsmParser &parser, FloatAttr &setting);
ParseResult parseSetting(OpAsmParser &parser, IntegerAttr &setting);
ParseResult parseSetting(OpAsmParser &parser, BoolAttr &setting);
ParseResult parseSetting(OpAsmParser &parser, StringAttr &setting);
ParseResult parseSetting(OpAsmParser &parser, DenseI64ArrayAttr &setting);
ParseResult parseSetting(OpAsmParser &parser, DenseF64ArrayAttr &setting);
/// Parses `1` or `[1, 2]`.
ParseResult parseSetting(OpAsmParser &parser, Attribute &axes);

ParseResult parseSettingList(OpAsmParser &parser, StringRef names,
                             ArrayRef<std::function<ParseResult()>> parsers);
void printSettingList(OpAsmPrinter &printer, StringRef names,
                      ArrayRef<Attribute> settings,
                      function_ref<Attribute(StringRef)> getDefault);

/// Parses `a = 1, b = true`, in any order. Spaces separate the `names`.
template <typename... Attrs>
ParseResult parseSettings(OpAsmParser &parser, StringRef names,
                          Attrs &...settings) {
  return parseSettingList(parser, names,
                          {[&] { return parseSetting(parser, settings); }...});
}

/// Leaves out those that have their default.
template <typename Op, typename... Attrs>
void printSettings(OpAsmPrinter &printer, Op op, StringRef names,
                   Attrs... settings) {
  typename Op::Properties defaults;
  Op::populateDefaultProperties(op->getName(), defaults);
  printSettingList(printer, names, {Attribute(settings)...},
                   [&](StringRef name) {
                     return Op::getInherentAttr(op.getContext(), defaults, name)
                         .value_or(Attribute());
                   });
}

} // namespace mlir::scull

#endif // SCULL_LIB_DIALECT_SCULL_IR_SYNTAX_H
