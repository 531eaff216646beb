//===- Trial.h - Check one random program -----------------------*- C++ -*-===//

#ifndef SCULL_TOOLS_SCULL_FUZZ_TRIAL_H
#define SCULL_TOOLS_SCULL_FUZZ_TRIAL_H

#include "Faults.h"
#include "Generator.h"

namespace mlir::scull::fuzz {

/// What shows that a run of the fuzzer could have failed.
struct Tally {
  int64_t elements = 0, undecided = 0;
  /// Results that have elements, and those whose elements are mostly finite and
  /// not all zero.
  int64_t results = 0, informative = 0;
  /// Gradients that were compared with finite differences, and those that could
  /// not be because the function is not smooth there.
  int64_t gradients = 0, kinks = 0;
};

/// Compares the compiled program with the reference interpreter, and its
/// gradients with finite differences. The inputs are those of `--random=SEED`.
llvm::Error runTrial(const Sample &sample, const Recipe &recipe,
                     const Fault *fault, Tally &tally);

} // namespace mlir::scull::fuzz

#endif // SCULL_TOOLS_SCULL_FUZZ_TRIAL_H
