//===- TMTensor.cpp - The ops that torch-mlir adds to linalg --------------===//
//
// Their dialect is no part of MLIR. This one can only read them, and a pass
// then maps them to Scull's ops.
//
//===----------------------------------------------------------------------===//

#include "scull/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "scull/Dialect/Plan/IR/Phase.h"
#include "scull/Dialect/Scull/IR/Checked.h"
#include "scull/Dialect/Scull/IR/Expr.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLIMPORTTMTENSORPASS
#include "scull/Conversion/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using plan::Combiner;

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

static ParseResult parseOperands(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> names;
  SmallVector<Type> types;
  SMLoc place = parser.getCurrentLocation();
  return failure(parser.parseOperandList(names) ||
                 parser.parseColonTypeList(types) ||
                 parser.resolveOperands(names, types, place, state.operands));
}

/// Settings come as `<name = value>`, as `name(value)` and as a dictionary.
static ParseResult parseOp(OpAsmParser &parser, OperationState &state) {
  if (state.name.stripDialect() == "yield")
    return parseOperands(parser, state);
  Attribute value;
  StringRef word;
  auto parseSetting = [&] {
    return failure(parser.parseKeyword(&word) || parser.parseEqual() ||
                   parser.parseAttribute(value, word, state.attributes));
  };
  while (word != "outs") {
    if (parser.parseCommaSeparatedList(
            AsmParser::Delimiter::OptionalLessGreater, parseSetting) ||
        parser.parseOptionalAttrDict(state.attributes) ||
        parser.parseKeyword(&word) || parser.parseLParen() ||
        (word == "ins" || word == "outs"
             ? parseOperands(parser, state)
             : parser.parseAttribute(value, word, state.attributes)) ||
        parser.parseRParen())
      return failure();
  }
  OptionalParseResult body = parser.parseOptionalRegion(*state.addRegion());
  return failure((body.has_value() && failed(*body)) || parser.parseArrow() ||
                 parser.parseTypeList(state.types));
}

namespace {
struct TMTensorDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TMTensorDialect)
  explicit TMTensorDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context,
                TypeID::get<TMTensorDialect>()) {
    allowUnknownOperations();
  }
  static StringRef getDialectNamespace() { return "tm_tensor"; }
  std::optional<ParseOpHook> getParseOperationHook(StringRef) const override {
    return ParseOpHook(parseOp);
  }
};
} // namespace

void scull::registerForeignDialects(DialectRegistry &registry) {
  registry.insert<TMTensorDialect, tosa::TosaDialect>();
}

//===----------------------------------------------------------------------===//
// Meaning
//===----------------------------------------------------------------------===//

namespace {
/// Nothing has verified the op, so each op that is built for it is checked.
/// After the first fault nothing is built, and values are null.
class Mapper {
public:
  explicit Mapper(Operation *op) : op(op), b(getNamedLocation(op), op) {}
  LogicalResult run();

private:
  using Values = SmallVector<Value>;
  Values mapAttention();
  Values mapScan();
  Values mapSort();
  Values mapScatter();

  template <typename Op>
  Value build(ArrayRef<Value> operands,
              ArrayRef<NamedAttribute> settings = {}) {
    if (isWrong)
      return {};
    FailureOr<Operation *> built =
        createChecked(b, OperationName(Op::getOperationName(), b.getContext()),
                      operands, settings);
    isWrong = failed(built);
    return isWrong ? Value() : (*built)->getResult(0);
  }
  Values refuse(const Twine &wanted) {
    emitError(b.getLoc(), "Scull takes '")
        << op->getName() << "' only " << wanted;
    isWrong = true;
    return {};
  }
  /// The op that the body is, if it takes the first two arguments.
  Operation *getBodyOp();
  Value getYielded();

  Operation *op;
  ExprBuilder b;
  bool isWrong = false;
};
} // namespace

Value Mapper::getYielded() {
  if (op->getNumRegions() != 1 || !op->getRegion(0).hasOneBlock())
    return {};
  Block &body = op->getRegion(0).front();
  return body.getNumArguments() >= 2 && !body.empty() &&
                 body.back().getNumOperands() == 1
             ? body.back().getOperand(0)
             : Value();
}

Operation *Mapper::getBodyOp() {
  Operation *last = getYielded() ? getYielded().getDefiningOp() : nullptr;
  return last && std::ranges::is_permutation(
                     llvm::to_vector_of<Value>(last->getOperands()),
                     llvm::to_vector_of<Value>(
                         op->getRegion(0).getArguments().take_front(2)))
             ? last
             : nullptr;
}

Mapper::Values Mapper::mapAttention() {
  unsigned count = op->getNumOperands();
  Type type = getElementTypeOrSelf(op->getOperand(0));
  auto scale = op->getAttrOfType<FloatAttr>("scale");
  if (count < 4 || count > 5 || !isa<FloatType>(type) ||
      llvm::any_of(op->getAttrs(), [&](NamedAttribute setting) {
        return setting.getValue() != scale &&
               !setting.getName().strref().starts_with("scull.");
      }))
    return refuse("with queries, keys, values, a mask and a scale");
  Value queries = op->getOperand(0);
  Value scores = build<MatmulOp>({queries, op->getOperand(1)},
                                 {{"transpose_y", b.getBoolAttr(true)}});
  if (isWrong)
    return {};
  Expr scaled = scale ? b(scores) * scale.getValueAsDouble()
                      : b(scores) / sqrt(countAlong(b(queries), -1));
  Value never = b.number(-INFINITY, type), mask = op->getOperand(3);
  scores = count == 4 ? Value(scaled)
           : getElementTypeOrSelf(mask).isInteger(1)
               ? build<SelectOp>({mask, scaled, never})
               : build<AddOp>({scaled, mask});
  Value out = build<MatmulOp>({build<SoftmaxOp>({scores}), op->getOperand(2)});
  if (isWrong || count == 4)
    return {out};
  // As in PyTorch, a query that may see no key gives zeros.
  Expr peak = b(scores).apply<ReduceMaxOp>(ArrayRef<int64_t>(-1), true);
  return {select(equal(peak, b(never)), 0.0, b(out))};
}

Mapper::Values Mapper::mapScan() {
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(getBodyOp()) ||
      op->getAttr("inclusive") != b.getBoolAttr(true) ||
      !op->hasAttr("dimension") || op->getNumResults() != 2 ||
      !op->getResult(1).use_empty())
    return refuse("as an inclusive sum whose totals are not used");
  return {build<PrefixSumOp>({op->getOperand(0)},
                             {{"axis", op->getAttr("dimension")}})};
}

Mapper::Values Mapper::mapSort() {
  Operation *test = getBodyOp();
  StringRef order;
  if (auto floats = dyn_cast_if_present<arith::CmpFOp>(test))
    order = stringifyEnum(floats.getPredicate());
  else if (auto integers = dyn_cast_if_present<arith::CmpIOp>(test))
    order = stringifyEnum(integers.getPredicate());
  if (!llvm::is_contained({"ole", "oge", "sle", "sge"}, order) ||
      test->getOperand(0) != op->getRegion(0).getArgument(0) ||
      !op->hasAttr("dimension"))
    return refuse(
        "as a stable sort by its first tensor, of floats or signed integers");
  NamedAttribute axis = {"axis", op->getAttr("dimension")};
  Value indices = build<SortIndicesOp>(
      {op->getOperand(0)},
      {axis, {"descending", b.getBoolAttr(order[1] == 'g')}});
  return llvm::map_to_vector(op->getOperands(), [&](Value x) {
    return build<TakeAlongAxisOp>({x, indices}, axis);
  });
}

/// Each row of the indices names a place in the first dimensions of x.
Mapper::Values Mapper::mapScatter() {
  std::optional<Combiner> combiner =
      getBodyOp() ? plan::getCombiner(getBodyOp()) : std::nullopt;
  StringRef reduce =
      getYielded() && getYielded() == op->getRegion(0).getArgument(0) ? "assign"
      : combiner == Combiner::addf || combiner == Combiner::addi      ? "add"
      : combiner == Combiner::maximumf || combiner == Combiner::maxs  ? "amax"
      : combiner == Combiner::minimumf || combiner == Combiner::mins  ? "amin"
                                                                      : "";
  if (reduce.empty() || op->getNumOperands() != 3)
    return refuse("if it assigns, adds, or takes a maximum or a minimum");
  Expr updates = b(op->getOperand(0)), indices = b(op->getOperand(1)),
       x = b(op->getOperand(2));
  int64_t depth = indices.getRank() == 2 ? indices.getType().getDimSize(1) : 0;
  SmallVector<int64_t> dims =
      llvm::to_vector(llvm::seq(std::max<int64_t>(depth, 0)));
  Attribute map = op->getAttr("dimension_map");
  if (depth < 1 || depth > x.getRank() || updates.getRank() < 1 ||
      !indices.getType().getElementType().isInteger() ||
      (map && map != b.getI64ArrayAttr(dims) &&
       map != b.getDenseI64ArrayAttr(dims)))
    return refuse("with indices into the first dimensions, in order");
  SmallVector<Size> sizes = b.getSizes(x);
  Size count = b.getSizes(indices)[0],
       rest = product(ArrayRef(sizes).drop_front(depth));
  Size given = product(ArrayRef(b.getSizes(updates)).drop_front());
  if (rest.isStatic() && given.isStatic() && !rest.isSameAs(given))
    return refuse("with updates that span the other dimensions");
  Expr flat;
  for (int64_t dim : dims) {
    Value column = indices.apply<SliceOp>(ArrayRef<int64_t>{0, dim},
                                          ArrayRef<int64_t>{INT64_MAX, dim + 1},
                                          ArrayRef<int64_t>{1, 1});
    column = build<CheckIndexOp>({column, x},
                                 {{"axis", b.getI64IntegerAttr(dim)},
                                  {"user", b.getStringAttr("scatter")}});
    if (isWrong)
      return {};
    Expr size = b.make<FromIndexOp>(RankedTensorType::get({}, b.getI64Type()),
                                    sizes[dim].toValue(b));
    flat = flat.isNull() ? b(column) : flat * size + b(column);
  }
  Value rows = reshape(x, {product(ArrayRef(sizes).take_front(depth)), rest});
  Value out = build<ScatterOrDropOp>(
      {rows, flat, reshape(updates, {count, rest})},
      {{"axis", b.getI64IntegerAttr(0)}, {"reduce", b.getStringAttr(reduce)}});
  return {isWrong ? Value() : reshape(b(out), sizes)};
}

LogicalResult Mapper::run() {
  if (op->getNumOperands() == 0)
    return emitError(b.getLoc(), "'") << op->getName() << "' needs operands";
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    if (failed(verifyTensorType(
            type, [&] { return op->emitOpError("has a value that "); })))
      return failure();
  StringRef name = op->getName().stripDialect();
  Values results = name == "attention" ? mapAttention()
                   : name == "scan"    ? mapScan()
                   : name == "sort"    ? mapSort()
                   : name == "scatter"
                       ? mapScatter()
                       : refuse("once torch-mlir has decomposed it");
  if (isWrong)
    return failure();
  for (OpResult old : op->getResults()) {
    if (old.use_empty())
      continue;
    unsigned number = old.getResultNumber();
    if (number >= results.size() || !fits(results[number], old.getType()))
      return op->emitOpError(
          "has a result whose type does not follow from its operands");
    old.replaceAllUsesWith(
        b.createOrFold<tensor::CastOp>(old.getType(), results[number]));
  }
  op->erase();
  return success();
}

namespace {
struct ImportPass : scull::impl::ScullImportTMTensorPassBase<ImportPass> {
  void runOnOperation() override {
    Dialect *dialect = getContext().getLoadedDialect<TMTensorDialect>();
    if (!dialect)
      return;
    getContext().loadDialect<tensor::TensorDialect>();
    auto map = [&](Operation *op) {
      if (op->getDialect() != dialect)
        return WalkResult::advance();
      return failed(Mapper(op).run()) ? WalkResult::interrupt()
                                      : WalkResult::skip();
    };
    if (getOperation().walk<WalkOrder::PreOrder>(map).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
