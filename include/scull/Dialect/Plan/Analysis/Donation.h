//===- Donation.h - Which results can overwrite an argument -----*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_ANALYSIS_DONATION_H
#define SCULL_DIALECT_PLAN_ANALYSIS_DONATION_H

#include "scull/Runtime/Lifetime.h"
#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace mlir::func {
class FuncOp;
} // namespace mlir::func

namespace mlir::scull {

using Lifetime = ScullLifetime;

/// By default there are none.
struct Donations {
  /// Those of a planned function.
  static Donations find(func::FuncOp function);

  bool allows(size_t argument, size_t result) const {
    return !lifetimes.empty() &&
           scullMayOverwrite(lifetimes[argument],
                             lifetimes[numArguments + result]);
  }
  /// Pairs as many of these arguments as it readily can with one of these
  /// results each, and if possible in the order given.
  std::vector<std::pair<size_t, size_t>>
  match(llvm::ArrayRef<size_t> arguments, llvm::ArrayRef<size_t> results) const;

  size_t numArguments = 0;
  /// Those of the arguments, then those of the results.
  std::vector<Lifetime> lifetimes;
};

} // namespace mlir::scull

#endif // SCULL_DIALECT_PLAN_ANALYSIS_DONATION_H
