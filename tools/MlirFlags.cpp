//===- MlirFlags.cpp - mlir-opt's flags for watching passes ---------------===//

#include "MlirFlags.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassInstrumentation.h"

using namespace mlir;
using namespace mlir::scull;

void MlirFlags::addOptions() {
  registerAsmPrinterCLOptions();
  auto earlier = llvm::cl::getRegisteredOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  for (const auto &[name, flag] : llvm::cl::getRegisteredOptions())
    if (!earlier.contains(name))
      flags.push_back(flag);
}

void MlirFlags::apply() {
  applyDefaultTimingManagerCLOptions(timing);
  total = timing.getRootScope();
}

const llvm::cl::Option *MlirFlags::findGiven() const {
  const auto *found =
      llvm::find_if(flags, std::mem_fn(&llvm::cl::Option::getNumOccurrences));
  return found == flags.end() ? nullptr : *found;
}

void MlirFlags::configure(StringRef stage, PassManager &passes) {
  if (!watchesPasses())
    return;
  // It fails only where several threads run passes, and these do not.
  (void)applyPassManagerCLOptions(passes);
  // It lives as long as the passes do.
  struct StageTimer : PassInstrumentation {
    TimingScope scope;
  };
  auto timer = std::make_unique<StageTimer>();
  // A timer is known by an address, and those of passes are used again.
  const std::string &name =
      stages.emplace_back("the " + stage.str() + " stage");
  timer->scope = total.nest(&name, [&] { return name; });
  passes.enableTiming(timer->scope);
  passes.addInstrumentation(std::move(timer));
}
