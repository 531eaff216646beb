//===- Target.cpp - What the compiler asks of a target --------------------===//

#include "scull/Target/Common/Target.h"

#include "scull/Dialect/Plan/IR/Plan.h"

using namespace mlir;
using namespace mlir::scull;

FailureOr<std::unique_ptr<Executor>>
Target::load(const LoweredProgram &program) const {
  return emitError(UnknownLoc::get(program.module->getContext()), "the target ")
         << name << " has no way to run its code";
}

std::optional<TilingSummary> Target::summarize(plan::SweepOp,
                                               const TargetOptions &) const {
  return TilingSummary();
}

const TargetOption *Target::findOption(StringRef option) const {
  auto found = llvm::find_if(
      options, [&](const TargetOption &each) { return each.name == option; });
  return found == options.end() ? nullptr : &*found;
}

const Emitter *Target::findAssembly() const {
  auto found = llvm::find_if(emitters, std::mem_fn(&Emitter::isAssembly));
  return found == emitters.end() ? nullptr : &*found;
}
