//===- Partials.cpp - Reductions across clusters --------------------------===//

#include "Partials.h"

#include "Partition.h"
#include "PassSupport.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

namespace {
/// Results that have equally many partial results, of one length.
struct Partials {
  Size rows, length;
  SmallVector<plan::SweepOperand> inputs, outputs;
};
} // namespace

static void buildCombination(ImplicitLocOpBuilder &b, const Partials &partials,
                             Value condition) {
  auto sweep = plan::SweepOp::create(
      b, toFoldResults(b, {partials.rows, partials.length}),
      ArrayRef<int64_t>{1, 1}, partials.inputs, partials.outputs, condition);
  sweep->setAttr(kFinalAttr, b.getUnitAttr());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(sweep.getBody());
  auto slices = sweep.getBody()->getArguments();
  for (auto [index, output] : llvm::enumerate(partials.outputs))
    buildUpdate(b, slices[index], slices[partials.inputs.size() + index],
                output.combiner)
        ->setAttr(plan::kStageDimsAttr, b.getDenseI64ArrayAttr({0, 1}));
  plan::YieldOp::create(b);
}

/// The host's buffer behind what `castToGlobal` gave, if `grid` can name it.
static Value findHostBuffer(Value global) {
  auto space = global.getDefiningOp<memref::MemorySpaceCastOp>();
  auto cast =
      space ? space.getSource().getDefiningOp<memref::CastOp>() : nullptr;
  return cast && !isOnDevice(space) ? getBase(cast.getSource()) : nullptr;
}

LogicalResult xpu::splitReductions(GridOp grid) {
  constexpr size_t kMaxResultsInOneLaunch = 8;
  ImplicitLocOpBuilder b(grid.getLoc(), grid);
  SmallVector<Partials, 1> all;
  for (ReduceOp op : collectOnDevice<ReduceOp>(grid)) {
    b.setInsertionPoint(grid);
    Size rows(b, op.getRows());
    if (rows.is(1))
      continue;
    Value result = findHostBuffer(getBase(op.getWhole()));
    if (!result ||
        (!rows.isStatic() &&
         grid->isAncestor(op.getRows().getParentBlock()->getParentOp())))
      return op.emitOpError("needs a buffer and a count of rows from the host");
    Size length = countElements(b, result);
    Value buffer = allocateTemporary(
        b, {rows, length}, getElementTypeOrSelf(result), grid.getCondition());
    Partials *group = llvm::find_if(all, [&](const Partials &other) {
      return other.rows.isSameAs(rows) && other.length.isSameAs(length) &&
             other.outputs.size() < kMaxResultsInOneLaunch;
    });
    if (group == all.end())
      group = &all.emplace_back(Partials{rows, length});
    group->inputs.push_back({buffer, {0, 1}});
    group->outputs.push_back(
        {View::dense(result, 0, length).materialize(b), {1}, op.getCombiner()});
    Value global = castToGlobal(b, getBase(buffer));
    setName(global, "partials");

    b.setInsertionPoint(op);
    View whole = View::of(b, op.getWhole());
    whole.base = global;
    whole.offset = whole.offset + Size(b, op.getRow()) * length;
    op.getWholeMutable().assign(whole.materialize(b));
  }
  b.setInsertionPointAfter(grid);
  for (const Partials &partials : all)
    buildCombination(b, partials, grid.getCondition());
  return success();
}
