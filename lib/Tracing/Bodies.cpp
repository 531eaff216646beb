//===- Bodies.cpp - Make regions of what has been traced ------------------===//
//
// A body is traced in the function's own block, so that tapes, and whatever a
// front end has cached, need not know of it. Its first copy ends as dead code.
//
//===----------------------------------------------------------------------===//

#include "scull/Tracing/Trace.h"

#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Flow.h"
#include "scull/Dialect/Scull/Transforms/Batch.h"
#include "scull/TensorIO/Types.h"

using namespace mlir;
using namespace mlir::scull;
using Values = Trace::Values;

llvm::Expected<std::pair<size_t, Values>>
Trace::beginBody(ArrayRef<TensorSpec> arguments) {
  SmallVector<Type> types;
  for (const TensorSpec &spec : arguments) {
    if (llvm::Error error = spec.verify())
      return error;
    types.push_back(toType(spec, &context));
  }
  bodyStarts.push_back(
      UnrealizedConversionCastOp::create(b, types, ValueRange()));
  return std::pair(bodyStarts.size() - 1,
                   Values(bodyStarts.back()->getResults()));
}

SmallVector<Operation *> Trace::findOps(const Body &body) {
  DenseSet<Value> needed(llvm::from_range, body.outputs);
  SmallVector<Operation *> ops;
  for (Operation *op = function.front().back().getPrevNode();
       op != bodyStarts[body.start]; op = op->getPrevNode()) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return needed.contains(result); }) ||
        (isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 0))
      continue;
    ops.push_back(op);
    needed.insert_range(getOperandsAndCaptures(op));
  }
  std::ranges::reverse(ops);
  return ops;
}

Values Trace::copy(ArrayRef<Operation *> ops, const Body &body,
                   ValueRange arguments) {
  IRMapping values;
  values.map(bodyStarts[body.start]->getResults(), arguments);
  for (Operation *op : ops)
    b.clone(*op, values);
  return llvm::map_to_vector(body.outputs, [&](Value output) {
    return values.lookupOrDefault(output);
  });
}

llvm::Expected<Values> Trace::useBody(const Body &body,
                                      function_ref<FailureOr<Values>()> build) {
  FailureOr<Values> results;
  if (llvm::Error error = attempt([&]() -> LogicalResult {
        for (Operation *op = bodyStarts[body.start]; op; op = op->getNextNode())
          if (!isMemoryEffectFree(op))
            return op->emitOpError("has effects, so it cannot be traced in a "
                                   "loop, a branch or a vmap");
        return results = build();
      }))
    return error;
  if (llvm::Error shortage = checkResources())
    return shortage;
  return std::move(*results);
}

llvm::Expected<Values> Trace::addLoop(const Body &step, int64_t steps,
                                      ValueRange inits, ValueRange inputs,
                                      bool reverse) {
  return useBody(step, [&, ops = findOps(step)] {
    auto fill = [&](ValueRange carried, ValueRange rows) {
      return copy(ops, step,
                  llvm::to_vector(llvm::concat<Value>(carried, rows)));
    };
    return Values(buildLoop(b, addIndex(steps), inits, inputs, reverse, fill)
                      .getResults());
  });
}

llvm::Expected<Values> Trace::addWhile(const Body &step, ValueRange inits) {
  return useBody(step, [&, ops = findOps(step)] {
    return Values(buildWhile(b, inits, [&](ValueRange carried) {
      return copy(ops, step, carried);
    }));
  });
}

llvm::Expected<Values> Trace::addIf(Value mask, const Body &taken,
                                    const Body &other) {
  return useBody(taken, [&, first = findOps(taken), second = findOps(other)] {
    return Values(buildIf(b, mask, [&](bool isTrue) {
      return isTrue ? copy(first, taken, {}) : copy(second, other, {});
    }));
  });
}

llvm::Expected<Values> Trace::addCustomGradient(const Body &rule,
                                                ValueRange outputs,
                                                ValueRange inputs) {
  return useBody(rule, [&, ops = findOps(rule)] {
    return Values(
        buildCustomGradient(b, outputs, inputs, [&](ValueRange seeds) {
          return copy(ops, rule, seeds);
        }));
  });
}

llvm::Expected<Values> Trace::addBatched(const Body &example, int64_t size,
                                         ValueRange batches) {
  return useBody(example, [&] {
    return buildBatched(b, size, findOps(example),
                        bodyStarts[example.start]->getResults(), batches,
                        example.outputs);
  });
}
