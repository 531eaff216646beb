//===- Limits.cpp - The sizes that 32-bit offsets allow -------------------===//

#include "Limits.h"

#include "View.h"
#include "scull/Dialect/Plan/IR/Requirements.h"

using namespace mlir;
using namespace mlir::scull;

static LogicalResult check(ImplicitLocOpBuilder &b, Size size, Value condition,
                           int64_t limit, const char *rule) {
  size = xpu::zeroUnless(b, condition, size);
  if (size.isStatic() && size.getStatic() > limit) {
    auto op = b.getLoc()->findInstanceOf<NameLoc>();
    return emitError(b.getLoc())
           << (op ? "'" + op.getName().str() + "' op " : "a kernel ")
           << llvm::formatv(rule, size.getStatic(), limit).str();
  }
  plan::requireAtMost(b, size, limit, rule);
  return success();
}

LogicalResult xpu::checkBytes(ImplicitLocOpBuilder &b, Value buffer,
                              Value condition, const char *rule) {
  return check(
      b, countElements(b, getBase(buffer)) * getElementBytes(buffer.getType()),
      condition, kMaxBufferBytes, rule);
}

LogicalResult xpu::checkPoints(ImplicitLocOpBuilder &b, Size points,
                               Value condition) {
  return check(b, points, condition, kMaxPoints,
               "loops over {} elements or more, but the XPU's limit is {}");
}

LogicalResult xpu::checkLimits(const SweepInfo &info) {
  plan::SweepOp sweep = info.sweep;
  ImplicitLocOpBuilder b(sweep.getLoc(), sweep);
  SetVector<Value> buffers;
  sweep.walk([&](plan::ReadOp read) { buffers.insert(read.getSource()); });
  buffers.insert_range(sweep.getInputs());
  buffers.insert_range(sweep.getOutputs());
  for (Value buffer : buffers)
    if (failed(checkBytes(b, buffer, sweep.getCondition())))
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
  return checkPoints(b, most, sweep.getCondition());
}
