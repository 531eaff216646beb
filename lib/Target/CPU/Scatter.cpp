//===- Scatter.cpp - The tasks of a scatter -------------------------------===//

#include "LineKernels.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scull/Dialect/Plan/IR/Builders.h"
#include "scull/Support/Loops.h"
#include "scull/Target/Common/Splitting.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

/// A task takes this much of each row, which is enough for the prefetcher.
constexpr int64_t kRowGrain = 1024;
/// Where each element has an index of its own, whole cache lines will do.
constexpr int64_t kElementGrain = 64;
/// What such an element costs, beside one of a row.
constexpr int64_t kUpdateWork = 8;
/// Where few tasks would have many rows each, so many share the rows out by
/// their indices. Each reads all indices, which rows must be long enough to
/// repay.
constexpr int64_t kOwners = 8, kLeastOwnedRow = 128;

static Value getBase(Value buffer) {
  while (auto view = buffer.getDefiningOp<memref::ReinterpretCastOp>())
    buffer = view.getSource();
  return buffer;
}

/// A result that overwrites a donated argument has that argument's elements
/// already, which shows only when the program runs.
static void buildCopy(ImplicitLocOpBuilder &b, Value from, Value to) {
  auto getAddress = [&](Value buffer) {
    return Size(
        b,
        memref::ExtractAlignedPointerAsIndexOp::create(b, buffer).getResult());
  };
  Value isNeeded;
  if (isa<BlockArgument>(getBase(from)) &&
      !getBase(to).getDefiningOp<memref::AllocOp>()) {
    Size source = getAddress(getBase(from));
    isNeeded =
        compare(b, arith::CmpIPredicate::ne, source, getAddress(getBase(to)));
  }
  Size count = product(getSizes(b, to));
  SweepOperand input = {viewFlat(b, from, 0, count), {0}},
               output = {viewFlat(b, to, 0, count), {0}};
  device::buildCopySweep(b, count, input, output, isNeeded);
}

namespace {
class ScatterBuilder {
public:
  ScatterBuilder(ImplicitLocOpBuilder &builder, ScatterOp op)
      : b(builder), op(op), lines(Lines::of(b, op)), count(b, op.getCount()) {}

  void buildRows(const Hardware &target);
  void buildElements(const Hardware &target);

private:
  /// Runs `body` with the index of an update, if the line has that element.
  void withIndex(const LineGroup &group, Size update, Size column,
                 function_ref<void(Size)> body);

  ImplicitLocOpBuilder &b;
  ScatterOp op;
  Lines lines;
  Size count;
};
} // namespace

void ScatterBuilder::withIndex(const LineGroup &group, Size update, Size column,
                               function_ref<void(Size)> body) {
  Size at = op.getSharedOuter() ? update : group.outer * count + update;
  if (!op.getSharedInner())
    at = at * lines.inner + group.column + column;
  Value indices = viewFlat(b, op.getIndex());
  Value loaded = memref::LoadOp::create(b, indices, at.toValue(b));
  Size index(
      b, arith::IndexCastOp::create(b, b.getIndexType(), loaded).getResult());
  // As an unsigned number, a negative index is too large.
  buildIf(b, compare(b, arith::CmpIPredicate::ult, index, lines.length),
          [&] { body(index); });
}

void ScatterBuilder::buildRows(const Hardware &target) {
  // Each factor is 1 or 0.
  Size isLarge = min(count * lines.inner / (2 * target.taskElements), 1);
  Size isLong = min(lines.inner / kLeastOwnedRow, 1);
  Size areFew =
      1 - min(lines.outer * ceilDiv(lines.inner, kRowGrain) / kOwners, 1);
  Size owners = isLarge * isLong * areFew * (kOwners - 1) + 1;
  AffineMap map = b.getMultiDimIdentityMap(1);
  auto combine = [&](const LineGroup &group, Size update, Size index) {
    Value from =
        viewFlat(b, op.getUpdates(), group.locate(count, update), group.width);
    Value to = viewFlat(b, op.getOutput(), group.locate(lines.length, index),
                        group.width);
    buildPhase(b, {{from, map}}, {to, map}, op.getCombiner(), firstElement);
  };
  buildLineTasks(
      b, lines, {count, kRowGrain, owners}, target,
      [&](const LineGroup &group) {
        buildLoop(b, 0, count, 1, [&](Size update) {
          withIndex(group, update, 0, [&](Size index) {
            Value isOwn = owners.is(1) ? Value()
                                       : compare(b, arith::CmpIPredicate::eq,
                                                 index % owners, group.owner);
            buildIf(b, isOwn, [&] { combine(group, update, index); });
          });
        });
      });
}

void ScatterBuilder::buildElements(const Hardware &target) {
  auto combine = [&](Size from, Size to) {
    Value updates = viewFlat(b, op.getUpdates()),
          output = viewFlat(b, op.getOutput());
    Value element = memref::LoadOp::create(b, updates, from.toValue(b));
    if (op.getCombiner() != Combiner::assign)
      element = arith::getReductionOp(
          op.getCombiner(), b, b.getLoc(),
          memref::LoadOp::create(b, output, to.toValue(b)), element);
    memref::StoreOp::create(b, element, output, to.toValue(b));
  };
  buildLineTasks(b, lines, {count * kUpdateWork, kElementGrain}, target,
                 [&](const LineGroup &group) {
                   buildLoop(b, 0, count, 1, [&](Size update) {
                     buildLoop(b, 0, group.width, 1, [&](Size column) {
                       withIndex(group, update, column, [&](Size index) {
                         Size from = group.locate(count, update) + column;
                         combine(from,
                                 group.locate(lines.length, index) + column);
                       });
                     });
                   });
                 });
}

void cpu::buildScatter(ImplicitLocOpBuilder &b, ScatterOp op,
                       const Hardware &target) {
  if (op.getX() != op.getOutput())
    buildCopy(b, op.getX(), op.getOutput());
  // A row that is shorter than this is not worth a masked vector.
  constexpr int64_t kLeastRow = 4;
  ScatterBuilder scatter(b, op);
  if (op.getSharedInner() &&
      Size(b, op.getInner()).getStaticOr(kLeastRow) >= kLeastRow)
    scatter.buildRows(target);
  else
    scatter.buildElements(target);
}
