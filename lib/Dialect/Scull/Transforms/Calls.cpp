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
  struct Visit {
    func::FuncOp function;
    Block::iterator next;
  };
  DenseMap<Operation *, bool> isFinished;
  SmallVector<Visit> stack;
  auto enter = [&](func::FuncOp function) {
    if (failed(checkBody(function)))
      return failure();
    isFinished[function] = false;
    stack.push_back({function, function.front().begin()});
    return success();
  };
  if (failed(enter(entry)))
    return failure();
  while (!stack.empty()) {
    Visit &visit = stack.back();
    if (visit.next == visit.function.front().end()) {
      isFinished[visit.function] = true;
      finished.push_back(visit.function);
      stack.pop_back();
      continue;
    }
    if (std::optional<StringRef> name = getCallee(&*visit.next)) {
      auto callee = symbols.lookup<func::FuncOp>(*name);
      if (!callee)
        return visit.next->emitOpError("needs a func.func");
      auto known = isFinished.find(callee);
      if (known == isFinished.end()) {
        if (failed(enter(callee)))
          return failure();
        continue;
      }
      if (!known->second)
        return emitError(visit.next->getLoc())
               << "recursion is not supported: @" << callee.getName()
               << " is called while it is running";
    }
    ++visit.next;
  }
  return finished;
}

FailureOr<int64_t> InlinedSizes::measure(func::FuncOp function,
                                         StringRef when) {
  Counts own;
  for (Operation &op : function.front().without_terminator()) {
    std::optional<StringRef> name = getCallee(&op);
    Counts inner = name ? counts.at(symbols.lookup(*name)) : Counts{.ops = 1};
    own.ops += inner.ops;
    own.calls += inner.calls + isa<func::CallOp>(op);
  }
  if (own.ops > kMaxOps)
    return reportTooManyOps(function, when);
  // Calls count for nothing, so they must not outnumber the ops by much, or
  // inlining would take longer than the limit suggests.
  constexpr int64_t kCallsPerOp = 4;
  if (own.calls > kCallsPerOp * own.ops) {
    inlineCalls(function, symbols);
    own.calls = 0;
  }
  counts[function] = own;
  return own.ops;
}

LogicalResult InlinedSizes::measureAll(ArrayRef<func::FuncOp> functions) {
  return success(llvm::all_of(functions, [&](func::FuncOp function) {
    return succeeded(measure(function, "once its calls are inlined"));
  }));
}

LogicalResult scull::reportTooManyOps(func::FuncOp function, StringRef when) {
  return emitError(function.getLoc())
         << "@" << function.getName() << " has more than " << kMaxOps << " ops "
         << when;
}

void scull::inlineCalls(func::FuncOp function, SymbolTable &symbols) {
  for (auto call :
       llvm::make_early_inc_range(function.getOps<func::CallOp>())) {
    OpBuilder builder(call);
    call.replaceAllUsesWith(
        inlineBody(builder, symbols.lookup<func::FuncOp>(call.getCallee()),
                   call.getOperands(), symbols));
    call.erase();
  }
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
      // A region's arguments are cloned only if they are not yet mapped.
      op->walk([&](Block *block) {
        for (Value argument : block->getArguments())
          values.erase(argument);
      });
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
