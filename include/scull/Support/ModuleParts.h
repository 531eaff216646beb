//===- ModuleParts.h - Take a module apart for threads ----------*- C++ -*-===//

#ifndef SCULL_SUPPORT_MODULEPARTS_H
#define SCULL_SUPPORT_MODULEPARTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::scull {

/// While it lives, some functions of a module are in small modules of their
/// own, and declarations hold their places. The parts follow from the IR alone,
/// so that no output depends on the number of threads.
class ModuleParts {
public:
  /// Each part has about `leastOps` or more. Too few for two stay where they
  /// are. What a part gains besides its functions is dropped with it.
  ModuleParts(ModuleOp whole, ArrayRef<Operation *> functions,
              int64_t leastOps);
  ModuleParts(const ModuleParts &) = delete;
  ~ModuleParts();

  /// What is left of the module, and then the parts, the largest first.
  ArrayRef<ModuleOp> getAll() const { return modules; }

private:
  SmallVector<ModuleOp> modules;
};

} // namespace mlir::scull

#endif // SCULL_SUPPORT_MODULEPARTS_H
