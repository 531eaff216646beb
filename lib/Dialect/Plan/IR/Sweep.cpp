//===- Sweep.cpp - plan.sweep and the ops of its body ---------------------===//

#include "scull/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;
using namespace mlir::scull::plan;

static bool areDistinctDims(ArrayRef<int64_t> dims, int64_t rank) {
  return llvm::all_of(dims, [&](int64_t dim) {
    return dim >= 0 && dim < rank && llvm::count(dims, dim) == 1;
  });
}

/// The type that the body sees for `operand`.
static Type getSliceType(const SweepOperand &operand, ArrayRef<int64_t> slice) {
  auto type = cast<ShapedType>(operand.value.getType());
  SmallVector<int64_t> shape(type.getShape());
  for (auto [size, dim] : llvm::zip(shape, operand.dims))
    if (slice[dim] != SweepOp::kWhole)
      size = ShapedType::kDynamic;
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return type.clone(shape);
  return MemRefType::get(
      shape, type.getElementType(),
      StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic,
                             memref.getStridesAndOffset().first));
}

/// Fills in everything but the body.
static void describeSweep(Builder &builder, OperationState &state,
                          ArrayRef<OpFoldResult> domain,
                          ArrayRef<int64_t> slice,
                          ArrayRef<SweepOperand> inputs,
                          ArrayRef<SweepOperand> outputs, Value condition) {
  auto [staticDomain, dynamicDomain] = decomposeMixedValues(domain);
  state.addOperands(dynamicDomain);
  SmallVector<Attribute> dims;
  for (const SweepOperand &operand :
       llvm::concat<const SweepOperand>(inputs, outputs)) {
    state.addOperands(operand.value);
    dims.push_back(builder.getDenseI64ArrayAttr(operand.dims));
  }
  if (condition)
    state.addOperands(condition);
  SmallVector<int64_t> combiners;
  for (const SweepOperand &output : outputs) {
    combiners.push_back(static_cast<int64_t>(output.combiner));
    if (isa<TensorType>(output.value.getType()))
      state.addTypes(output.value.getType());
  }
  auto &properties = state.getOrAddProperties<SweepOp::Properties>();
  properties.operandSegmentSizes = {static_cast<int32_t>(dynamicDomain.size()),
                                    static_cast<int32_t>(inputs.size()),
                                    static_cast<int32_t>(outputs.size()),
                                    condition ? 1 : 0};
  properties.static_domain = builder.getDenseI64ArrayAttr(staticDomain);
  properties.slice = builder.getDenseI64ArrayAttr(slice);
  properties.operand_dims = builder.getArrayAttr(dims);
  properties.combiners = builder.getDenseI64ArrayAttr(combiners);
}

void SweepOp::build(OpBuilder &builder, OperationState &state,
                    ArrayRef<OpFoldResult> domain, ArrayRef<int64_t> slice,
                    ArrayRef<SweepOperand> inputs,
                    ArrayRef<SweepOperand> outputs, Value condition) {
  describeSweep(builder, state, domain, slice, inputs, outputs, condition);
  Block &body = state.addRegion()->emplaceBlock();
  for (const SweepOperand &operand :
       llvm::concat<const SweepOperand>(inputs, outputs))
    body.addArgument(getSliceType(operand, slice), operand.value.getLoc());
}

SmallVector<OpFoldResult> SweepOp::getDomain() {
  return getMixedValues(getStaticDomain(), getDynamicDomain(), getContext());
}

SmallVector<SweepOperand> SweepOp::getSweepOperands() {
  SmallVector<SweepOperand> operands;
  for (auto [value, dims] :
       llvm::zip(getOperands().drop_front(getDynamicDomain().size()),
                 getOperandDims().getAsRange<DenseI64ArrayAttr>()))
    operands.push_back({value, llvm::to_vector(dims.asArrayRef())});
  for (auto [index, combiner] : llvm::enumerate(getCombiners()))
    operands[getInputs().size() + index].combiner =
        static_cast<Combiner>(combiner);
  return operands;
}

void SweepOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
    if (isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

void ReadOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (isa<MemRefType>(getSource().getType()))
    effects.emplace_back(MemoryEffects::Read::get(), &getSourceMutable());
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

static bool isStrided(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return isa<RankedTensorType>(type) || (memref && memref.isStrided());
}

/// Parses `keyword(%slice = %value[0, 1] combiner : type, ...)`.
static ParseResult
parseOperands(OpAsmParser &parser, StringRef keyword, ArrayRef<int64_t> slice,
              SmallVectorImpl<SweepOperand> &operands,
              SmallVectorImpl<OpAsmParser::Argument> &arguments) {
  auto parseOne = [&]() -> ParseResult {
    SweepOperand &operand = operands.emplace_back();
    OpAsmParser::UnresolvedOperand name;
    if (parser.parseArgument(arguments.emplace_back()) || parser.parseEqual() ||
        parser.parseOperand(name) ||
        parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square, [&] {
          return parser.parseInteger(operand.dims.emplace_back());
        }))
      return failure();
    if (StringRef word; succeeded(parser.parseOptionalKeyword(&word))) {
      std::optional<Combiner> combiner = arith::symbolizeAtomicRMWKind(word);
      if (!combiner)
        return parser.emitError(name.location, "unknown combiner ") << word;
      operand.combiner = *combiner;
    }
    Type type;
    SmallVector<Value, 1> resolved;
    if (parser.parseColonType(type) ||
        parser.resolveOperand(name, type, resolved))
      return failure();
    if (!isStrided(type) || !areDistinctDims(operand.dims, std::ssize(slice)))
      return parser.emitError(name.location, "expected a tensor or a strided "
                                             "memref, along distinct "
                                             "dimensions of the domain");
    operand.value = resolved.front();
    arguments.back().type = getSliceType(operand, slice);
    return success();
  };
  return failure(
      parser.parseKeyword(keyword) ||
      parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren, parseOne));
}

ParseResult SweepOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> sizeNames;
  DenseI64ArrayAttr staticDomain;
  SmallVector<Value> sizes;
  SmallVector<int64_t> slice;
  auto parseExtent = [&]() -> ParseResult {
    slice.push_back(kWhole);
    return failure(parser.parseOptionalKeyword("whole") &&
                   parser.parseInteger(slice.back()));
  };
  SmallVector<SweepOperand> inputs, outputs;
  SmallVector<OpAsmParser::Argument> arguments;
  OpAsmParser::UnresolvedOperand conditionName;
  SmallVector<Value, 1> condition;
  Builder &builder = parser.getBuilder();
  if (parseDynamicIndexList(parser, sizeNames, staticDomain) ||
      parser.resolveOperands(sizeNames, builder.getIndexType(), sizes) ||
      parser.parseKeyword("slice") ||
      parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square,
                                     parseExtent) ||
      (succeeded(parser.parseOptionalKeyword("when")) &&
       (parser.parseOperand(conditionName) ||
        parser.resolveOperand(conditionName, builder.getI1Type(),
                              condition))) ||
      parseOperands(parser, "ins", slice, inputs, arguments) ||
      parseOperands(parser, "outs", slice, outputs, arguments) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  describeSweep(builder, state, getMixedValues(staticDomain, sizes, builder),
                slice, inputs, outputs,
                condition.empty() ? Value() : condition.front());
  return parser.parseRegion(*state.addRegion(), arguments);
}

void SweepOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printDynamicIndexList(printer, *this, getDynamicDomain(), getStaticDomain());
  printer << " slice [";
  llvm::interleaveComma(getSlice(), printer, [&](int64_t extent) {
    printer << (extent == kWhole ? "whole" : std::to_string(extent));
  });
  printer << ']';
  if (getCondition())
    printer << " when " << getCondition();
  SmallVector<SweepOperand> operands = getSweepOperands();
  auto printOperands = [&](StringRef keyword, size_t begin, size_t end) {
    printer.printNewline();
    printer << "    " << keyword << '(';
    llvm::interleaveComma(llvm::seq(begin, end), printer, [&](size_t index) {
      const SweepOperand &operand = operands[index];
      printer << getBody()->getArgument(index) << " = " << operand.value << '[';
      llvm::interleaveComma(operand.dims, printer);
      printer << ']';
      if (operand.isReduction())
        printer << ' ' << arith::stringifyAtomicRMWKind(operand.combiner);
      printer << " : " << operand.value.getType();
    });
    printer << ')';
  };
  printOperands("ins", 0, getInputs().size());
  printOperands("outs", getInputs().size(), operands.size());
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(),
      {getStaticDomainAttrName(), getSliceAttrName(), getOperandDimsAttrName(),
       getCombinersAttrName(), getOperandSegmentSizeAttr()});
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

static bool canCombine(Combiner combiner, Type element) {
  using enum arith::AtomicRMWKind;
  return element.isInteger()
             ? llvm::is_contained(
                   {addi, muli, maxs, mins, maxu, minu, andi, ori}, combiner)
             : llvm::is_contained(
                   {addf, mulf, maximumf, minimumf, maxnumf, minnumf},
                   combiner);
}

static LogicalResult verifyOperand(SweepOp op, size_t index,
                                   const SweepOperand &operand) {
  auto type = cast<ShapedType>(operand.value.getType());
  if (!isStrided(type) || std::ssize(operand.dims) != type.getRank() ||
      !areDistinctDims(operand.dims, op.getRank()))
    return op.emitOpError("operand ")
           << index << " needs a distinct dimension of the domain for each of "
           << "its own";
  for (auto [size, dim] : llvm::zip_equal(type.getShape(), operand.dims))
    if (failed(verifyCompatibleDims({size, op.getStaticDomain()[dim]})))
      return op.emitOpError("operand ")
             << index << " has size " << size << " along dimension " << dim
             << ", where the domain has " << op.getStaticDomain()[dim];
  Type expected = getSliceType(operand, op.getSlice());
  if (op.getBody()->getArgument(index).getType() != expected)
    return op.emitOpError("body argument ")
           << index << " must have type " << expected;
  if (operand.isReduction() &&
      !canCombine(operand.combiner, type.getElementType()))
    return op.emitOpError("operand ")
           << index << " needs a combiner for " << type.getElementType();
  if (index >= op.getInputs().size() && !operand.isReduction())
    for (int64_t dim : llvm::seq(op.getRank()))
      if (!op.isWhole(dim) && !operand.has(dim))
        return op.emitOpError("operand ")
               << index << " is written by every slice along dimension " << dim
               << ", so it needs a combiner";
  return success();
}

LogicalResult SweepOp::verify() {
  if (failed(verifyListOfOperandsOrIntegers(
          *this, "domain", getRank(), getStaticDomain(), getDynamicDomain())))
    return failure();
  size_t count = getInputs().size() + getOutputs().size();
  if (getOperandDims().size() != count ||
      getBody()->getNumArguments() != count ||
      getCombiners().size() != getOutputs().size())
    return emitOpError("needs a list of dimensions and a body argument for "
                       "each operand, and a combiner for each output");
  if (llvm::any_of(getStaticDomain(), [](int64_t size) {
        return size < 0 && ShapedType::isStatic(size);
      }))
    return emitOpError("domain sizes must not be negative");
  if (llvm::any_of(getSlice(), [](int64_t extent) { return extent < 0; }))
    return emitOpError("slice extents must be positive");
  for (auto [index, operand] : llvm::enumerate(getSweepOperands()))
    if (failed(verifyOperand(*this, index, operand)))
      return failure();
  return success();
}

LogicalResult YieldOp::verify() {
  SweepOp sweep = getParentOp();
  ValueRange slices =
      sweep.getBody()->getArguments().take_back(sweep.getNumResults());
  if (llvm::equal(getOperandTypes(), slices.getTypes()))
    return success();
  return emitOpError("must give one slice of each of the sweep's results");
}

template <typename Op>
static LogicalResult verifySliceQuery(Op op) {
  if (op.getDim() < op.getParentOp().getSlice().size())
    return success();
  return op.emitOpError("dimension ") << op.getDim() << " is not in the domain";
}

LogicalResult SliceSizeOp::verify() { return verifySliceQuery(*this); }

LogicalResult SliceOffsetOp::verify() { return verifySliceQuery(*this); }
