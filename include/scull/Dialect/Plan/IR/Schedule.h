//===- Schedule.h - How a user wants a sweep cut ----------------*- C++ -*-===//

#ifndef SCULL_DIALECT_PLAN_IR_SCHEDULE_H
#define SCULL_DIALECT_PLAN_IR_SCHEDULE_H

#include "scull/Dialect/Plan/IR/Plan.h"

namespace mlir::scull::plan {

/// On a tensor op before the plan, and on its sweep from then on.
constexpr StringLiteral kScheduleAttr = "scull.schedule";

/// The keys that a target acts on. The planner acts on `fuse`.
constexpr StringLiteral kSliceKey = "slice", kTileKey = "tile",
                        kRegistersKey = "registers", kLanesKey = "lanes",
                        kFuseKey = "fuse";

/// What `scull.schedule` says. A key that it leaves out is the target's choice.
struct UserSchedule {
  using Extents = SmallVector<int64_t>;
  /// In a slice or a tile: all of a dimension.
  static constexpr int64_t kAll = 0;

  /// Fails, with a diagnostic at `loc`, on unknown keys and malformed values.
  static FailureOr<UserSchedule> parse(Attribute attribute, Location loc);
  /// That of `sweep`, which is empty if it has none. Also fails if it does not
  /// match the domain, or its slice cuts a whole dimension or exceeds its tile.
  /// The plan stage has checked that, for a sweep that comes from it.
  static FailureOr<UserSchedule> of(SweepOp sweep);

  /// Those that are given, besides `fuse`.
  SmallVector<StringRef> getTargetKeys() const;

  /// An extent for each dimension of the domain, or `kAll`.
  std::optional<Extents> slice, tile;
  /// Positive numbers, whose meaning is the target's.
  std::optional<Extents> registers;
  std::optional<int64_t> lanes;
  /// Whether a reader of the op's result may share its sweep.
  bool fuses = true;
};

/// Whether `op` has a schedule with a key that a target must act on.
bool hasTargetSchedule(Operation *op);

/// Gives `to` the schedule of `from`, which it replaces.
void copySchedule(SweepOp from, SweepOp to);

/// Starts the error "cannot follow the schedule's KEY = VALUE: " at the op
/// that the user gave that key. The caller adds the reason.
InFlightDiagnostic refuseSchedule(SweepOp sweep, StringRef key);

/// Refuses `key`, a slice or a tile, if it cuts a whole dimension of `sweep`.
LogicalResult checkWholeDims(SweepOp sweep, StringRef key,
                             ArrayRef<int64_t> extents);

/// An origin is the location of a user's op, with its schedule as metadata. A
/// sweep's location has one for each op that its schedule comes from.
FusedLoc getOrigin(Location user, DictionaryAttr schedule);
/// Null if `loc` is no origin.
DictionaryAttr getScheduleOfOrigin(Location loc);

} // namespace mlir::scull::plan

#endif // SCULL_DIALECT_PLAN_IR_SCHEDULE_H
