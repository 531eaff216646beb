//===- Schedule.cpp - How a user wants a sweep cut ------------------------===//

#include "scull/Dialect/Plan/IR/Schedule.h"

#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

using Extents = UserSchedule::Extents;

/// Keeps the arithmetic on extents far from overflow.
constexpr int64_t kLargestNumber = int64_t(1) << 30;

static std::optional<int64_t> parseNumber(Attribute value, int64_t least) {
  auto integer = dyn_cast<IntegerAttr>(value);
  std::optional<int64_t> number = integer && !isa<BoolAttr>(value)
                                      ? integer.getValue().trySExtValue()
                                      : std::nullopt;
  return number >= least && number <= kLargestNumber ? number : std::nullopt;
}

static std::optional<Extents> parseList(Attribute value, int64_t least) {
  auto list = dyn_cast<ArrayAttr>(value);
  if (!list)
    return std::nullopt;
  Extents numbers;
  for (Attribute element : list) {
    std::optional<int64_t> number = parseNumber(element, least);
    if (!number)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

FailureOr<UserSchedule> UserSchedule::parse(Attribute attribute, Location loc) {
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  if (!fields)
    return emitError(loc) << kScheduleAttr
                          << " must be a dictionary, such as {tile = [8, 0]}, "
                             "but is "
                          << attribute;
  UserSchedule schedule;
  for (NamedAttribute field : fields) {
    StringRef key = field.getName();
    Attribute value = field.getValue();
    auto expect = [&](StringRef form) {
      return emitError(loc) << "the schedule's " << key << " must be " << form
                            << ", but is " << value;
    };
    if (key == kSliceKey || key == kTileKey) {
      auto &extents = key == kSliceKey ? schedule.slice : schedule.tile;
      extents = parseList(value, kAll);
      if (!extents)
        return expect("a list of numbers from 0 to 2^30");
    } else if (key == kRegistersKey) {
      schedule.registers = parseList(value, 1);
      if (!schedule.registers)
        return expect("a list of numbers from 1 to 2^30");
    } else if (key == kLanesKey) {
      schedule.lanes = parseNumber(value, 1);
      if (!llvm::isPowerOf2_64(schedule.lanes.value_or(0)))
        return expect("a power of two");
    } else if (key == kFuseKey) {
      if (!isa<BoolAttr>(value))
        return expect("true or false");
      schedule.fuses = cast<BoolAttr>(value).getValue();
    } else {
      return emitError(loc, "a schedule has no key '")
             << key << "': the keys are slice, tile, registers, lanes and fuse";
    }
  }
  return schedule;
}

static LogicalResult checkLength(SweepOp sweep, StringRef key,
                                 const std::optional<Extents> &extents) {
  if (!extents || std::ssize(*extents) == sweep.getRank())
    return success();
  return refuseSchedule(sweep, key)
         << "the sweep runs over " << formatShape(sweep.getStaticDomain())
         << ", so it needs " << countOf(sweep.getRank(), "number");
}

FailureOr<UserSchedule> UserSchedule::of(SweepOp sweep) {
  Attribute attribute = sweep->getAttr(kScheduleAttr);
  if (!attribute)
    return UserSchedule();
  FailureOr<UserSchedule> schedule = parse(attribute, sweep.getLoc());
  if (failed(schedule))
    return failure();
  const std::optional<Extents> &slice = schedule->slice, &tile = schedule->tile;
  if (failed(checkLength(sweep, kSliceKey, slice)) ||
      failed(checkLength(sweep, kTileKey, tile)) ||
      (slice && failed(checkWholeDims(sweep, kSliceKey, *slice))))
    return failure();
  if (!slice || !tile)
    return schedule;
  for (auto [dim, size] : llvm::enumerate(sweep.getStaticDomain())) {
    int64_t all = ShapedType::isStatic(size) ? size : INT64_MAX;
    auto resolve = [&](int64_t extent) {
      return extent == kAll ? all : std::min(extent, all);
    };
    if (!sweep.isWhole(dim) && resolve((*slice)[dim]) > resolve((*tile)[dim]))
      return refuseSchedule(sweep, kSliceKey)
             << "along dimension " << dim << " it is longer than the tile, "
             << formatShape(*tile);
  }
  return schedule;
}

SmallVector<StringRef> UserSchedule::getTargetKeys() const {
  SmallVector<StringRef> keys;
  for (auto [key, isGiven] : {std::pair(kSliceKey, slice.has_value()),
                              {kTileKey, tile.has_value()},
                              {kRegistersKey, registers.has_value()},
                              {kLanesKey, lanes.has_value()}})
    if (isGiven)
      keys.push_back(key);
  return keys;
}

bool plan::hasTargetSchedule(Operation *op) {
  auto fields = op->getAttrOfType<DictionaryAttr>(kScheduleAttr);
  return fields && llvm::any_of(fields, [](NamedAttribute field) {
           return field.getName() != kFuseKey;
         });
}

void plan::copySchedule(SweepOp from, SweepOp to) {
  if (Attribute schedule = from->getAttr(kScheduleAttr))
    to->setAttr(kScheduleAttr, schedule);
}

InFlightDiagnostic plan::refuseSchedule(SweepOp sweep, StringRef key) {
  Location place = sweep.getLoc();
  sweep.getLoc()->walk([&](Location loc) {
    DictionaryAttr schedule = getScheduleOfOrigin(loc);
    if (!schedule || !schedule.contains(key))
      return WalkResult::advance();
    place = cast<FusedLoc>(loc).getLocations().front();
    return WalkResult::interrupt();
  });
  Attribute value =
      sweep->getAttrOfType<DictionaryAttr>(kScheduleAttr).get(key);
  InFlightDiagnostic error = emitError(place, "cannot follow the schedule's ")
                             << key << " = ";
  if (auto number = dyn_cast<IntegerAttr>(value))
    error << number.getValue().getSExtValue();
  else
    error << value;
  return std::move(error) << ": ";
}

LogicalResult plan::checkWholeDims(SweepOp sweep, StringRef key,
                                   ArrayRef<int64_t> extents) {
  for (auto [dim, size, extent] :
       llvm::enumerate(sweep.getStaticDomain(), extents))
    if (sweep.isWhole(dim) && extent != UserSchedule::kAll &&
        (ShapedType::isDynamic(size) || extent < size))
      return refuseSchedule(sweep, key)
             << "it cuts dimension " << dim << " of "
             << formatShape(sweep.getStaticDomain())
             << ", which a phase needs whole. Write 0 for it, or end the sweep "
                "after a reduction with fuse = false";
  return success();
}

FusedLoc plan::getOrigin(Location user, DictionaryAttr schedule) {
  Builder b(user.getContext());
  return FusedLoc::get(
      b.getContext(), user,
      b.getDictionaryAttr(b.getNamedAttr(kScheduleAttr, schedule)));
}

DictionaryAttr plan::getScheduleOfOrigin(Location loc) {
  auto origin = dyn_cast<FusedLocWith<DictionaryAttr>>(loc);
  return origin && origin.getLocations().size() == 1
             ? origin.getMetadata().getAs<DictionaryAttr>(kScheduleAttr)
             : nullptr;
}
