//===- Inline.cpp - Flatten a program into its entry functions ------------===//

#include "scull/Dialect/Scull/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "scull/Dialect/RT/IR/RT.h"
#include "scull/Dialect/Scull/IR/Scull.h"
#include "scull/Support/Limits.h"

namespace mlir::scull {
#define GEN_PASS_DEF_SCULLINLINEPASS
#include "scull/Dialect/Scull/Transforms/Passes.h.inc"
} // namespace mlir::scull

using namespace mlir;
using namespace mlir::scull;

static LogicalResult checkSignature(func::FuncOp entry) {
  for (auto [kind, types] : {std::pair("argument ", entry.getArgumentTypes()),
                             std::pair("result ", entry.getResultTypes())})
    for (auto [index, type] : llvm::enumerate(types))
      if (failed(verifyTensorType(type, [&] {
            return emitError(entry.getLoc())
                   << kind << index << " of @" << entry.getName() << " ";
          })))
        return failure();
  return success();
}

static LogicalResult checkBody(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(function.front().back()))
    return emitError(function.getLoc())
           << "@" << function.getName()
           << (function.isExternal() ? " has no body"
                                     : " branches, which Scull cannot compile");
  WalkResult nested = function.walk([&](func::CallOp call) -> WalkResult {
    if (call->getParentOp() == function)
      return success();
    return emitError(call.getLoc(), "Scull cannot compile a call inside '")
           << call->getParentOp()->getName() << "'";
  });
  return failure(nested.wasInterrupted());
}

/// Checks everything that `entry` reaches, and that it is finite and of bounded
/// size once inlined. The search keeps its own stack, as chains may be long.
static LogicalResult checkCalls(func::FuncOp entry, SymbolTable &symbols) {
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
      stack.pop_back();
      continue;
    }
    if (auto call = dyn_cast<func::CallOp>(*visit.next)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      auto known = sizes.find(callee);
      if (known == sizes.end()) {
        if (failed(enter(callee)))
          return failure();
        continue;
      }
      if (known->second == kUnfinished)
        return emitError(call.getLoc())
               << "recursion is not supported: @" << callee.getName()
               << " is called while it is running";
      visit.size += known->second;
    }
    ++visit.size;
    ++visit.next;
  }
  return success();
}

static void inlineCalls(func::FuncOp entry, SymbolTable &symbols) {
  for (auto op = entry.front().begin(); op != entry.front().end();) {
    auto call = dyn_cast<func::CallOp>(*op++);
    if (!call)
      continue;
    Block &body = symbols.lookup<func::FuncOp>(call.getCallee()).front();
    IRMapping values;
    values.map(body.getArguments(), call.getOperands());
    OpBuilder builder(call->getBlock(), op);
    for (Operation &inner : body.without_terminator())
      builder.clone(inner, values);
    for (auto [result, returned] :
         llvm::zip_equal(call.getResults(), body.back().getOperands()))
      result.replaceAllUsesWith(values.lookup(returned));
    op = std::next(call->getIterator());
    call.erase();
  }
}

namespace {
struct InlinePass : scull::impl::ScullInlinePassBase<InlinePass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<func::FuncOp> helpers;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (rt::isLowered(function))
        continue;
      if (!function.isPublic()) {
        helpers.push_back(function);
        continue;
      }
      if (failed(checkSignature(function)) ||
          failed(checkCalls(function, symbols)))
        return signalPassFailure();
      inlineCalls(function, symbols);
    }
    for (func::FuncOp helper : helpers)
      helper.erase();
  }
};
} // namespace
