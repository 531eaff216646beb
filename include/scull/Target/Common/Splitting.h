//===- Splitting.h - Make several sweeps of one -----------------*- C++ -*-===//

#ifndef SCULL_TARGET_COMMON_SPLITTING_H
#define SCULL_TARGET_COMMON_SPLITTING_H

#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Target/Common/SweepInfo.h"

namespace mlir::scull::device {

/// Marks a sweep that combines partial results, and so may not leave any.
constexpr StringLiteral kFinalAttr = "plan.final";

/// Builds a sweep for each phase, in which every dimension may be cut. Scratch
/// becomes a temporary of full size.
SmallVector<plan::SweepOp> unfuse(ImplicitLocOpBuilder &b,
                                  const SweepInfo &info, ArrayRef<Size> sizes,
                                  Value condition);

/// The reductions of one kernel that its blocks or clusters only begin.
class PartialResults {
public:
  /// `condition`, if there is one, is the kernel's.
  explicit PartialResults(Value condition) : condition(condition) {}

  /// Gives a temporary with `rows` partial results for all of the buffer
  /// `result`.
  Value add(ImplicitLocOpBuilder &b, Value result, Size rows,
            plan::Combiner combiner);

  /// Builds the sweeps that combine the rows.
  void combine(ImplicitLocOpBuilder &b) const;

private:
  /// Results that have equally many partial results, of one length.
  struct Group {
    Size rows, length;
    SmallVector<plan::SweepOperand> inputs, outputs;
  };

  Value condition;
  SmallVector<Group, 1> groups;
};

/// Builds a sweep that sets each element of `to` from that of `from`, if there
/// is one. Their dimensions are among those that `sizes` has.
void buildCopySweep(ImplicitLocOpBuilder &b, ArrayRef<Size> sizes,
                    ArrayRef<plan::SweepOperand> from,
                    const plan::SweepOperand &to, Value condition,
                    plan::ElementFn convert = plan::firstElement);

} // namespace mlir::scull::device

#endif // SCULL_TARGET_COMMON_SPLITTING_H
