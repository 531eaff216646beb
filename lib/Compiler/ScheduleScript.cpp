//===- ScheduleScript.cpp - Schedules from a script -----------------------===//

#include "scull/Compiler/ScheduleScript.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "scull/Compiler/Program.h"
#include "scull/Dialect/Plan/IR/Schedule.h"
#include "scull/Support/Text.h"
#include "llvm/Support/SourceMgr.h"

#include <set>

using namespace mlir;
using namespace mlir::scull;
using plan::kScheduleAttr;

/// Whether `op` would change the program by itself, other than by annotating.
/// Those that only run other ops are judged by those.
static bool rewrites(Operation *op) {
  auto step = dyn_cast<transform::TransformOpInterface>(op);
  return step &&
         !isa<transform::AnnotateOp, transform::NamedSequenceOp,
              transform::SequenceOp, transform::IncludeOp, transform::ForeachOp,
              transform::ForeachMatchOp>(op) &&
         transform::doesModifyPayload(step);
}

/// The sizes of one of upstream's tilings, if they are numbers.
static std::string suggestTile(Operation *op) {
  for (StringRef name : {"static_sizes", "static_tile_sizes"})
    if (auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(name);
        sizes && !sizes.empty() && ShapedType::isStaticShape(sizes))
      return formatShape(sizes.asArrayRef());
  return "[8, 0]";
}

static LogicalResult checkSteps(ModuleOp script) {
  auto check = [](Operation *op) -> WalkResult {
    if (auto annotate = dyn_cast<transform::AnnotateOp>(op);
        annotate && annotate.getName().starts_with("scull.") &&
        annotate.getName() != kScheduleAttr)
      return emitError(op->getLoc(), "a schedule's name is ")
             << kScheduleAttr << ", not " << annotate.getName();
    if (!rewrites(op))
      return WalkResult::advance();
    InFlightDiagnostic error =
        emitError(op->getLoc(), "'")
        << op->getName()
        << "' rewrites the program, but a schedule only annotates it: Scull "
           "fuses ops into sweeps first, and then tiles those";
    error.attachNote()
        << "match the op as the program has it, and write instead:\n"
        << "  %s = transform.param.constant {tile = " << suggestTile(op)
        << "} -> !transform.any_param\n"
        << "  transform.annotate %op \"" << kScheduleAttr
        << "\" = %s : !transform.any_op, !transform.any_param\n"
        << "A tile has a number for each dimension that --explain shows for "
           "the op's kernel, and 0 is all of one";
    return error;
  };
  return failure(script.walk(check).wasInterrupted());
}

static DenseMap<Operation *, Attribute> collectSchedules(ModuleOp module) {
  DenseMap<Operation *, Attribute> schedules;
  module.walk([&](Operation *op) {
    if (Attribute schedule = op->getAttr(kScheduleAttr))
      schedules[op] = schedule;
  });
  return schedules;
}

/// The names of the ops that could take a schedule.
static std::string listTensorOps(ModuleOp module) {
  std::set<StringRef> names;
  module.walk([&](Operation *op) {
    if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        isa<plan::SweepOp>(op))
      names.insert(op->getName().getStringRef());
  });
  return names.empty() ? "none" : llvm::join(names, ", ");
}

LogicalResult scull::applyScheduleScript(ModuleOp module, StringRef path) {
  MLIRContext *context = module.getContext();
  Location nowhere = UnknownLoc::get(context);
  auto text = readSource(path);
  if (!text)
    return emitError(nowhere, llvm::toString(text.takeError()));
  DialectRegistry registry;
  registry.insert<transform::TransformDialect>();
  registerAllExtensions(registry);
  context->appendDialectRegistry(registry);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*text), SMLoc());
  OwningOpRef<ModuleOp> script = parseSourceFile<ModuleOp>(sources, context);
  if (!script || failed(checkSteps(*script)))
    return failure();

  StringRef name = transform::TransformDialect::kTransformEntryPointSymbolName;
  auto entry = script->lookupSymbol<transform::NamedSequenceOp>(name);
  if (!entry || entry.isExternal())
    return emitError(nowhere, "'")
           << path << "' has no transform.named_sequence @" << name;
  DenseMap<Operation *, Attribute> before = collectSchedules(module);
  if (failed(transform::applyTransformNamedSequence(
          module, entry, /*transformModule=*/nullptr, {})))
    return failure();
  if (module->hasAttr(kScheduleAttr))
    return emitError(entry.getLoc(), "the script schedules the whole module: "
                                     "match one of its ops");
  if (collectSchedules(module) == before)
    return emitError(entry.getLoc(), "the script gives no op a new ")
           << kScheduleAttr << ". The ops that it could match are "
           << listTensorOps(module);
  return success();
}
