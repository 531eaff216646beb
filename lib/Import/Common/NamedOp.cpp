//===- NamedOp.cpp - Build an op of which only the name is known ----------===//

#include "scull/Import/Common/NamedOp.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "scull/Dialect/Scull/IR/Checked.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/TensorIO/Types.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::importer;

constexpr StringLiteral kGroupsAttr = "operandSegmentSizes";

llvm::Expected<RegisteredOperationName> importer::findOp(StringRef name,
                                                         MLIRContext *context) {
  StringRef dialect = name.split('.').first;
  bool hasDialect = context->getOrLoadDialect(dialect);
  if (auto kind = RegisteredOperationName::lookup(name, context))
    return *kind;
  if (hasDialect || !name.contains('.'))
    return makeError("there is no op named '{0}'", toPrintable(name));
  return makeError("there is no op named '{0}': no plugin with the dialect "
                   "'{1}' is loaded",
                   toPrintable(name), toPrintable(dialect));
}

/// Each attribute that `setting` could stand for, the likeliest first.
static SmallVector<Attribute> listForms(Builder &b, const Setting &setting,
                                        ArrayRef<Stored> stored) {
  if (setting.tensor)
    return {toAttribute(stored[*setting.tensor].tensor, b.getContext())};
  SmallVector<Attribute> forms;
  if (setting.graph)
    return forms;
  if (!setting.texts.empty()) {
    auto texts = llvm::to_vector_of<StringRef>(setting.texts);
    if (texts.size() == 1)
      forms.push_back(b.getStringAttr(texts.front()));
    forms.push_back(b.getStrArrayAttr(texts));
    return forms;
  }
  auto addNumbers = [&](auto numbers, auto toOne, auto toDense) {
    auto each = llvm::map_to_vector(
        numbers, [&](auto number) -> Attribute { return (b.*toOne)(number); });
    if (each.size() == 1)
      forms.push_back(each.front());
    forms.append({(b.*toDense)(numbers), b.getArrayAttr(each)});
  };
  auto reals = llvm::to_vector(setting.reals);
  if (reals.empty()) {
    ArrayRef<int64_t> integers = setting.integers;
    addNumbers(integers, &Builder::getI64IntegerAttr,
               &Builder::getDenseI64ArrayAttr);
    if (integers.size() == 1)
      forms.push_back(b.getIndexAttr(integers.front()));
    if (llvm::all_of(integers, llvm::isInt<32>))
      addNumbers(llvm::to_vector_of<int32_t>(integers),
                 &Builder::getI32IntegerAttr, &Builder::getDenseI32ArrayAttr);
    if (llvm::all_of(integers, llvm::isUInt<1>))
      addNumbers(SmallVector<bool>(integers), &Builder::getBoolAttr,
                 &Builder::getDenseBoolArrayAttr);
    llvm::append_range(reals, integers);
  }
  addNumbers(reals, &Builder::getF64FloatAttr, &Builder::getDenseF64ArrayAttr);
  addNumbers(llvm::to_vector_of<float>(reals), &Builder::getF32FloatAttr,
             &Builder::getDenseF32ArrayAttr);
  return forms;
}

/// Adds `setting` to `attributes`, in the first form that the op takes.
static LogicalResult addAttribute(ImplicitLocOpBuilder &b, OperationName kind,
                                  StringRef name, const Setting &setting,
                                  ArrayRef<Stored> stored,
                                  NamedAttrList &attributes) {
  auto fail = [&] { return emitError(b.getLoc(), "'") << kind << "' op "; };
  auto known = llvm::map_to_vector(kind.getAttributeNames(),
                                   std::mem_fn(&StringAttr::getValue));
  llvm::erase(known, kGroupsAttr);
  if (!llvm::is_contained(known, name))
    return fail() << "has no attribute '" << toPrintable(name) << "': it has "
                  << (known.empty() ? "none" : llvm::join(known, ", "));
  auto verify = [&](Attribute form) {
    NamedAttrList one;
    one.set(name, form);
    return kind.verifyInherentAttrs(one, fail);
  };
  SmallVector<Attribute> forms = listForms(b, setting, stored);
  if (forms.empty())
    return fail() << "cannot take a graph for its attribute '" << name << "'";
  {
    ScopedDiagnosticHandler silence(b.getContext(), [](Diagnostic &) {});
    for (Attribute form : forms) {
      if (succeeded(verify(form))) {
        attributes.set(name, form);
        return success();
      }
    }
    // A flag that is off is absent.
    if (llvm::any_of(forms, llvm::IsaPred<BoolAttr>) &&
        succeeded(verify(b.getUnitAttr()))) {
      if (setting.integers.front())
        attributes.set(name, b.getUnitAttr());
      return success();
    }
  }
  return verify(forms.front());
}

/// An op's rule for its result types reads operands and attributes before the
/// verifier has seen that they are there. The verifier counts the results
/// first, so this tries it on stand-ins for them.
static LogicalResult checkRequired(ImplicitLocOpBuilder &b, OperationName kind,
                                   ValueRange operands,
                                   const NamedAttrList &attributes) {
  constexpr size_t kMostResults = 8;
  OperationState state(b.getLoc(), kind);
  state.attributes = attributes;
  llvm::copy_if(operands, std::back_inserter(state.operands),
                [](Value operand) { return operand != nullptr; });
  std::string complaint;
  {
    ScopedDiagnosticHandler watcher(
        b.getContext(), [&](Diagnostic &error) { complaint = error.str(); });
    do {
      complaint.clear();
      state.addTypes(RankedTensorType::get({}, b.getF32Type()));
      OwningOpRef<Operation *> trial = Operation::create(state);
      // How the operands are grouped is of no matter yet, if it adds up.
      if (auto groups = trial->getAttrOfType<DenseI32ArrayAttr>(kGroupsAttr)) {
        SmallVector<int32_t> sizes(groups.size(), 0);
        sizes.front() = static_cast<int32_t>(state.operands.size());
        trial->setAttr(kGroupsAttr, b.getDenseI32ArrayAttr(sizes));
      }
      (void)kind.verifyInvariants(*trial);
    } while (StringRef(complaint).ends_with(" results") &&
             state.types.size() < kMostResults);
  }
  for (StringRef lack :
       {"requires attribute", "a single operand", "operands, but found"})
    if (StringRef(complaint).contains(lack))
      return emitError(b.getLoc(), complaint);
  return success();
}

/// How many of its operands are neither optional nor variadic.
template <unsigned... Counts>
static size_t countRequired(OperationName kind) {
  return ((kind.hasTrait<OpTrait::AtLeastNOperands<Counts>::template Impl>()
               ? Counts
               : 0) +
          ...);
}

static FailureOr<Operation *> create(ImplicitLocOpBuilder &b,
                                     OperationName kind, ValueRange operands,
                                     const Settings &settings, Type result,
                                     ArrayRef<Stored> stored) {
  auto fail = [&] { return emitError(b.getLoc(), "'") << kind << "' op "; };
  NamedAttrList attributes;
  for (const auto &[name, setting] : settings)
    if (failed(addAttribute(b, kind, name, setting, stored, attributes)))
      return failure();
  while (!operands.empty() && !operands.back())
    operands = operands.drop_back();
  if (!kind.hasTrait<OpTrait::AttrSizedOperandSegments>() &&
      llvm::is_contained(operands, Value()))
    return fail() << "may lack only its last operands";
  // The verifier takes for granted that these are there.
  size_t required = countRequired<1, 2, 3, 4, 5, 6, 7, 8>(kind);
  if (llvm::is_contained(operands.take_front(required), Value()))
    return fail() << "needs its first "
                  << countOf(int64_t(required), "operand");
  if (kind.hasInterface<InferTypeOpInterface>()) {
    result = {};
    if (failed(checkRequired(b, kind, operands, attributes)))
      return failure();
  } else if (!result) {
    return fail() << "does not infer the type of its result, and none is given";
  }
  FailureOr<Operation *> op =
      createChecked(b, kind, operands, attributes.getAttrs(), result);
  if (failed(op))
    return failure();
  for (Type type : (*op)->getResultTypes()) {
    if (!isa<RankedTensorType>(type)
            ? failed(fail() << "gives " << type << ", which is no tensor")
            : failed(verifyTensorType(type, fail))) {
      (*op)->erase();
      return failure();
    }
  }
  return op;
}

llvm::Expected<Operation *>
importer::createNamed(ImplicitLocOpBuilder &b, StringRef name,
                      ValueRange operands, const Settings &settings,
                      Type result, ArrayRef<Stored> stored) {
  auto kind = findOp(name, b.getContext());
  if (!kind)
    return kind.takeError();
  std::string message;
  ScopedDiagnosticHandler handler(b.getContext(), [&](Diagnostic &error) {
    if (message.empty())
      message = error.str();
  });
  FailureOr<Operation *> op =
      create(b, *kind, operands, settings, result, stored);
  if (succeeded(op))
    return *op;
  // Upstream's own rules for result types fail without a word.
  if (message.empty())
    return makeError("'{0}' op cannot infer the types of its results from {1}",
                     name, countOf(std::ssize(operands), "operand"));
  return makeError("{0}", message);
}
