//===- Schedules.cpp - Users' schedules on their way to sweeps ------------===//
//
// A rewrite gives the new ops the location of the old one, and none of its
// attributes. So a scheduled op's location gets a mark, which holds its origin,
// and the function's location lists all origins, to tell when one is lost.
// Between passes the attribute says all, so printed IR needs no locations.
//
//===----------------------------------------------------------------------===//

#include "Schedules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Planner/Passes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLCARRYSCHEDULESPASS
#define GEN_PASS_DEF_SCULLCHECKSCHEDULESPASS
#include "scull/Planner/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::plan;

constexpr StringLiteral kOriginsKey = "scull.schedules";

//===----------------------------------------------------------------------===//
// Marks
//===----------------------------------------------------------------------===//

/// It has the op's name outermost, so that rewrites take it as it is. Each is
/// distinct, since calls leave several ops with one origin.
static Location createMark(FusedLoc origin, StringAttr name) {
  MLIRContext *context = origin.getContext();
  return NameLoc::get(
      name, FusedLoc::get(context, Location(origin),
                          DistinctAttr::create(UnitAttr::get(context))));
}

/// Null if `loc` is no mark.
static FusedLoc getOriginOfMark(Location loc) {
  auto named = dyn_cast<NameLoc>(loc);
  auto mark = named ? dyn_cast<FusedLocWith<DistinctAttr>>(named.getChildLoc())
                    : nullptr;
  return mark && mark.getLocations().size() == 1 &&
                 getScheduleOfOrigin(mark.getLocations().front())
             ? cast<FusedLoc>(mark.getLocations().front())
             : nullptr;
}

static Location getUserLoc(FusedLoc origin) {
  return origin.getLocations().front();
}

/// Null unless `loc` is that of a function with schedules.
static ArrayAttr getListedOrigins(Location loc) {
  auto list = dyn_cast<FusedLocWith<DictionaryAttr>>(loc);
  return list && list.getLocations().size() == 1
             ? list.getMetadata().getAs<ArrayAttr>(kOriginsKey)
             : nullptr;
}

static void listOrigins(func::FuncOp function, ArrayRef<Attribute> origins) {
  Builder b(function);
  function->setLoc(FusedLoc::get(b.getContext(), function.getLoc(),
                                 b.getDictionaryAttr(b.getNamedAttr(
                                     kOriginsKey, b.getArrayAttr(origins)))));
}

static void removeMarks(func::FuncOp function) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](LocationAttr loc) -> std::optional<Attribute> {
    if (FusedLoc origin = getOriginOfMark(loc))
      return LocationAttr(getUserLoc(origin));
    if (getListedOrigins(loc))
      return LocationAttr(cast<FusedLoc>(loc).getLocations().front());
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/true);
}

bool plan::isScheduled(Operation *op) {
  return op->hasAttr(kScheduleAttr) || getOriginOfMark(op->getLoc());
}

Location plan::getUnmarkedLoc(Operation *op) {
  FusedLoc origin = getOriginOfMark(op->getLoc());
  return origin ? getUserLoc(origin) : op->getLoc();
}

InFlightDiagnostic plan::refuseSweepless(Location loc) {
  return emitError(loc, "no sweep would follow this op's schedule: ");
}

/// Fails if `function` lists an origin that is not among those `found`.
static LogicalResult checkNoneLost(func::FuncOp function,
                                   const DenseSet<Attribute> &found) {
  ArrayAttr listed = getListedOrigins(function.getLoc());
  for (Attribute each : listed ? listed.getValue() : ArrayRef<Attribute>())
    if (auto origin = dyn_cast<FusedLoc>(each);
        origin && !found.contains(origin))
      return refuseSweepless(getUserLoc(origin))
             << "its result is unused, or only rearranges another, or has been "
                "folded into its readers. Schedule the op before or after it";
  return success();
}

//===----------------------------------------------------------------------===//
// Carrying
//===----------------------------------------------------------------------===//

/// The tensor whose elements `op` only passes on, if it does no more.
static Value getRearranged(Operation *op) {
  if (isa<ReshapeOp, ExpandDimsOp, TransposeOp, BroadcastToOp, SameShapeOp,
          CheckOp, tensor::CastOp, tensor::CollapseShapeOp,
          tensor::ExpandShapeOp, tensor::ExtractSliceOp, ViewOp>(op))
    return op->getOperand(0);
  auto copy = dyn_cast<linalg::LinalgOp>(op);
  if (!copy || copy.getNumDpsInits() != 1)
    return {};
  auto element = dyn_cast<BlockArgument>(copy.getBlock()->back().getOperand(0));
  return element && element.getOwner() == copy.getBlock() &&
                 element.getArgNumber() < copy.getNumDpsInputs()
             ? copy.getMatchingOpOperand(element)->get()
             : Value();
}

/// Of `ops`, which have one mark and are in order, those that compute the
/// results of the op that they replace.
static SetVector<Operation *> findResultOps(ArrayRef<Operation *> ops) {
  SetVector<Operation *> results;
  for (Operation *op : ops)
    if (op->hasAttr(kScheduleAttr))
      results.insert(op);
  if (!results.empty())
    return results;

  DenseSet<Operation *> own(llvm::from_range, ops), needed;
  for (Operation *op : llvm::reverse(ops)) {
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        op->hasTrait<OpTrait::ConstantLike>() || isa<tensor::EmptyOp>(op))
      continue;
    bool isInner = false, escapes = false;
    for (Operation *user : op->getUsers()) {
      if (auto around = user->getParentOfType<linalg::LinalgOp>())
        user = around;
      isInner |= needed.contains(user);
      escapes |= !own.contains(user) && !isa<tensor::DimOp, DimOp>(user);
    }
    if (isInner || escapes)
      needed.insert(op);
    if (isInner || !escapes)
      continue;
    for (Value source;
         (source = getRearranged(op)) && own.contains(source.getDefiningOp());)
      op = source.getDefiningOp();
    results.insert(op);
  }
  return results;
}

/// Gives the origin of an op that a user has just scheduled.
static FailureOr<FusedLoc> admit(Operation *op) {
  Attribute schedule = op->getAttr(kScheduleAttr);
  if (failed(UserSchedule::parse(schedule, op->getLoc())))
    return failure();
  if (op->getParentOfType<linalg::LinalgOp>() ||
      llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return refuseSweepless(op->getLoc()) << "it computes no tensor";
  if (isFlowOp(op) || isa<func::CallOp, GradOp>(op))
    return refuseSweepless(op->getLoc())
           << "it only runs other ops. Schedule one of those";
  return getOrigin(getNamedLocation(op), cast<DictionaryAttr>(schedule));
}

LogicalResult plan::carrySchedules(func::FuncOp function) {
  llvm::MapVector<Location, SmallVector<Operation *>> marked;
  llvm::MapVector<Operation *, FusedLoc> scheduled;
  SmallVector<Operation *> fresh;
  bool isMisspelt = false;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (NamedAttribute attribute : op->getDiscardableAttrs())
      if (op != function &&
          attribute.getName().strref().starts_with("scull.") &&
          attribute.getName() != kScheduleAttr &&
          !std::exchange(isMisspelt, true))
        emitError(op->getLoc(), "this op has the attribute ")
            << attribute.getName() << ", but Scull knows only "
            << kScheduleAttr;
    Attribute schedule = op->getAttr(kScheduleAttr);
    FusedLoc origin = getOriginOfMark(op->getLoc());
    if (origin && !op->getParentOfType<linalg::LinalgOp>())
      marked[op->getLoc()].push_back(op);
    if (schedule && (!origin || getScheduleOfOrigin(origin) != schedule))
      fresh.push_back(op);
  });
  if (isMisspelt)
    return failure();
  if (marked.empty() && fresh.empty())
    return checkNoneLost(function, {});

  DenseSet<Attribute> found;
  for (const auto &[mark, ops] : marked)
    for (Operation *op : findResultOps(ops))
      found.insert(scheduled[op] = getOriginOfMark(mark));
  if (failed(checkNoneLost(function, found)))
    return failure();
  removeMarks(function);
  for (Operation *op : fresh) {
    FailureOr<FusedLoc> origin = admit(op);
    if (failed(origin))
      return failure();
    scheduled[op] = *origin;
  }

  SetVector<Attribute> origins;
  for (auto [op, origin] : scheduled) {
    op->setAttr(kScheduleAttr, getScheduleOfOrigin(origin));
    op->setLoc(
        createMark(origin, cast<NameLoc>(getNamedLocation(op)).getName()));
    origins.insert(origin);
  }
  listOrigins(function, origins.getArrayRef());
  return success();
}

//===----------------------------------------------------------------------===//
// Passes
//===----------------------------------------------------------------------===//

namespace {
struct CarrySchedulesPass
    : scull::impl::ScullCarrySchedulesPassBase<CarrySchedulesPass> {
  void runOnOperation() override {
    if (needsPlanning(getOperation()) && failed(carrySchedules(getOperation())))
      signalPassFailure();
  }
};

struct CheckSchedulesPass
    : scull::impl::ScullCheckSchedulesPassBase<CheckSchedulesPass> {
  using Base::Base;

  LogicalResult checkKeys(SweepOp sweep) {
    FailureOr<UserSchedule> schedule = UserSchedule::of(sweep);
    if (failed(schedule))
      return failure();
    for (StringRef key : schedule->getTargetKeys())
      if (!llvm::is_contained(keys, key))
        return refuseSchedule(sweep, key)
               << "the target " << target.getValue() << " takes only "
               << llvm::join(keys, ", ") << (keys.empty() ? "" : " and ")
               << kFuseKey;
    return success();
  }

  LogicalResult check(func::FuncOp function) {
    llvm::MapVector<Operation *, SmallVector<Location>> originsOf;
    function.walk([&](Operation *op) {
      if (op->hasAttr(kScheduleAttr))
        originsOf.try_emplace(op);
    });
    DenseSet<Attribute> found;
    for (auto &[op, origins] : originsOf) {
      if (!isa<SweepOp>(op))
        return refuseSweepless(op->getLoc())
               << "once a program is planned, only a plan.sweep takes one";
      op->getLoc()->walk([&](Location loc) {
        if (FusedLoc origin = getOriginOfMark(loc)) {
          origins.push_back(origin);
          found.insert(origin);
        }
        return WalkResult::advance();
      });
    }
    if (failed(checkNoneLost(function, found)))
      return failure();
    if (!found.empty())
      removeMarks(function);
    for (auto &[op, origins] : originsOf) {
      origins.insert(origins.begin(), op->getLoc());
      op->setLoc(FusedLoc::get(&getContext(), origins));
      if (failed(checkKeys(cast<SweepOp>(op))))
        return failure();
    }
    return success();
  }

  void runOnOperation() override {
    if (failed(check(getOperation())))
      signalPassFailure();
  }
};
} // namespace
