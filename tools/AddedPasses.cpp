//===- AddedPasses.cpp - The passes of --add-passes -----------------------===//

#include "AddedPasses.h"

#include "scull/Compiler/Plugins.h"
#include "scull/Compiler/StageMark.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;

/// Calls `visit` for each pass of a pipeline, with the ops that it is nested in
/// and with its own text.
static void
forEachPass(StringRef pipeline,
            function_ref<void(ArrayRef<std::string>, StringRef)> visit) {
  SmallVector<std::string> anchor;
  size_t start = 0;
  int braces = 0;
  for (size_t at = 0; at <= pipeline.size(); ++at) {
    char c = at < pipeline.size() ? pipeline[at] : ',';
    braces += (c == '{') - (c == '}');
    if (braces > 0 || !StringRef("(),").contains(c))
      continue;
    StringRef word = pipeline.slice(std::exchange(start, at + 1), at).trim();
    if (c == '(')
      anchor.push_back(word.str());
    else if (!word.empty())
      visit(anchor, word);
    if (c == ')' && !anchor.empty())
      anchor.pop_back();
  }
}

/// The module is implied, but mlir-opt's pipelines name it.
static std::string dropModule(StringRef pipeline) {
  SmallVector<std::string> passes;
  bool namesModule = false;
  forEachPass(pipeline, [&](ArrayRef<std::string> anchor, StringRef pass) {
    if (!anchor.empty() && anchor.front() == ModuleOp::getOperationName()) {
      anchor.consume_front();
      namesModule = true;
    }
    std::string &text = passes.emplace_back();
    for (StringRef op : anchor)
      text += (op + "(").str();
    text += pass.str() + std::string(anchor.size(), ')');
  });
  return namesModule ? llvm::join(passes, ",") : pipeline.str();
}

/// Gives the pipeline with all of its nesting spelt out.
static llvm::Expected<std::string> spellOut(StringRef pipeline) {
  OpPassManager trial(ModuleOp::getOperationName(),
                      OpPassManager::Nesting::Implicit);
  std::string text;
  llvm::raw_string_ostream out(text);
  if (failed(parsePassPipeline(pipeline, trial, out)))
    return makeError("cannot add the passes '{0}': {1}", pipeline,
                     StringRef(text).rtrim());
  trial.printAsTextualPipeline(out);
  return text;
}

llvm::Error AddedPasses::add(StringRef request) {
  auto [stage, given] = request.split(':');
  if (given.empty())
    return makeError("--add-passes takes STAGE:PASSES, not '{0}'", request);
  // Mistakes are reported as they were typed.
  if (llvm::Error error = spellOut(given).takeError())
    return error;
  std::string pipeline = dropModule(given), spelt;
  if (llvm::Error error = spellOut(pipeline).moveInto(spelt))
    return error;
  Request &added = requests.emplace_back(request.str(), stage.str());
  forEachPass(spelt, [&](ArrayRef<std::string> anchor, StringRef) {
    added.missing.emplace_back(anchor.drop_front());
  });
  if (added.missing.empty())
    return makeError("--add-passes={0} names no pass", request);
  extendStage(stage, [pipeline](OpPassManager &passes) {
    OpPassManager::Nesting nesting = passes.getNesting();
    passes.setNesting(OpPassManager::Nesting::Implicit);
    (void)parsePassPipeline(pipeline, passes);
    passes.setNesting(nesting);
  });
  return verifyRegistrations();
}

llvm::Error AddedPasses::checkStages(ModuleOp module, const Pipeline &pipeline,
                                     std::optional<StringRef> last) const {
  for (const Request &request : requests) {
    auto refuse = [&](const Twine &reason) {
      return makeError("--add-passes={0} would run nothing: {1}", request.text,
                       reason.str());
    };
    const Stage *stage = pipeline.findStage(request.stage);
    if (!stage)
      return refuse("this target's stages are " +
                    llvm::join(llvm::map_to_vector(pipeline.getStages(),
                                                   std::mem_fn(&Stage::name)),
                               ", "));
    if (const Stage *end = last ? pipeline.findStage(*last) : nullptr;
        end && stage > end)
      return refuse("this command stops after the " + end->name + " stage");
    if (const Stage *reached = findStageReached(module, pipeline);
        stage < reached)
      return refuse("the program is already at the " + reached->name +
                    " stage");
  }
  return llvm::Error::success();
}

static bool contains(Operation *parent, ArrayRef<std::string> anchor) {
  if (anchor.empty())
    return true;
  for (Region &region : parent->getRegions())
    for (Operation &op : region.getOps())
      if ((anchor.front() == OpPassManager::getAnyOpAnchorName()
               ? op.hasTrait<OpTrait::IsIsolatedFromAbove>()
               : anchor.front() == op.getName().getStringRef()) &&
          contains(&op, anchor.drop_front()))
        return true;
  return false;
}

void AddedPasses::beforeExtensions(StringRef stage, ModuleOp module) {
  for (Request &request : requests) {
    if (request.stage != stage)
      continue;
    request.hasStarted = true;
    llvm::erase_if(request.missing, [&](const Anchor &anchor) {
      return contains(module, anchor);
    });
  }
}

/// The added passes may themselves have made what later ones run on.
LogicalResult AddedPasses::afterStage(StringRef stage, ModuleOp module) {
  for (const Request &request : requests)
    for (const Anchor &anchor : request.missing)
      if (request.hasStarted && request.stage == stage &&
          !contains(module, anchor))
        return emitError(UnknownLoc::get(module.getContext()), "--add-passes=")
               << request.text << " would run nothing on '"
               << llvm::join(anchor, "(") << std::string(anchor.size() - 1, ')')
               << "': after the " << stage << " stage there is no such op";
  return success();
}
