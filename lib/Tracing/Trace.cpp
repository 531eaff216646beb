//===- Trace.cpp - Build a program one op at a time -----------------------===//

#include "scull/Tracing/Trace.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "scull/Compiler/Plugins.h"
#include "scull/Dialect/Plan/IR/Plan.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Checked.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Import/Common/NamedOp.h"
#include "scull/Import/Model.h"
#include "scull/Runtime/Interrupts.h"
#include "scull/Support/DeadOps.h"
#include "scull/Support/Headroom.h"
#include "scull/Support/Limits.h"
#include "scull/Support/Location.h"
#include "scull/Support/Text.h"
#include "scull/TensorIO/Types.h"

using namespace mlir;
using namespace mlir::scull;

static const DialectRegistry &getRegistry() {
  static const DialectRegistry *registry = [] {
    auto *all = new DialectRegistry;
    registerDialects(*all);
    return all;
  }();
  return *registry;
}

Trace::Trace()
    : context(getRegistry(), MLIRContext::Threading::DISABLED),
      b(UnknownLoc::get(&context), &context) {
  // That registry may be older than a plugin.
  if (!getLoadedPlugins().empty()) {
    DialectRegistry current;
    registerDialects(current);
    context.appendDialectRegistry(current);
  }
  context.loadDialect<ScullDialect, func::FuncDialect>();
  context.printOpOnDiagnostic(false);
  module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  b.setInsertionPointToEnd(function.addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b));
  b.setListener(&built);
}

llvm::Error Trace::checkResources() {
  if (built.count > kMaxOps)
    return makeError("the function has more than {0} ops once it is traced and "
                     "differentiated",
                     kMaxOps);
  if (built.count < nextCheck)
    return llvm::Error::success();
  // For the ops up to the next check, and for the tables that double.
  constexpr int64_t kOpsBetweenChecks = 512, kBytesPerNewOp = 4096,
                    kBytesPerOldOp = 256;
  nextCheck = built.count + kOpsBetweenChecks;
  if (scullIsInterrupted())
    return makeError("interrupted");
  return checkHeadroom(kOpsBetweenChecks * kBytesPerNewOp +
                       built.count * kBytesPerOldOp);
}

llvm::Error Trace::attempt(function_ref<LogicalResult()> work) {
  std::string message;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (!message.empty() &&
        diagnostic.getSeverity() == DiagnosticSeverity::Remark)
      message += "\n" + diagnostic.str();
    if (!message.empty() ||
        diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      message = llvm::formatv("{0}:{1}: ", place.getFilename().strref(),
                              place.getLine());
    else
      message = describePlace(diagnostic.getLocation());
    message += diagnostic.str();
  });
  return succeeded(work()) ? llvm::Error::success() : makeError("{0}", message);
}

void Trace::setLocation(StringRef file, unsigned line) {
  b.setLoc(FileLineColLoc::get(&context, file, line, 1));
}

llvm::Expected<Value> Trace::addArgument(const TensorSpec &spec) {
  if (llvm::Error error = spec.verify())
    return error;
  return function.front().addArgument(toType(spec, &context), b.getLoc());
}

Value Trace::addIndex(int64_t value) {
  return arith::ConstantIndexOp::create(b, value);
}

Value Trace::addConstant(const Tensor &tensor) {
  // A body then refers to it, and has no copy.
  OpBuilder::InsertionGuard guard(b);
  if (!bodyStarts.empty())
    b.setInsertionPoint(bodyStarts.front());
  return ConstantOp::create(b, toAttribute(tensor, &context));
}

llvm::Expected<Trace::Values>
Trace::addOp(StringRef name, ValueRange operands, StringRef attributes,
             const std::optional<TensorSpec> &result) {
  OperationName kind(name, &context);
  if (!kind.isRegistered())
    return makeError("there is no op named '{0}'", name);
  FailureOr<Operation *> op;
  if (llvm::Error error = attempt([&] {
        if (auto dictionary = dyn_cast_if_present<DictionaryAttr>(
                parseAttribute(attributes, &context)))
          op = createChecked(b, kind, operands, dictionary.getValue(),
                             result ? toType(*result, &context) : Type());
        return LogicalResult(op);
      }))
    return error;
  Values results((*op)->getResults());
  if (llvm::Error shortage = checkResources())
    return shortage;
  return results;
}

llvm::Expected<Trace::Values>
Trace::addNamedOp(StringRef name, ValueRange operands,
                  const importer::Settings &settings,
                  const std::optional<TensorSpec> &result) {
  Values results;
  if (llvm::Error error = attempt([&]() -> LogicalResult {
        llvm::Expected<Operation *> op =
            importer::createNamed(b, name, operands, settings,
                                  result ? toType(*result, &context) : Type());
        if (!op)
          return emitError(b.getLoc(), llvm::toString(op.takeError()));
        results = (*op)->getResults();
        for (Value value : results)
          if (!getTensorType(value).hasStaticShape())
            return (*op)->emitOpError("gives ")
                   << value.getType() << ", but a trace needs all sizes";
        if (result && !llvm::equal(ValueRange(results).getTypes(),
                                   ArrayRef<Type>(toType(*result, &context))))
          return (*op)->emitOpError("gives ")
                 << ValueRange(results).getTypes() << ", not " << result->str();
        return success();
      }))
    return error;
  if (llvm::Error shortage = checkResources())
    return shortage;
  return results;
}

llvm::Expected<Program> Trace::parseProgram(llvm::MemoryBufferRef source,
                                            std::optional<StringRef> entry) {
  // Of its parsed form.
  constexpr int64_t kBytesPerCharacter = 8;
  if (llvm::Error error =
          checkHeadroom(1 + source.getBufferSize() * kBytesPerCharacter))
    return error;
  FailureOr<Program> program;
  llvm::Error error = attempt([&]() -> LogicalResult {
    auto parsed = parseSourceString<ModuleOp>(source.getBuffer(), &context,
                                              source.getBufferIdentifier());
    if (parsed)
      program = Program::create(std::move(parsed), entry);
    if (failed(program))
      return failure();
    func::FuncOp callee = program->getTensorFunction();
    if (!callee || !plan::needsPlanning(callee))
      return emitError(program->getModule().getLoc(),
                       "the program is already lowered");
    return success();
  });
  if (error)
    return error;
  return std::move(*program);
}

llvm::Expected<Trace::Values> Trace::addProgram(Program program,
                                                ValueRange arguments) {
  Values results;
  llvm::Error error = attempt([&]() -> LogicalResult {
    func::FuncOp callee = program.getTensorFunction();
    SmallVector<TensorSpec> wanted = program.getArguments();
    auto given = llvm::map_to_vector(arguments.getTypes(), toSpec);
    if (given.size() != wanted.size())
      return emitError(b.getLoc(), "@")
             << program.getName() << " takes "
             << countOf(wanted.size(), "argument") << ", not " << given.size();
    for (auto [index, spec] : llvm::enumerate(given))
      if (!spec.fits(wanted[index]))
        return emitError(b.getLoc(), "argument ")
               << index << " of @" << program.getName() << " is "
               << wanted[index].str() << ", not " << spec.str();
    if (failed(program.specialize(given)))
      return failure();
    IRMapping values;
    values.map(callee.getArguments(), arguments);
    for (Operation &op : callee.front().without_terminator())
      b.clone(op, values);
    for (Value result : callee.front().getTerminator()->getOperands())
      results.push_back(values.lookup(result));
    return success();
  });
  if (error)
    return error;
  if (llvm::Error shortage = checkResources())
    return shortage;
  return results;
}

llvm::Expected<Trace::Values> Trace::addModel(const Model &model,
                                              ValueRange inputs,
                                              ValueRange weightValues,
                                              Model::Elements elements) {
  llvm::Expected<Values> results =
      model.build(b, inputs, weightValues, elements);
  if (!results)
    return results;
  if (llvm::Error shortage = checkResources())
    return shortage;
  if (!llvm::all_of(ValueRange(*results).getTypes(), [](Type type) {
        return cast<ShapedType>(type).hasStaticShape();
      }))
    return llvm::make_error<Unsupported>(
        (model.getPath() + ": the size of an output depends on the elements of "
                           "an input, so it cannot be traced")
            .str());
  return results;
}

llvm::Expected<func::FuncOp>
Trace::become(const Model &model, ArrayRef<std::optional<TensorSpec>> types,
              Model::Elements elements) {
  auto imported = model.toModule(context, types, elements);
  if (!imported)
    return imported.takeError();
  b.clearInsertionPoint();
  module = std::move(*imported);
  function = cast<func::FuncOp>(module->getBody()->front());
  function.walk([&](Operation *) { ++built.count; });
  weights = model.getWeightValues();
  return function;
}

std::pair<size_t, Trace::Values> Trace::beginTape(ValueRange values) {
  Values inputs = tapes.emplace_back(b, values).getInputs();
  return {tapes.size() - 1, inputs};
}

llvm::Expected<Trace::Values> Trace::pullBack(size_t tape, ValueRange outputs,
                                              ValueRange seeds) {
  std::optional<llvm::Error> stop;
  auto progress = [&] {
    if (llvm::Error error = checkResources())
      stop = std::move(error);
    return failure(stop.has_value());
  };
  FailureOr<Values> cotangents;
  llvm::Error error = attempt([&] {
    return LogicalResult(cotangents =
                             tapes[tape].pullBack(outputs, seeds, progress));
  });
  if (stop) {
    llvm::consumeError(std::move(error));
    return std::move(*stop);
  }
  if (error)
    return error;
  return std::move(*cotangents);
}

void Trace::updateFunctionType() {
  Block &body = function.front();
  function.setType(b.getFunctionType(body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
}

llvm::Error Trace::finish(ValueRange results) {
  Block &body = function.front();
  body.getTerminator()->setOperands(results);
  tapes.clear();
  bodyStarts.clear();
  // These have served the derivatives.
  body.walk([](Operation *op) {
    if (isa<CustomGradientOp>(op) ||
        (isa<UnrealizedConversionCastOp>(op) &&
         op->getOperandTypes() == op->getResultTypes())) {
      op->replaceAllUsesWith(op->getOperands().take_front(op->getNumResults()));
      op->erase();
    }
  });
  eraseDeadOps(body);
  for (auto start : body.getOps<UnrealizedConversionCastOp>())
    if (start.getInputs().empty())
      return attempt([&] {
        return emitError(
            start.getLoc(),
            "a traced value is used outside the loop or the vmap that made it: "
            "return it from the function instead of storing it");
      });
  // Traces with the same ops share their code, so its messages name no line.
  walkFlow(body, [&](Operation *op) {
    if (mayCheckValues(op))
      op->setLoc(b.getUnknownLoc());
  });
  updateFunctionType();
  return llvm::Error::success();
}

SmallVector<size_t> Trace::dropUnusedArguments() {
  Block &body = function.front();
  SmallVector<size_t> kept;
  for (BlockArgument argument : body.getArguments())
    if (!argument.use_empty())
      kept.push_back(argument.getArgNumber());
  body.eraseArguments(std::mem_fn(&BlockArgument::use_empty));
  updateFunctionType();
  return kept;
}

void Trace::fixArguments(ArrayRef<size_t> positions) {
  SmallVector<DictionaryAttr> all(function.getNumArguments());
  for (size_t position : positions)
    all[position] =
        b.getDictionaryAttr(b.getNamedAttr(rt::kFixedAttr, b.getUnitAttr()));
  function.setAllArgAttrs(all);
}

void Trace::narrowArguments(ArrayRef<size_t> positions) {
  for (size_t position : positions) {
    Value argument = function.getArgument(position);
    auto narrow = getTensorType(argument).clone(
        isa<FloatType>(getElementTypeOrSelf(argument)) ? Type(b.getF32Type())
                                                       : b.getI32Type());
    auto users = llvm::to_vector(argument.getUsers());
    if (users.empty() || !llvm::all_of(users, [&](Operation *user) {
          return isa<CastOp>(user) && user->getResult(0).getType() == narrow;
        }))
      continue;
    argument.setType(narrow);
    for (Operation *user : users) {
      user->getResult(0).replaceAllUsesWith(argument);
      user->erase();
    }
  }
  updateFunctionType();
}
