//===- Simulation.h - Run sources on the simulator --------------*- C++ -*-===//

#ifndef SCULL_LIB_TARGET_XPU_REGISTRATION_SIMULATION_H
#define SCULL_LIB_TARGET_XPU_REGISTRATION_SIMULATION_H

#include "scull/Support/SourceFile.h"
#include "scull/Target/Common/Target.h"
#include "scull/Target/XPU/Hardware.h"

namespace mlir::scull::xpu {

/// Builds `sources`, which were emitted for a program called `name`. A run
/// fails if a check of the simulator does, or if the launcher says so.
llvm::Expected<std::unique_ptr<Executor>> simulate(ArrayRef<SourceFile> sources,
                                                   StringRef name,
                                                   ArrayRef<TensorSpec> results,
                                                   const Hardware &target);

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_REGISTRATION_SIMULATION_H
