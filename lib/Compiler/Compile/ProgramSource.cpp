//===- ProgramSource.cpp - A program's text, or a model -------------------===//

#include "scull/Compiler/Compile/ProgramSource.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scull/Compiler/Pipelines.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Support/Location.h"
#include "scull/Support/Tool.h"

using namespace mlir;
using namespace mlir::scull;

ProgramSource::ProgramSource(Program given)
    : name(("@" + given.getName()).str()), program(std::move(given)) {
  for (auto [spec, own] :
       llvm::zip_equal(program->getInputs(), program->getInputNames()))
    inputs.push_back({own, spec.element, spec.shape});
}

ProgramSource::ProgramSource(Model opened, MLIRContext &context,
                             EntryOptions entry)
    : name(opened.getPath()), inputs(opened.getInputs()),
      model(std::move(opened)), context(&context), entry(std::move(entry)) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
}

llvm::Expected<ProgramSource>
ProgramSource::openModel(StringRef path, MLIRContext &context,
                         const EntryOptions &entry) {
  llvm::Expected<Model> model = Model::open(path);
  if (!model)
    return model.takeError();
  return ProgramSource(std::move(*model), context, entry);
}

int64_t ProgramSource::getIndexLimit() const {
  if (model)
    return kSafeIndexLimit;
  int64_t limit = 0;
  auto lower = [&](int64_t size) {
    limit = limit ? std::min(limit, size) : size;
  };
  program->getModule().walk([&](Operation *op) {
    if (auto check = dyn_cast<rt::CheckOp>(op);
        check && check.getMessage().contains("out of bounds"))
      lower(kSafeIndexLimit);
    auto read = dyn_cast<tensor::ExtractOp>(op);
    if (!read)
      return;
    for (auto [index, size] : llvm::zip_equal(
             read.getIndices(), read.getTensor().getType().getShape())) {
      Operation *maker = index.getDefiningOp();
      if (!maker || isa<arith::ConstantOp, linalg::IndexOp>(maker))
        continue;
      bool isLoaded = isa<arith::IndexCastOp>(maker) &&
                      isa<BlockArgument>(maker->getOperand(0));
      lower(isLoaded && size > 0 ? size : kSafeIndexLimit);
    }
  });
  return limit;
}

SmallVector<TensorSpec> ProgramSource::complete(Types types) const {
  SmallVector<TensorSpec> specs = program->getInputs();
  for (auto [spec, given] : llvm::zip(specs, types))
    spec = given.value_or(spec);
  return specs;
}

FailureOr<Program> ProgramSource::specialize(Types types,
                                             Model::Elements elements) {
  if (program) {
    Program copy = program->clone();
    if (failed(copy.specialize(complete(types))))
      return failure();
    return copy;
  }
  auto module = model->toModule(*context, types, elements);
  if (!module)
    return emitError(UnknownLoc::get(context),
                     llvm::toString(module.takeError()));
  FailureOr<Program> imported =
      Program::create(std::move(*module), entry.name, entry.gradients);
  if (succeeded(imported))
    imported->setWeights(model->getWeightValues());
  return imported;
}

FailureOr<Program> ProgramSource::specializeOnOnes(Types types,
                                                   Model::Elements elements) {
  if (program) {
    Program copy = program->clone();
    if (failed(copy.specializeOnOnes(complete(types))))
      return failure();
    return copy;
  }
  std::vector<std::optional<TensorSpec>> open(types);
  for (auto [spec, port] : llvm::zip(open, inputs))
    if (spec && port.shape)
      for (int64_t &size : spec->shape)
        size = size == 1 ? 1 : -1;
  return specialize(open, elements);
}

LogicalResult
scull::withSource(StringRef path, const EntryOptions &entry,
                  function_ref<LogicalResult(ProgramSource &)> use) {
  if (!Model::isModel(path))
    return withProgram(path, entry, [&](Program program) {
      ProgramSource source(std::move(program));
      return use(source);
    });
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler handler(&context, [](Diagnostic &diagnostic) {
    std::string text =
        describePlace(diagnostic.getLocation()) + diagnostic.str();
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      (void)reportError(llvm::createStringError(text));
    else
      reportNote(text);
  });
  auto source = ProgramSource::openModel(path, context, entry);
  return source ? use(*source) : reportError(source.takeError());
}
