//===- LanePlan.h - Share a phase between two units -------------*- C++ -*-===//
//
// The last loop of a phase runs across the lanes of a vector. What the vector
// unit cannot do is done in a *run*: a scalar loop over those lanes, which gets
// and gives vectors through slots in local memory. Each run costs two fences.
//
//===----------------------------------------------------------------------===//

#ifndef SCULL_LIB_TARGET_XPU_LANEPLAN_H
#define SCULL_LIB_TARGET_XPU_LANEPLAN_H

#include "scull/Dialect/Plan/IR/Phase.h"

namespace mlir::scull::xpu {

/// Shorter rows are not worth a vector.
constexpr int64_t kMinLanes = 8;
/// A phase that needs more slots stays scalar.
constexpr int64_t kMaxSlots = 8;

/// Whether `operand` runs along the last loop of its phase.
bool hasLanes(OpOperand &operand);
inline bool isMask(Value value) { return value.getType().isInteger(1); }

enum class Unit : uint8_t {
  /// The same in all lanes, and so computed once.
  Uniform,
  Vector,
  Scalar
};

class LanePlan {
public:
  /// `isAligned` says whether the rows of an operand that has the last loop are
  /// whole vectors in memory. Without it the plan is one run.
  LanePlan(linalg::GenericOp phase, function_ref<bool(OpOperand &)> isAligned);

  struct Place {
    Unit unit = Unit::Uniform;
    /// For a scalar its run, from 1. For a vector, how many runs come first.
    size_t run = 0;
  };
  struct Run {
    /// The vectors and masks that it gets, and those that it gives.
    SetVector<Value> inputs, results;
    SmallVector<Operation *> ops;
    /// The outputs of the phase that it updates.
    SmallVector<unsigned> outputs;
  };
  struct Output {
    plan::Update update;
    /// Whether the lanes fold into one element.
    bool isHorizontal;
    /// Whether the vector unit updates it, and not a run.
    bool isVector;
  };

  Place getPlace(Value value) const { return places.lookup(value); }
  Place getPlace(Operation *op) const { return getPlace(op->getResult(0)); }
  bool isWorthwhile() const { return usesVectors && slots <= kMaxSlots; }

  /// The body, less the ops that combine an output.
  SmallVector<Operation *> ops;
  SmallVector<Output> outputs;
  SmallVector<Run, 0> runs;
  int64_t slots = 0;

private:
  Place place(Operation *op, bool hasVectors) const;
  /// The first run that can use `value`.
  size_t getFirstRun(Value value) const;
  Run &getRun(size_t number);
  void needVector(Value value);
  void fillRun(size_t number);

  DenseMap<Value, Place> places;
  bool usesVectors = false;
};

} // namespace mlir::scull::xpu

#endif // SCULL_LIB_TARGET_XPU_LANEPLAN_H
