//===- InstrumentBuiltins.cpp - Calls of the card's functions -------------===//

#include "Build.h"
#include "Core.h"
#include "Instrumenter.h"
#include "Vectors.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;
using namespace mlir::scull::xpu::sim;

bool Instrumenter::callVectorMemory(CallInst &call, StringRef name) {
  bool stores = name.consume_front("vstore_");
  if (!stores && !name.consume_front("vload_"))
    return false;
  bool isMasked = name.ends_with("_mz") || name.ends_with("_mh");
  uint32_t form = name.starts_with("sm") ? Shared : Local;
  if (name.contains("16x32"))
    form |= HalfLanes;
  if (name.ends_with("_mz"))
    form |= ZeroesOtherLanes;
  accessVector(call.getArgOperand(0), stores ? call.getArgOperand(1) : nullptr,
               form, isMasked ? call.getArgOperand(1 + stores) : nullptr);
  return true;
}

bool Instrumenter::callVectorOp(CallInst &call, StringRef name) {
  if (!name.consume_front("vv") && !name.consume_front("sv"))
    return false;
  VectorOp op = VectorOp::find(name.split('_').first, name.contains("float"));
  if (!op.compute && !op.compare)
    return false;
  ++counts.vectorInstructions;
  counts.steps += kStepsPerHook;
  bool holds = name.ends_with("_mh"), isMasked = holds || name.ends_with("_mz");
  auto getOperand = [&](unsigned index) {
    return get(call.getArgOperand(index));
  };
  std::array<Value *, 3> operands = {};
  for (unsigned index = 0; index < call.arg_size() - isMasked; ++index) {
    auto [value, undefined] = getOperand(index);
    operands[index] = undefined ? getField(splatSlot) : value;
    if (undefined)
      callHook(builder, &splat, {operands[index], value, undefined});
  }
  if (op.compare) {
    Value *packed = callHook(builder, op.compare, {operands[0], operands[1]});
    define(builder.CreateTrunc(packed, call.getType()),
           builder.CreateTrunc(builder.CreateLShr(packed, 32), call.getType()));
    return true;
  }
  Value *zero = get(Constant::getNullValue(call.getType())).value;
  for (Value *&operand : operands)
    operand = operand ? operand : zero;
  callHook(builder, op.compute,
           {getVectorResult(), operands[0], operands[1], operands[2],
            loadField(offsetof(FrameHeader, seed))});
  if (!isMasked) {
    counts.vectorFlops += op.flopsPerLane * kLanes;
    return true;
  }
  Shadowed mask = getOperand(call.arg_size() - 1);
  Value *lanes =
      callHook(builder, &applyMask,
               {getVectorResult(), operands[2], mask.value, mask.undefined});
  if (op.flopsPerLane)
    addToField(offsetof(FrameHeader, vectorFlops),
               builder.CreateMul(lanes, builder.getInt64(op.flopsPerLane)));
  return true;
}

bool Instrumenter::callCopyOrFence(CallInst &call, StringRef name) {
  uint32_t fenced = Local | Shared | Global;
  if (name.starts_with("mfence_")) {
    fenced = name.contains("_lm") * Local | name.contains("_sm") * Shared |
             name.contains("_gm") * Global;
  } else if (name != "mfence") {
    bool isAsync = name.consume_back("_ASYNC");
    if (!is_contained({"GM2LM", "GM2SM", "LM2GM", "SM2GM"}, name))
      return false;
    Value *from = getPointer(call.getArgOperand(0));
    Value *to = getPointer(call.getArgOperand(1));
    Value *bytes = getLength(call.getArgOperand(2));
    Space near = name.contains("SM") ? Shared : Local;
    Value *space = builder.getInt32(near);
    fenced = near | Global;
    if (name.starts_with("GM"))
      callCore<&Core::copyIn>(addSite(Site::Call), from, to, bytes, space);
    else
      callCore<&Core::copyOut>(addSite(Site::Call), from, to, bytes, space);
    if (isAsync)
      return true;
  }
  callCore<&Core::fence>(builder.getInt32(fenced));
  return true;
}

void Instrumenter::visitCallInst(CallInst &call) {
  Function *callee = call.getCalledFunction();
  if (!callee)
    return refuse("inline assembly and function pointers cannot be simulated");
  StringRef name = callee->getName();
  if (name == kDeclare) {
    callCore<&Core::declare>(get(call.getArgOperand(0)).value);
    return;
  }
  if (isBarrier(call))
    return;
  if (size_t field = StringSwitch<size_t>(name)
                         .Case("core_id", offsetof(FrameHeader, coreId))
                         .Case("core_num", offsetof(FrameHeader, cores))
                         .Case("cluster_id", offsetof(FrameHeader, clusterId))
                         .Case("cluster_num", offsetof(FrameHeader, clusters))
                         .Default(0))
    return define(builder.CreateTrunc(loadField(field), call.getType()));
  // Only the headers' declarations are sure to have the right parameters.
  if (callee->getSection() != "scull.builtin" ||
      !(callCopyOrFence(call, name) || callVectorMemory(call, name) ||
        callVectorOp(call, name)))
    refuse("'" + demangle(name) + "' is not defined in the kernel's file");
}
