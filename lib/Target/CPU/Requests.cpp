//===- Requests.cpp - What a user's schedule asks of a CPU ----------------===//

#include "Requests.h"

#include "ProductSchedule.h"
#include "Schedule.h"
#include "scull/Dialect/Plan/IR/RareSums.h"
#include "scull/Support/Text.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

constexpr StringLiteral kRequestAttr = "cpu.registers";
/// Stands for a `?`, which is taken to hold any register tile.
constexpr int64_t kLong = 1 << 20;

bool cpu::isMainPhase(linalg::GenericOp phase) {
  auto phases = phase->getBlock()->getOps<linalg::GenericOp>();
  if (llvm::any_of(phases, isContraction))
    return isContraction(phase);
  return !getRareMask(phase) && phase.getNumLoops() > 0 &&
         llvm::none_of(phases, [&](linalg::GenericOp other) {
           return other.getNumLoops() > phase.getNumLoops();
         });
}

RegisterRequest RegisterRequest::of(linalg::GenericOp phase) {
  auto sweep = dyn_cast_if_present<SweepOp>(phase->getParentOp());
  if (!sweep) {
    auto list = phase->getAttrOfType<DenseI64ArrayAttr>(kRequestAttr);
    return list && list.size() == 3 ? RegisterRequest{list[0], list[1], list[2]}
                                    : RegisterRequest();
  }
  if (!hasTargetSchedule(sweep) || !isMainPhase(phase))
    return {};
  UserSchedule schedule = UserSchedule::of(sweep).value_or(UserSchedule());
  RegisterRequest request = {.lanes = schedule.lanes.value_or(0)};
  if (schedule.registers && schedule.registers->size() == 2) {
    request.rows = schedule.registers->front();
    request.vectors = schedule.registers->back();
  }
  return request;
}

void RegisterRequest::attachTo(linalg::GenericOp phase) const {
  if (rows || lanes)
    phase->setAttr(
        kRequestAttr,
        DenseI64ArrayAttr::get(phase.getContext(), {rows, vectors, lanes}));
}

namespace {
/// So many elements that some dimensions of a slice must have together.
struct Need {
  SmallVector<int64_t> dims;
  /// For the register tile to be used at all, and for it to be full.
  int64_t least, full;
  StringRef key, noun;
};
} // namespace

/// The dimension of the sweep for each loop. A step of a stencil has them all.
static SmallVector<int64_t> getDimsOfLoops(linalg::GenericOp phase) {
  ArrayRef<int64_t> dims = getPhaseDims(phase);
  return dims.empty() ? llvm::to_vector(llvm::seq<int64_t>(phase.getNumLoops()))
                      : llvm::to_vector(dims);
}

static Schedule chooseForSlice(linalg::GenericOp phase, ArrayRef<Size> slice,
                               const Hardware &target) {
  auto loops = llvm::map_to_vector(getDimsOfLoops(phase), [&](int64_t dim) {
    return Size(slice[dim].getStaticOr(kLong));
  });
  return chooseSchedule(phase, loops, target);
}

/// What the register tiles need, as they would lie in such a `slice`.
static SmallVector<Need> listNeeds(SweepOp sweep, ArrayRef<Size> slice,
                                   const Hardware &target) {
  SmallVector<Need> needs;
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    auto [rows, vectors, lanes] = RegisterRequest::of(phase);
    if (!rows && !lanes)
      continue;
    SmallVector<int64_t> dims = getDimsOfLoops(phase);
    auto add = [&](ArrayRef<unsigned> loops, int64_t least, int64_t full,
                   StringRef noun) {
      needs.push_back({llvm::map_to_vector(
                           loops, [&](unsigned loop) { return dims[loop]; }),
                       least, full, rows ? kRegistersKey : kLanesKey, noun});
    };
    if (std::optional<Factors> factors = matchContraction(phase)) {
      ProductSchedule product(phase, *factors, target);
      add(ArrayRef(product.rowLoops)
              .take_back(product.window ? 1 : product.rowLoops.size()),
          rows, rows, "row");
      // With one column, the lanes would run along the rows.
      int64_t least = product.columnLoops.empty() ? 1 : 2;
      add(product.columnLoops,
          std::max(product.getWidth() - product.lanes + 1, least),
          product.getWidth(), "column");
      continue;
    }
    Schedule schedule = chooseForSlice(phase, slice, target);
    int64_t width = schedule.lanes * schedule.interleave;
    add(*schedule.laneLoop, vectors > 1 ? width : 1, width, "column");
    if (rows > 1)
      add(schedule.copyLoop ? ArrayRef(*schedule.copyLoop)
                            : ArrayRef<unsigned>(),
          rows, rows, "row");
  }
  return needs;
}

static int64_t countAlong(ArrayRef<Size> extents, ArrayRef<int64_t> dims) {
  int64_t count = 1;
  for (int64_t dim : dims)
    count = std::min(count * std::min(extents[dim].getStaticOr(kLong), kLong),
                     kLong);
  return count;
}

void Partition::follow(SweepOp sweep, ArrayRef<Size> extents,
                       const Hardware &target) {
  UserSchedule schedule = UserSchedule::of(sweep).value_or(UserSchedule());
  auto limit = [&](size_t dim, Size extent) {
    return extent.is(UserSchedule::kAll) || sweep.isWhole(dim) ||
                   (extent.isStatic() &&
                    extent.getStatic() >= extents[dim].getStaticOr(INT64_MAX))
               ? extents[dim]
               : extent;
  };
  bool hasOneSlice = llvm::equal(slice, task, std::mem_fn(&Size::isSameAs));
  // What is left open makes room for the register tile.
  for (const Need &need : listNeeds(sweep, extents, target))
    if (!need.dims.empty() && countAlong(slice, need.dims) < need.full)
      slice[need.dims.back()] = limit(need.dims.back(), need.full);

  for (auto [dim, own, part] : llvm::enumerate(task, slice)) {
    if (schedule.slice)
      part = limit(dim, (*schedule.slice)[dim]);
    if (schedule.tile)
      own = limit(dim, (*schedule.tile)[dim]);
    else if (part.isSameAs(extents[dim]))
      own = part;
    else if (!own.isSameAs(extents[dim]) && !own.isSameAs(part))
      own = limit(dim, roundUp(own, part));
    if (schedule.tile && !schedule.slice &&
        (hasOneSlice || part.isSameAs(extents[dim]) ||
         (own.isStatic() && part.getStaticOr(INT64_MAX) > own.getStatic())))
      part = own;
  }
}

static LogicalResult checkRegisters(SweepOp sweep, linalg::GenericOp phase,
                                    const Hardware &target) {
  auto [rows, vectors, lanes] = RegisterRequest::of(phase);
  bool isProduct = isContraction(phase);
  if (lanes && isProduct)
    return refuseSchedule(sweep, kLanesKey)
           << "a contraction always fills its vectors";
  if (int64_t most = target.vectorBytes / getLaneBytes(phase); lanes > most)
    return refuseSchedule(sweep, kLanesKey)
           << "a vector of this CPU holds " << most << " of these elements";
  // A contraction also holds a row of one factor, and an element of the other.
  if (int64_t needed = rows * vectors + (isProduct ? vectors + 1 : 0);
      needed > target.vectorRegisters)
    return refuseSchedule(sweep, kRegistersKey)
           << "it needs " << needed << " vector registers, and this CPU has "
           << target.vectorRegisters;
  if (isProduct || vectors <= 1)
    return success();
  if (!llvm::isPowerOf2_64(vectors))
    return refuseSchedule(sweep, kRegistersKey)
           << "without a contraction, the vectors must be a power of two";
  return success();
}

LogicalResult cpu::checkSchedule(SweepOp sweep, const Hardware &target) {
  FailureOr<UserSchedule> schedule = UserSchedule::of(sweep);
  if (failed(schedule) ||
      (schedule->tile &&
       failed(checkWholeDims(sweep, kTileKey, *schedule->tile))))
    return failure();
  if (!schedule->registers && !schedule->lanes)
    return success();
  if (schedule->registers && schedule->registers->size() != 2)
    return refuseSchedule(sweep, kRegistersKey)
           << "a CPU takes 2 numbers, its rows and its vectors";
  auto phases =
      llvm::filter_to_vector(sweep.getOps<linalg::GenericOp>(), isMainPhase);
  if (phases.empty())
    return refuseSchedule(sweep, schedule->lanes ? kLanesKey : kRegistersKey)
           << "the sweep has no loop";
  return success(llvm::all_of(phases, [&](linalg::GenericOp phase) {
    return succeeded(checkRegisters(sweep, phase, target));
  }));
}

LogicalResult cpu::checkRegistersFit(SweepOp sweep, const Partition &partition,
                                     const Hardware &target) {
  for (const Need &need : listNeeds(sweep, partition.slice, target))
    if (int64_t count = countAlong(partition.slice, need.dims);
        count < need.least)
      return refuseSchedule(sweep, need.key)
             << "it needs " << countOf(need.least, need.noun)
             << ", and a slice has " << count;
  for (auto phase : sweep.getOps<linalg::GenericOp>())
    if (int64_t vectors = RegisterRequest::of(phase).vectors;
        vectors > 1 && !isContraction(phase) &&
        chooseForSlice(phase, partition.slice, target).interleave != vectors)
      return refuseSchedule(sweep, kRegistersKey)
             << "a phase that pads, concatenates or gathers along its rows "
                "takes 1 vector at a time";
  return success();
}
