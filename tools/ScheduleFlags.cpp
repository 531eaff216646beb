//===- ScheduleFlags.cpp - --schedule and --remarks -----------------------===//

#include "ScheduleFlags.h"

#include "mlir/IR/Remarks.h"
#include "scull/Compiler/ScheduleScript.h"
#include "scull/Support/Location.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::scull;

LogicalResult ScheduleFlag::afterStage(StringRef stage, ModuleOp module) {
  if (stage != "input" || !flag.getNumOccurrences())
    return success();
  // Each compile goes through the stage again, with a clone of the module.
  auto done = StringAttr::get(module.getContext(), "scull.scheduled");
  if (auto loc = dyn_cast<FusedLoc>(module.getLoc());
      loc && loc.getMetadata() == done)
    return success();
  module->setLoc(FusedLoc::get(module.getContext(), module.getLoc(), done));
  return applyScheduleScript(module, flag);
}

namespace {
class DiagnosticStreamer : public remark::detail::MLIRRemarkStreamerBase {
  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    std::string text = llvm::join(
        llvm::map_range(remark.getArgs(),
                        std::mem_fn(&remark::detail::Remark::Arg::val)),
        ": ");
    if (told.insert(describeLocation(remark.getLocation()) + text).second)
      emitRemark(remark.getLocation(), text);
  }

  /// Some commands plan a program several times.
  llvm::StringSet<> told;
};
} // namespace

void RemarksFlag::configure(StringRef, PassManager &passes) {
  MLIRContext &context = *passes.getContext();
  if (flag && !context.getRemarkEngine())
    (void)remark::enableOptimizationRemarks(
        context, std::make_unique<DiagnosticStreamer>(),
        std::make_unique<remark::RemarkEmittingPolicyAll>(),
        {.passed = "fusion", .missed = "fusion"});
}
