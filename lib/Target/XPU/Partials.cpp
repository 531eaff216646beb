//===- Partials.cpp - Reductions across clusters --------------------------===//

#include "Partials.h"

#include "Partition.h"
#include "PassSupport.h"

using namespace mlir;
using namespace mlir::scull;
using namespace mlir::scull::xpu;

/// The host's buffer behind what `castToGlobal` gave, if `grid` can name it.
static Value findHostBuffer(Value global) {
  auto space = global.getDefiningOp<memref::MemorySpaceCastOp>();
  auto cast =
      space ? space.getSource().getDefiningOp<memref::CastOp>() : nullptr;
  return cast && !isOnDevice(space) ? getBase(cast.getSource()) : nullptr;
}

LogicalResult xpu::splitReductions(GridOp grid) {
  ImplicitLocOpBuilder b(grid.getLoc(), grid);
  PartialResults partials(grid.getCondition());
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
    Value buffer = partials.add(b, result, rows, op.getCombiner());
    Size length = getSizes(b, buffer).back();
    Value global = castToGlobal(b, getBase(buffer));
    setName(global, "partials");

    b.setInsertionPoint(op);
    View whole = View::of(b, op.getWhole());
    whole.base = global;
    whole.offset = whole.offset + Size(b, op.getRow()) * length;
    op.getWholeMutable().assign(whole.materialize(b));
  }
  b.setInsertionPointAfter(grid);
  partials.combine(b);
  return success();
}
