//===- Limits.cpp - The sizes that 32-bit offsets allow -------------------===//

#include "Limits.h"

#include "View.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;

LogicalResult xpu::checkLimits(const SweepInfo &info) {
  plan::SweepOp sweep = info.sweep;
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  auto check = [&](Size size, int64_t limit,
                   const char *rule) -> LogicalResult {
    size = zeroUnless(b, sweep.getCondition(), size);
    if (size.isStatic() && size.getStatic() > limit) {
      auto op = b.getLoc()->findInstanceOf<NameLoc>();
      return emitError(b.getLoc())
             << (op ? "'" + op.getName().str() + "' op " : "a kernel ")
             << llvm::formatv(rule, size.getStatic(), limit).str();
    }
    plan::requireAtMost(b, size, limit, rule);
    return success();
  };
  SetVector<Value> buffers;
  sweep.walk([&](plan::ReadOp read) { buffers.insert(read.getSource()); });
  buffers.insert_range(sweep.getInputs());
  buffers.insert_range(sweep.getOutputs());
  for (Value buffer : buffers)
    if (failed(check(countElements(b, getBase(buffer)) *
                         getElementBytes(buffer.getType()),
                     kMaxBufferBytes,
                     "has a tensor of {} bytes, but the XPU's limit is {}")))
      return failure();
  SmallVector<Size> sizes = toSizes(b, sweep.getDomain());
  Size most = 1;
  for (const PhaseInfo &phase : info.phases) {
    Size points = 1;
    for (int64_t dim : phase.dims)
      points =
          min(points, kMaxPoints + 1) * max(min(sizes[dim], 2 * kMaxPoints), 1);
    most = max(most, points);
  }
  return check(most, kMaxPoints,
               "loops over {} elements or more, but the XPU's limit is {}");
}
