//===- Parts.h - The steps that make an artifact ----------------*- C++ -*-===//

#ifndef SCULL_LIB_COMPILER_AOT_PARTS_H
#define SCULL_LIB_COMPILER_AOT_PARTS_H

#include "../CodeGen.h"
#include "scull/Compiler/AOT.h"
#include "scull/Runtime/Standalone.h"

namespace mlir::scull::aot {

/// Where each weight lies in its file.
struct WeightsLayout {
  explicit WeightsLayout(ArrayRef<Tensor> weights);
  llvm::Error write(ArrayRef<Tensor> weights, OutputFile &file) const;

  ::scull::runtime::WeightsHeader header;
  std::vector<int64_t> offsets;
};

/// Links the runtime into `module`, and hides all but the functions that start
/// with `prefix`.
llvm::Error addRuntime(llvm::Module &module, const Program &program,
                       const Donations &donations,
                       const ArtifactOptions &options,
                       const WeightsLayout &layout, StringRef prefix);

std::string writeHeader(const Program &program, const Donations &donations,
                        const ArtifactOptions &options, StringRef arch,
                        StringRef prefix);

/// Gives a shared library that is called `soname`. It needs no file of the
/// target's system.
llvm::Expected<std::string> linkShared(ArrayRef<std::string> objects,
                                       StringRef soname);

} // namespace mlir::scull::aot

#endif // SCULL_LIB_COMPILER_AOT_PARTS_H
