//===- MlirFlags.cpp - mlir-opt's flags for watching passes ---------------===//

#include "MlirFlags.h"

#include "mlir/IR/AsmState.h"

using namespace mlir;
using namespace mlir::scull;

MlirFlags::MlirFlags() {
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
  passes.enableTiming(total);
}
