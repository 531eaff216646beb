//===- Calls.cpp - The functions that an entry reaches --------------------===//

#include "Calls.h"

#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Limits.h"

using namespace mlir;
using namespace mlir::scull;

static std::optional<StringRef> getCallee(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return call.getCallee();
  if (auto derivative = dyn_cast<DerivativeOpInterface>(op))
    return derivative.getCallee();
  return std::nullopt;
}

static LogicalResult checkBody(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return emitError(function.getLoc())
           << "@" << function.getName()
           << (function.isExternal() ? " has no body"
                                     : " branches, which Scull cannot compile");
  WalkResult nested = function.walk([&](Operation *call) -> WalkResult {
    if (!getCallee(call) || call->getParentOp() == function)
      return success();
    return emitError(call->getLoc(), "Scull cannot compile a call inside '")
           << call->getParentOp()->getName() << "'";
  });
  return failure(nested.wasInterrupted());
}

// The search keeps its own stack, as chains of calls may be long.
FailureOr<SmallVector<func::FuncOp>>
scull::findReachable(func::FuncOp entry, SymbolTable &symbols) {
  SmallVector<func::FuncOp> finished;
  constexpr int64_t kUnfinished = -1;
  struct Visit {
    func::FuncOp function;
    Block::iterator next;
    int64_t size = 0;
  };
  DenseMap<Operation *, int64_t> sizes;
  SmallVector<Visit> stack;
  auto enter = [&](func::FuncOp function) {
    if (failed(checkBody(function)))
      return failure();
    sizes[function] = kUnfinished;
    stack.push_back({function, function.front().begin()});
    return success();
  };
  if (failed(enter(entry)))
    return failure();
  while (!stack.empty()) {
    Visit &visit = stack.back();
    if (visit.size > kMaxOps)
      return emitError(visit.function.getLoc())
             << "@" << visit.function.getName() << " has more than " << kMaxOps
             << " ops once its calls are inlined";
    if (visit.next == visit.function.front().end()) {
      sizes[visit.function] = visit.size;
      finished.push_back(visit.function);
      stack.pop_back();
      continue;
    }
    if (std::optional<StringRef> name = getCallee(&*visit.next)) {
      auto callee = symbols.lookup<func::FuncOp>(*name);
      if (!callee)
        return visit.next->emitOpError("needs a func.func");
      auto known = sizes.find(callee);
      if (known == sizes.end()) {
        if (failed(enter(callee)))
          return failure();
        continue;
      }
      if (known->second == kUnfinished)
        return emitError(visit.next->getLoc())
               << "recursion is not supported: @" << callee.getName()
               << " is called while it is running";
      visit.size += known->second;
    }
    ++visit.size;
    ++visit.next;
  }
  return finished;
}

SmallVector<Value> scull::inlineBody(OpBuilder &builder, func::FuncOp callee,
                                     ValueRange arguments,
                                     SymbolTable &symbols) {
  // With no recursion, a function's values are those of its latest call.
  IRMapping values;
  auto lookUp = [&](ValueRange range) {
    return llvm::map_to_vector(
        range, [&](Value value) { return values.lookup(value); });
  };
  values.map(callee.getArguments(), arguments);
  SmallVector<func::CallOp> calls;
  for (Operation *op = &callee.front().front();;) {
    if (auto call = dyn_cast<func::CallOp>(op)) {
      Block &body = symbols.lookup<func::FuncOp>(call.getCallee()).front();
      values.map(body.getArguments(), lookUp(call.getOperands()));
      calls.push_back(call);
      op = &body.front();
    } else if (!isa<func::ReturnOp>(op)) {
      builder.clone(*op, values);
      op = op->getNextNode();
    } else if (calls.empty()) {
      return lookUp(op->getOperands());
    } else {
      values.map(calls.back().getResults(), lookUp(op->getOperands()));
      op = calls.pop_back_val()->getNextNode();
    }
  }
}
