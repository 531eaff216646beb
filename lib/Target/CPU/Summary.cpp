//===- Summary.cpp - How a CPU would run a sweep --------------------------===//
//
// A register tile follows from the extents of a slice and from how its phases
// were cut. So a copy of the sweep is tiled, and its phases are asked.
//
//===----------------------------------------------------------------------===//

#include "ProductSchedule.h"
#include "Requests.h"
#include "Schedule.h"
#include "Tile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scull/Dialect/Plan/IR/Builders.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::cpu;
using namespace mlir::scull::plan;

constexpr StringLiteral kMainAttr = "cpu.main";

static TilingSummary::Registers describe(linalg::GenericOp phase,
                                         const Hardware &target) {
  if (std::optional<Factors> factors = matchContraction(phase)) {
    ProductSchedule product(phase, *factors, target);
    return {{product.rows, product.vectors}, product.lanes};
  }
  ImplicitLocOpBuilder b(phase.getLoc(), phase);
  Schedule schedule = chooseSchedule(phase, getLoopSizes(b, phase), target);
  return {{schedule.copies, schedule.interleave}, schedule.lanes};
}

/// Marks the main phases, and those whose panels would be packed.
static void markPhases(SweepOp sweep, const Hardware &target) {
  Builder b(sweep);
  for (auto phase : sweep.getOps<linalg::GenericOp>()) {
    if (isMainPhase(phase))
      phase->setAttr(kMainAttr, b.getUnitAttr());
    std::optional<Factors> factors = matchContraction(phase);
    if (!factors)
      continue;
    if (ProductSchedule product(phase, *factors, target);
        product.source == ProductSchedule::Source::Packed)
      product.markAsPacked(phase);
  }
}

FailureOr<TilingSummary> cpu::summarizeTiling(SweepOp sweep,
                                              const Hardware &target) {
  if (failed(checkSchedule(sweep, target)))
    return failure();
  sweep.getContext()
      ->loadDialect<memref::MemRefDialect, scf::SCFDialect,
                    vector::VectorDialect>();
  Block trial;
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep.getContext());
  b.setInsertionPointToEnd(&trial);
  auto copy = cast<SweepOp>(b.clone(*sweep));
  splitPhases(copy);
  markPhases(copy, target);

  Partition partition(b, copy, target);
  TilingSummary summary = {product(partition.counts).getStatic()};
  for (auto [task, slice] : llvm::zip_equal(partition.task, partition.slice)) {
    summary.tile.push_back(task.getStatic());
    summary.slice.push_back(slice.getStatic());
  }
  for (const SweepOperand &operand : copy.getSweepOperands()) {
    auto type = cast<ShapedType>(operand.value.getType());
    if (int64_t partials = partition.countPartials(operand).getStatic();
        operand.isReduction() && partials > 1)
      summary.partialBytes +=
          partials * type.getNumElements() * getElementBytes(type);
  }

  if (failed(buildTasksOf(copy, target)))
    return failure();
  copy.erase();
  trial.walk([&](linalg::GenericOp phase) {
    if (!phase->hasAttr(kMainAttr))
      return;
    if (TilingSummary::Registers own = describe(phase, target);
        !llvm::is_contained(summary.registers, own))
      summary.registers.push_back(own);
  });
  return summary;
}
