//===- Program.cpp - A module and its entry function ----------------------===//

#include "scull/Compiler/Program.h"

#include "mlir/Parser/Parser.h"
#include "scull/Compiler/StageRunner.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/Plan/IR/Requirements.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/RT/IR/Signature.h"
#include "scull/Dialect/Scull/IR/Expr.h"
#include "scull/Dialect/Scull/Transforms/RefineShapes.h"
#include "scull/Support/Diagnostics.h"
#include "scull/Support/FileKind.h"
#include "scull/Support/Nesting.h"
#include "scull/Support/Resources.h"
#include "scull/Support/Text.h"
#include "scull/Support/Tool.h"
#include "scull/TensorIO/Types.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::scull;

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
scull::readSource(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    return makeError("cannot read '{0}': {1}", path,
                     buffer.getError().message());
  return copySource(**buffer);
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
scull::copySource(llvm::MemoryBufferRef source) {
  StringRef name = source.getBufferIdentifier(), text = source.getBuffer();
  if (std::optional<FileKind> kind = identifyFile(name, text))
    return makeError("cannot read '{0}': {1}", name,
                     kind->explain("a program in MLIR's text form"));
  text.consume_front("\xEF\xBB\xBF");
  if (std::optional<size_t> at = findExcessNesting(text))
    return makeError("{0}:{1}: brackets nest deeper than the limit of {2}",
                     name, text.take_front(*at).count('\n') + 1,
                     kMaxNestingDepth);
  return llvm::MemoryBuffer::getMemBufferCopy(text, name);
}

/// The name that the user gave `function`.
static StringRef getSourceName(FunctionOpInterface function) {
  auto name = function->getAttrOfType<StringAttr>(rt::kEntryNameAttr);
  return name ? name.getValue() : function.getName();
}

static SmallVector<FunctionOpInterface> getCandidates(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<FunctionOpInterface>(), [](FunctionOpInterface function) {
        return function->hasAttr(rt::kSignatureAttr) ||
               (isa<func::FuncOp>(function) && !rt::isLowered(function));
      });
}

static FunctionOpInterface findFunction(ModuleOp module, StringRef name) {
  for (FunctionOpInterface function : getCandidates(module))
    if (getSourceName(function) == name)
      return function;
  return {};
}

static FailureOr<FunctionOpInterface>
chooseEntry(ModuleOp module, std::optional<StringRef> name) {
  if (FunctionOpInterface named = findFunction(module, name.value_or("main")))
    return named;
  SmallVector<FunctionOpInterface> all = getCandidates(module);
  auto visible = llvm::filter_to_vector(
      all, [](FunctionOpInterface function) { return function.isPublic(); });
  if (!name && visible.size() == 1)
    return visible.front();
  InFlightDiagnostic error = emitError(UnknownLoc::get(module.getContext()));
  if (all.empty())
    return error << "the program has no function";
  return error << "the program has no function named '" << name.value_or("main")
               << "'; choose an entry from "
               << llvm::join(llvm::map_to_vector(all, getSourceName), ", ");
}

/// The signature of lowered IR is only an attribute, which nothing has checked.
static LogicalResult checkLoweredSignature(FunctionOpInterface entry) {
  auto attribute = entry->getAttrOfType<TypeAttr>(rt::kSignatureAttr);
  auto type =
      attribute ? dyn_cast<FunctionType>(attribute.getValue()) : nullptr;
  if (!type)
    return entry.emitOpError()
           << rt::kSignatureAttr << " must be a function type";
  for (Type tensor :
       llvm::concat<const Type>(type.getInputs(), type.getResults()))
    if (failed(verifyTensorType(tensor, [&] {
          return entry.emitOpError()
                 << "a type of " << rt::kSignatureAttr << " ";
        })))
      return failure();
  return success();
}

/// A misspelt promise would otherwise go unnoticed.
static LogicalResult checkArgumentAttributes(FunctionOpInterface entry) {
  for (unsigned index : llvm::seq(entry.getNumArguments()))
    for (NamedAttribute attribute : entry.getArgAttrs(index))
      if (attribute.getName().strref().starts_with("scull.") &&
          !(attribute.getName() == rt::kFixedAttr &&
            isa<UnitAttr>(attribute.getValue())) &&
          !(attribute.getName() == rt::kNameAttr &&
            isa<StringAttr>(attribute.getValue())))
        return emitError(entry.getLoc(), "argument ")
               << index << " has the attribute " << attribute.getName()
               << ", but Scull knows only " << rt::kFixedAttr
               << ", with no value, and " << rt::kNameAttr << ", with a string";
  return success();
}

/// Makes a function of the same name that calls `function` and differentiates
/// it.
static LogicalResult appendGradients(FunctionOpInterface entry,
                                     ArrayRef<int64_t> wrt) {
  auto function = dyn_cast<func::FuncOp>(*entry);
  if (!function ||
      (!function.isExternal() && function.getBody().hasOneBlock() &&
       !plan::needsPlanning(function)))
    return emitError(
        entry.getLoc(),
        "a program that is already lowered cannot be differentiated");
  function.getContext()->loadDialect<ScullDialect>();
  ImplicitLocOpBuilder b(function.getLoc(), function);
  SmallVector<Type> types;
  for (int64_t index : wrt) {
    if (index < 0 || index >= function.getNumArguments())
      return emitError(b.getLoc(), "there is no argument ")
             << index << " to differentiate by: @" << function.getName()
             << " has " << countOf(function.getNumArguments(), "argument");
    types.push_back(function.getArgumentTypes()[index]);
    if (!isa<FloatType>(getElementTypeOrSelf(types.back())))
      return emitError(b.getLoc(), "argument ")
             << index << " is " << types.back()
             << ", but only floats have gradients";
  }
  SymbolTable symbols(function->getParentOp());
  func::FuncOp forward = function.clone();
  forward.setPrivate();
  symbols.insert(forward);
  function.eraseBody();
  b.setInsertionPointToEnd(function.addEntryBlock());
  SmallVector<Value> results =
      func::CallOp::create(b, forward, function.getArguments()).getResults();
  auto grad = GradOp::create(b, types, function.getName(),
                             function.getArguments(), wrt);
  // Checked against the user's name for the function, which errors then show.
  SymbolTableCollection tables;
  if (failed(grad.verifySymbolUses(tables)))
    return failure();
  grad.setCallee(forward.getName());
  llvm::append_range(results, grad.getResults());
  func::ReturnOp::create(b, results);
  function_interface_impl::setFunctionType(
      function, b.getFunctionType(function.getArgumentTypes(),
                                  ValueRange(results).getTypes()));
  return success();
}

/// `attributes` has a dictionary for each of `count` values, or is null.
static std::vector<std::string> getNames(ArrayAttr attributes, size_t count) {
  std::vector<std::string> names(count);
  if (attributes)
    for (auto [name, own] :
         llvm::zip(names, attributes.getAsRange<DictionaryAttr>()))
      if (auto text = own.getAs<StringAttr>(rt::kNameAttr))
        name = text.str();
  return names;
}

static bool hasOnlyUpstreamOps(ModuleOp module) {
  static constexpr std::array<StringRef, 10> kDialects = {
      "affine", "arith", "builtin", "cf",     "func",
      "linalg", "math",  "scf",     "tensor", "tosa"};
  auto findOther = [](Operation *op) {
    return llvm::is_contained(kDialects, op->getName().getDialectNamespace()) &&
                   !rt::isLowered(op)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return !module.walk(findOther).wasInterrupted();
}

FailureOr<Program> Program::create(OwningOpRef<ModuleOp> module,
                                   std::optional<StringRef> name,
                                   ArrayRef<int64_t> gradients) {
  FailureOr<FunctionOpInterface> entry = chooseEntry(*module, name);
  if (failed(entry) || failed(checkArgumentAttributes(*entry)) ||
      (rt::isLowered(*entry) && failed(checkLoweredSignature(*entry))))
    return failure();
  for (FunctionOpInterface function : getCandidates(*module)) {
    if (function == *entry)
      function.setPublic();
    else if (rt::isLowered(function))
      function.erase();
    else
      function.setPrivate();
  }
  if (!gradients.empty() && failed(appendGradients(*entry, gradients)))
    return failure();
  Program program(std::move(module), getSourceName(*entry).str());
  FunctionType signature = program.getSignature();
  program.argumentNames =
      getNames(entry->getAllArgAttrs(), signature.getNumInputs());
  program.resultNames =
      getNames(entry->getAllResultAttrs(), signature.getNumResults());
  // What is added to the stage runs later, so that the reference can check it.
  Pipeline plain;
  plain.isExtended = false;
  if (hasOnlyUpstreamOps(program.getModule()))
    program.source =
        std::make_shared<OwningOpRef<ModuleOp>>(program.getModule().clone());
  StageRunner stages(program.getModule(), plain);
  stages.skipDumps();
  if (failed(stages.runUpTo("input")))
    return failure();
  return program;
}

LogicalResult Program::detachResources() {
  // Fewer go through LLVM quickly, and a library then stays one file.
  constexpr int64_t kLeastBytes = 1 << 20;
  func::FuncOp function = getTensorFunction();
  if (!function || !plan::needsPlanning(function))
    return success();
  llvm::MapVector<Operation *, ArrayRef<char>> constants;
  int64_t total = 0;
  for (auto op : function.getOps<arith::ConstantOp>()) {
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    if (!resource || op->use_empty())
      continue;
    FailureOr<ArrayRef<char>> bytes = getResourceBytes(resource, op.getLoc());
    if (failed(bytes) || failed(verifyTensorType(op.getType(), [&] {
          return op.emitOpError("result ");
        })))
      return failure();
    total += std::ssize(constants[op] = *bytes);
  }
  if (total < kLeastBytes)
    return success();
  Builder b(function);
  for (auto [op, bytes] : constants) {
    Type type = op->getResult(0).getType();
    llvm::Expected<Tensor> weight = Tensor::allocate(toSpec(type));
    if (!weight)
      return report(weight.takeError());
    llvm::copy(bytes, static_cast<char *>(weight->getDLTensor().data));
    weights.push_back(std::move(*weight));
    argumentNames.emplace_back();
    (void)function.insertArgument(
        function.getNumArguments(), type,
        b.getDictionaryAttr(b.getNamedAttr(rt::kFixedAttr, b.getUnitAttr())),
        op->getLoc());
    op->getResult(0).replaceAllUsesWith(function.getArguments().back());
    op->erase();
  }
  return success();
}

Program Program::clone() const {
  Program copy(getModule().clone(), name);
  copy.source = source;
  copy.argumentNames = argumentNames;
  copy.resultNames = resultNames;
  copy.weights = weights;
  return copy;
}

LogicalResult Program::report(llvm::Error error) const {
  if (!error)
    return success();
  return emitError(UnknownLoc::get(getModule().getContext()),
                   llvm::toString(std::move(error)));
}

func::FuncOp Program::getTensorFunction() const {
  FunctionOpInterface entry = findFunction(*module, name);
  return rt::isLowered(entry) ? nullptr : cast<func::FuncOp>(entry);
}

FunctionType Program::getSignature() const {
  FunctionOpInterface entry = findFunction(*module, name);
  auto lowered = entry->getAttrOfType<TypeAttr>(rt::kSignatureAttr);
  return lowered ? cast<FunctionType>(lowered.getValue())
                 : rt::getSignature(entry);
}

SmallVector<TensorSpec> Program::getArguments() const {
  return llvm::map_to_vector(getSignature().getInputs(), toSpec);
}

SmallVector<TensorSpec> Program::getInputs() const {
  SmallVector<TensorSpec> inputs = getArguments();
  inputs.pop_back_n(weights.size());
  return inputs;
}

SmallVector<TensorSpec> Program::getResults() const {
  return llvm::map_to_vector(getSignature().getResults(), toSpec);
}

LogicalResult Program::specialize(ArrayRef<TensorSpec> arguments) {
  SmallVector<TensorSpec> wanted = getArguments();
  if (arguments.size() > wanted.size())
    return report(makeError("@{0} takes {1}, but there are {2}", name,
                            countOf(std::ssize(wanted), "argument"),
                            countOf(std::ssize(arguments), "shape")));
  for (auto [index, spec] : llvm::enumerate(arguments))
    if (!spec.fits(wanted[index]))
      return report(makeError("argument {0} of @{1} is {2}, not {3}", index,
                              name, wanted[index].str(), spec.str()));
  func::FuncOp function = getTensorFunction();
  if (!function || !plan::needsPlanning(function))
    return success();
  for (auto [argument, spec] : llvm::zip(function.getArguments(), arguments)) {
    SmallVector<int64_t> shape = spec.shape;
    for (int64_t &size : shape)
      size = size < 0 ? ShapedType::kDynamic : size;
    refineType(argument, shape);
  }
  return refineShapes(function);
}

/// Every tensor that the scull dialect defines, in order.
static SmallVector<Value> getTensors(func::FuncOp function) {
  SmallVector<Value> tensors(function.getArguments());
  for (Operation &op : function.front())
    if (op.hasTrait<CommonRules>() && !isa<DimOp>(op))
      llvm::append_range(tensors, op.getResults());
  return tensors;
}

/// The type of `value`, with each `?` that is 1 in `known` replaced.
static RankedTensorType withOnes(Value value, Value known) {
  SmallVector<int64_t> shape(getTensorType(value).getShape());
  for (auto [size, actual] :
       llvm::zip_equal(shape, getTensorType(known).getShape()))
    if (actual == 1)
      size = 1;
  return getTensorType(value).clone(shape);
}

/// Lets the users of `value` take it for a `type`, once that has been checked.
static void assumeType(Value value, RankedTensorType type) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  Operation *op = value.getDefiningOp();
  ExprBuilder b(getNamedLocation(op), op->getNextNode());
  for (auto [size, assumed] :
       llvm::zip_equal(b.getSizes(value), type.getShape()))
    if (assumed == 1)
      plan::requireEqual(b, size, 1,
                         "gives size {}, but this code was compiled for {}");
  Value narrowed = withType(b(value), type);
  for (OpOperand *use : uses)
    if (use->getOwner()->hasTrait<CommonRules>())
      use->set(narrowed);
}

LogicalResult Program::specializeOnOnes(ArrayRef<TensorSpec> arguments) {
  func::FuncOp function = getTensorFunction();
  if (!function || !plan::needsPlanning(function))
    return success();
  Program special = clone();
  if (failed(special.specialize(arguments)))
    return failure();
  SmallVector<Value> tensors = getTensors(function),
                     known = getTensors(special.getTensorFunction());
  for (auto [argument, actual] : llvm::zip(function.getArguments(), known))
    refineType(argument, withOnes(argument, actual).getShape());
  if (failed(refineShapes(function)))
    return failure();
  // The sizes that are left are computed, as that of a slice is.
  function.getContext()->loadDialect<rt::RTDialect>();
  for (auto [value, actual] : llvm::zip_equal(tensors, known))
    if (RankedTensorType type = withOnes(value, actual);
        type != value.getType())
      assumeType(value, type);
  return refineShapes(function);
}

FailureOr<Program> scull::parseProgram(llvm::SourceMgr &sources,
                                       MLIRContext &context,
                                       const EntryOptions &entry) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  FailureOr<Program> program =
      Program::create(std::move(module), entry.name, entry.gradients);
  if (failed(program) ||
      (!entry.embedsWeights && failed(program->detachResources())))
    return failure();
  return program;
}

LogicalResult scull::withProgram(StringRef path, const EntryOptions &entry,
                                 function_ref<LogicalResult(Program)> use) {
  auto source = readSource(path);
  if (!source)
    return reportError(source.takeError());
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*source), SMLoc());
  printAbridged(sources, llvm::errs());
  SourceMgrDiagnosticHandler withSource(sources, &context);
  ScopedDiagnosticHandler withoutSource(&context, [](Diagnostic &diagnostic) {
    if (!isa<UnknownLoc>(diagnostic.getLocation()))
      return failure();
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      (void)reportError(makeError("{0}", diagnostic.str()));
    else
      reportNote(diagnostic.str());
    return success();
  });
  FailureOr<Program> program = parseProgram(sources, context, entry);
  return failed(program) ? failure() : use(std::move(*program));
}
